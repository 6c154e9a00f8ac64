"""The lattice: every unit, a word or a phrase of the phrase table, that a batch of texts can be cut into."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Bool, Int, Shaped, UInt64

from phrasewise_core.pretrain.phrase_table import MAX_PHRASE_WORDS
from phrasewise_core.text import ragged
from phrasewise_core.text.english import is_negator
from phrasewise_core.text.phrase_index import PhraseIndex
from phrasewise_core.text.token_arrays import Texts

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _ends_scope(word: str) -> bool:
    return word[0] in ".,:;!?" or word == "but"


@functools.lru_cache(maxsize=1 << 18)
def string_key(text: str) -> int:
    """Hashes the name of a sparse feature. Models store these keys, so the hash is part of their format."""
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest(), "little")


def join_keys(first: UInt64[np.ndarray, "n"], second: UInt64[np.ndarray, "n"] | int) -> UInt64[np.ndarray, "n"]:
    """The key of a pair, such as an n-gram and its next word, from the keys of its parts."""
    return (first ^ (first >> np.uint64(29))) * _MIXER + np.asarray(second, np.uint64)


def _negation_scope(texts: Texts) -> Bool[np.ndarray, "tokens"]:
    """The tokens after a negator, as far as the next punctuation mark or `but`."""
    place = np.arange(len(texts.tokens))
    opens, closes = (np.fromiter(map(test, texts.words), bool)[texts.tokens] for test in (is_negator, _ends_scope))
    opened = np.maximum.accumulate(np.where(np.roll(opens, 1), place, -1))
    return opened > np.maximum.accumulate(np.where(closes | (ragged.positions(texts.lengths) == 0), place, -1))


@dataclasses.dataclass(frozen=True)
class Lattice:
    """The units of a batch of texts, whose tokens lie end to end.

    Units with the same words and the same negation share a number, so a feature is computed once for each.

    Attributes:
      texts: The tokens of the texts.
      originals: The texts as they were given, or nothing if there are only tokens.
      negated: Marks the tokens in the scope of a negator.
      units: `units[t, n - 1]` numbers the unit of `n` words that starts at token `t`, or is -1 if there is none.
      first: The first token of one occurrence of each distinct unit.
      sizes: How many words each distinct unit has.
      rows: Its row in the phrase table, or 0 for an unknown word.
    """

    texts: Texts
    originals: Sequence[str]
    negated: Bool[np.ndarray, "tokens"]
    units: Int[np.ndarray, "tokens 5"]
    first: Int[np.ndarray, "units"]
    sizes: Int[np.ndarray, "units"]
    rows: Int[np.ndarray, "units"]

    @classmethod
    def build(
        cls, texts: Texts, strings: Sequence[str], index: PhraseIndex, usable: Bool[np.ndarray, "rows"], negation: bool
    ) -> "Lattice":
        """Finds every word and phrase in a batch of texts.

        Args:
          texts: The tokenised texts.
          strings: The same texts as they were given, if they were.
          index: The phrase table.
          usable: Marks the rows of `index` that may stand as one unit.
          negation: Whether a unit in the scope of a negator differs from the same words outside one.
        """
        tokens = index.word_rows(texts.words)[texts.tokens]
        negated = _negation_scope(texts) if negation else np.zeros(len(tokens), bool)
        at = np.arange(len(tokens))
        cells, names, rows = [at * MAX_PHRASE_WORDS], [len(index) + texts.tokens.astype(np.int64)], tokens
        for offset in range(1, MAX_PHRASE_WORDS):
            growing = (rows > 0) & (texts.room[at] > offset)
            at = at[growing]
            rows = index.extend(rows[growing], tokens[at + offset])
            cells.append(at[usable[rows]] * MAX_PHRASE_WORDS + offset)
            names.append(rows[usable[rows]])
        cell = np.concatenate(cells)
        name = 2 * np.concatenate(names) + negated[cell // MAX_PHRASE_WORDS]
        occurrence = np.full(2 * (len(index) + len(texts.words)), -1)
        occurrence[name] = cell
        distinct = np.flatnonzero(occurrence >= 0)
        first, extra = np.divmod(occurrence[distinct], MAX_PHRASE_WORDS)
        occurrence[distinct] = np.arange(len(distinct))
        units = np.full((len(tokens), MAX_PHRASE_WORDS), -1, np.int32)
        units.reshape(-1)[cell] = occurrence[name]
        return cls(texts, strings, negated, units, first, extra + 1, np.where(extra, distinct // 2, tokens[first]))

    @functools.cached_property
    def strings(self) -> Sequence[str]:
        """Each text as it was given. One made to explain a prediction is its normalised words, joined by spaces."""
        return self.originals or self.texts.spell()

    @functools.cached_property
    def phrases(self) -> list[str]:
        """Each distinct unit as its normalised words, joined by spaces."""
        words = np.array(self.texts.words, object)[self.texts.tokens]
        return [" ".join(words[first : first + size]) for first, size in zip(self.first, self.sizes, strict=True)]

    @functools.cached_property
    def members(self) -> Int[np.ndarray, "5 units"]:
        """The tokens of each unit, and -1 past its end."""
        offsets = np.arange(MAX_PHRASE_WORDS)[:, None]
        return np.where(offsets < self.sizes, self.first + offsets, -1)

    def of_members(self, values: Shaped[np.ndarray, "tokens"]) -> Shaped[np.ndarray, "5 units"]:
        """A value for each token, laid out by unit, with zeros past a unit's end."""
        return np.append(values, np.zeros(1, values.dtype))[self.members]

    def mark(self, test: Callable[[str], object]) -> Bool[np.ndarray, "tokens"]:
        """Marks the tokens whose normalised word passes `test`, which is called once for each distinct word."""
        return np.fromiter(map(bool, map(test, self.texts.words)), bool)[self.texts.tokens]

    @functools.cached_property
    def word_keys(self) -> UInt64[np.ndarray, "words"]:
        """The `string_key` of each distinct word."""
        return np.fromiter(map(string_key, self.texts.words), np.uint64)

    @functools.cached_property
    def _looked_up(self) -> dict[int, tuple[PhraseIndex, Int[np.ndarray, "words"]]]:
        return {}

    def token_rows(self, index: PhraseIndex) -> Int[np.ndarray, "tokens"]:
        """The row in `index` of each token. The look-up is remembered, since several features ask."""
        if id(index) not in self._looked_up:
            self._looked_up[id(index)] = index, index.word_rows(self.texts.words)
        return self._looked_up[id(index)][1][self.texts.tokens]

    def look_up(self, index: PhraseIndex) -> tuple[Int[np.ndarray, "tokens"], Int[np.ndarray, "units"]]:
        """The row in `index` of each token, and of each unit."""
        tokens = self.token_rows(index)
        return tokens, index.span_rows(tokens, self.first, self.sizes)
