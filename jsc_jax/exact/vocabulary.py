"""The numbers under which an encoder knows a word, and the reading of hashtags and misspellings."""

import dataclasses
import functools
import itertools
import math
import re

from phrasewise_core.encoders.pieces import MOST_PIECES, Pieces
from phrasewise_core.io import storage
from phrasewise_core.text import english

_TABLE_PIECES = 3
_LONGEST_MENDED = 30
_SECOND, _THIRD = re.compile(r"(.)(?=\1)"), re.compile(r"(.)(?=\1\1)")  # A letter too many for one, and for two.


def _respellings(word: str) -> list[str]:
    """What a word may have been meant as: less its stretched letters, or with two neighbours changed back."""
    shorter = [_THIRD.sub("", word), _SECOND.sub("", word)] if _SECOND.search(word) else []
    places = range(len(word) - 1 if len(word) > 3 else 0)
    return shorter + [f"{word[:place]}{word[place + 1]}{word[place]}{word[place + 2 :]}" for place in places]


@dataclasses.dataclass(frozen=True, eq=False)
class Vocabulary:
    """Spells each word as a few rows of an encoder's table.

    Attributes:
      pieces: A pretrained encoder's tokenizer. Without one, all unknown words share row 0.
      words: Further words, in lower case, whose rows follow the tokenizer's.
      mends: Whether case is folded and misspellings are mended. A transformer does better without.
    """

    pieces: Pieces | None
    words: list[str]
    mends: bool

    @property
    def most(self) -> int:
        """The most rows that one word takes."""
        return _TABLE_PIECES if self.mends else MOST_PIECES

    @property
    def size(self) -> int:
        return (self.pieces.tokenizer.get_vocab_size() if self.pieces else 1) + len(self.words)

    @functools.cached_property
    def whole(self) -> dict[str, int]:
        """The words that have a row of their own."""
        known = self.pieces.tokenizer.get_vocab() if self.pieces else {}
        if "Ġthe" in known:  # A byte-level tokenizer marks the start of a word, rather than its continuation.
            known = {piece[1:]: row for piece, row in known.items() if piece.startswith("Ġ")}
        return known | dict(zip(self.words, itertools.count(self.size - len(self.words))))

    def row(self, word: str) -> int | None:
        """The row of a word in lower case, or of the known word that it misspells."""
        if word in self.whole or not word.isalpha() or len(word) > _LONGEST_MENDED:
            return self.whole.get(word)
        return self.whole.get(next(filter(self.whole.__contains__, _respellings(word)), word))

    def spell(self, word: str, spaced: bool) -> list[int]:
        if self.mends and (row := self.row(word.lower())) is not None:
            return [row]
        return self.pieces.spell(word, spaced, self.most) if self.pieces else [0]

    def split_run(self, run: str) -> list[str]:
        """Cuts words that were written without spaces, as in a hashtag, into the fewest and commonest known ones."""
        if run in self.whole or len(run) > _LONGEST_MENDED:
            return [run]
        best: dict[int, tuple[float, list[str]]] = {0: (0.0, [])}
        for start in range(len(run)):
            for end in range(start + 1, len(run) + 1) if start in best else ():
                if (word := run[start:end]) in self.whole and (len(word) > 2 or word in english.SHORT_WORDS):
                    cost = best[start][0] + math.log(self.whole[word] + 100)
                    if end not in best or cost < best[end][0]:
                        best[end] = cost, [*best[start][1], word]
        return best[len(run)][1] if len(run) in best else [run]

    def to_arrays(self) -> storage.Arrays:
        tokenizer = {"tokenizer": self.pieces.to_array()} if self.pieces else {}
        return {"words": storage.pack_strings(self.words), **tokenizer}

    @classmethod
    def from_arrays(cls, arrays: storage.Arrays, mends: bool) -> "Vocabulary":
        pieces = Pieces.from_array(arrays["tokenizer"]) if "tokenizer" in arrays else None
        return cls(pieces, storage.unpack_strings(arrays["words"]), mends)
