"""An index of words and phrases that is searched a whole array at a time."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Int

from phrasewise_core.io.storage import Arrays, pack_strings, unpack_strings
from phrasewise_core.text import ragged
from phrasewise_core.text.token_arrays import numbering, numbers

Words = tuple[str, ...]

# An index that has this word gives its row to every number that it lacks. No text is cut into such a token.
ANY_NUMBER = "<any-number>"

_NUMBER = re.compile(r"\d[\d.,:/]*")
_CACHED_KEYS = 1000


@dataclasses.dataclass(frozen=True)
class PhraseIndex:
    """A trie in one sorted array. Every word, phrase and prefix of a phrase has a row.

    Row 0 means "absent". The words come next, then one row for each of `keys`, where a key is
    `row of the prefix * len(words) + row of the last word`.
    """

    words: list[str]
    keys: Int[np.ndarray, "phrases"]

    @classmethod
    def build(cls, phrases: Sequence[Words]) -> tuple["PhraseIndex", Int[np.ndarray, "phrases"]]:
        """Indexes non-empty `phrases`, and gives the row of each."""
        vocabulary = numbering(first=1)
        tokens = numbers(vocabulary, itertools.chain.from_iterable(phrases))
        lengths = np.fromiter(map(len, phrases), np.int64)
        first = ragged.starts(lengths)
        words, keys = ["", *vocabulary], np.zeros(0, np.int64)
        rows = tokens[first].astype(np.int64)
        for offset in range(1, lengths.max(initial=0)):
            longer = lengths > offset
            level, place = np.unique(rows[longer] * len(words) + tokens[first[longer] + offset], return_inverse=True)
            rows[longer] = len(words) + len(keys) + place
            keys = np.concatenate([keys, level])
        return cls(words, keys), rows

    def __len__(self) -> int:
        return len(self.words) + len(self.keys)

    @functools.cached_property
    def _word_rows(self) -> dict[str, int]:
        return dict(zip(self.words, itertools.count()))

    def word_rows(self, words: Iterable[str]) -> Int[np.ndarray, "words"]:
        """The row of each normalised word, or 0 for one that is absent."""
        if any_number := self._word_rows.get(ANY_NUMBER):
            rows = (self._word_rows.get(word) or any_number * bool(_NUMBER.fullmatch(word)) for word in words)
            return np.fromiter(rows, np.int64)
        return np.fromiter(map(self._word_rows.get, words, itertools.repeat(0)), np.int64)

    def extend(self, prefixes: Int[np.ndarray, "n"], words: Int[np.ndarray, "n"]) -> Int[np.ndarray, "n"]:
        """The row of each prefix followed by one more word, or 0 where the index lacks that phrase."""
        place = find_sorted(self.keys, prefixes.astype(np.int64) * len(self.words) + words)
        return np.where(place >= 0, len(self.words) + place, 0)

    def span_rows(
        self, tokens: Int[np.ndarray, "tokens"], first: Int[np.ndarray, "spans"], lengths: Int[np.ndarray, "spans"]
    ) -> Int[np.ndarray, "spans"]:
        """Looks up many stretches of text at once.

        Args:
          tokens: The text as rows from `word_rows`.
          first: Where each stretch starts in `tokens`.
          lengths: Its number of words.

        Returns:
          Each stretch's row, or 0 if it is absent.
        """
        rows = tokens[first].astype(np.int64)
        growing = np.arange(len(first))
        for offset in itertools.count(1):
            growing = growing[(lengths[growing] > offset) & (rows[growing] > 0)]
            if not len(growing):
                break
            rows[growing] = self.extend(rows[growing], tokens[first[growing] + offset])
        return rows

    def rows(self, phrases: Sequence[Words]) -> Int[np.ndarray, "phrases"]:
        """The row of each tokenised phrase, or 0 for one that is absent."""
        lengths = np.fromiter(map(len, phrases), np.int64)
        return self.span_rows(self.word_rows(itertools.chain.from_iterable(phrases)), ragged.starts(lengths), lengths)

    def phrases(self) -> list[Words]:
        """Spells out the words of every row, which undoes `rows`."""
        spelled: list[Words] = [(word,) for word in self.words]
        for prefix, last in zip(*(part.tolist() for part in np.divmod(self.keys, len(self.words))), strict=True):
            spelled.append((*spelled[prefix], self.words[last]))
        return spelled

    def lengths(self) -> Int[np.ndarray, "rows"]:
        """How many words every row has."""
        lengths, prefixes = np.ones(len(self), np.int64), self.keys // len(self.words)
        level_end = len(self.words)
        while level_end < len(self):
            lengths[level_end:] += 1
            level_end = len(self.words) + int(np.searchsorted(prefixes, level_end))
        return lengths

    def to_arrays(self) -> Arrays:
        return {"words": pack_strings(self.words), "keys": self.keys}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "PhraseIndex":
        return cls(unpack_strings(arrays["words"]), arrays["keys"])


def find_sorted(keys: Int[np.ndarray, "keys"], wanted: Int[np.ndarray, "*shape"]) -> Int[np.ndarray, "*shape"]:
    """The place of each wanted value among the sorted `keys`, or -1."""
    if not len(keys):
        return np.full(wanted.shape, -1)
    # Among many keys, searching in order keeps to the processor's cache, which repays a sort.
    order = np.argsort(wanted, axis=None) if len(keys) > _CACHED_KEYS else slice(None)
    ordered, places = wanted.reshape(-1)[order], np.empty(wanted.size, np.int64)
    place = np.minimum(np.searchsorted(keys, ordered), len(keys) - 1)
    places[order] = np.where(keys[place] == ordered, place, -1)
    return places.reshape(wanted.shape)
