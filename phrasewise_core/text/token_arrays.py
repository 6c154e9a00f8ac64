"""Many texts tokenised at once, as arrays of word numbers."""

import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import get_args

import numpy as np
from jaxtyping import Bool, Int

from phrasewise_core.text import ragged
from phrasewise_core.text.tokens import Style, chunk_words, normalise


def numbering(first: int = 0) -> dict[str, int]:
    """A dictionary that gives each new key the next number."""
    return defaultdict(itertools.count(first).__next__)


def numbers(table: dict[str, int], keys: Iterable[str]) -> Int[np.ndarray, "keys"]:
    """Looks up every key, as an array. With a `numbering`, new keys are added."""
    return np.fromiter(map(table.__getitem__, keys), np.int32)


_cut = {style: functools.lru_cache(1 << 17)(functools.partial(chunk_words, style=style)) for style in get_args(Style)}
_normalise = functools.lru_cache(1 << 17)(normalise)


@dataclasses.dataclass(frozen=True)
class Texts:
    """A batch of tokenised texts, stored end to end.

    Attributes:
      words: The distinct normalised words.
      tokens: Each token's place in `words`.
      capitals: Whether each token was written in capitals.
      lengths: The number of tokens in each text.
    """

    words: list[str]
    tokens: Int[np.ndarray, "tokens"]
    capitals: Bool[np.ndarray, "tokens"]
    lengths: Int[np.ndarray, "texts"]

    @classmethod
    def tokenise(cls, texts: Sequence[str], style: Style = "tweet") -> "Texts":
        """Gives the tokens of `tokens.tokenise`, but analyses each distinct chunk only once."""
        flatten = itertools.chain.from_iterable
        distinct, spellings, words = numbering(), numbering(), numbering()
        end_of_text = distinct[""]
        chunks = numbers(distinct, flatten([*text.split(), ""] for text in texts))
        cut = list(map(_cut[style], distinct))
        sizes, spelled = np.fromiter(map(len, cut), np.int64), numbers(spellings, flatten(cut))
        chunk_tokens = numbers(words, map(_normalise, spellings))[spelled]
        capitals = np.array([word.isupper() and len(word) > 1 and word[0].isalpha() for word in spellings], bool)
        picked = ragged.ranges(ragged.starts(sizes)[chunks], sizes[chunks])
        lengths = np.diff(np.cumsum(sizes[chunks])[chunks == end_of_text], prepend=0)
        return cls(list(words), chunk_tokens[picked], capitals[spelled][picked], lengths)

    def spell(self) -> list[str]:
        """Each text as its normalised words with spaces between."""
        words = map(self.words.__getitem__, self.tokens.tolist())
        return [" ".join(itertools.islice(words, length)) for length in self.lengths.tolist()]

    @functools.cached_property
    def owner(self) -> Int[np.ndarray, "tokens"]:
        """The text that each token belongs to."""
        return ragged.owners(self.lengths)

    @functools.cached_property
    def room(self) -> Int[np.ndarray, "tokens"]:
        """For each token, how many are left in its text, counting itself."""
        return self.lengths[self.owner] - ragged.positions(self.lengths)
