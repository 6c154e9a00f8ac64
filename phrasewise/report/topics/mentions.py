"""Collecting the key phrases of a whole file as columns, with their targets and the words around them."""

import itertools
import re
from collections import defaultdict

import numpy as np
from jaxtyping import Int

from phrasewise.report.masking import without_addresses
from phrasewise_core.predict.batch import Batch, KeyPhraseColumns
from phrasewise_core.text import ragged
from phrasewise_core.text.token_arrays import numbering, numbers
from phrasewise_core.text.tokens import LINK_PATTERN

_CLAUSE_END = re.compile(r"[.,;:!?()\n]| but ")
_LINK = re.compile(LINK_PATTERN)
# The most words between a key phrase and a word that it may be about.
_REACH = 6


class Mentions:
    """Every key phrase of a file. Strings are kept once each, so later work grows with the vocabulary alone.

    Attributes:
      wordings: The number of each different phrase, as it was written.
      targets: The same for targets.
      words: The same for the words around phrases.
    """

    def __init__(self, around_all: bool) -> None:
        """Without `around_all`, words are only collected around the phrases that have no target."""
        self.wordings, self.targets, self.words = numbering(), numbering(), numbering()
        self._around_all, self._rows, self._phrases = around_all, 0, 0
        self._parts: dict[str, list[np.ndarray]] = defaultdict(list)

    def column(self, name: str) -> np.ndarray:
        """One column for the whole file.

        Each row has a `polarity` and a `length`. Each phrase has a `row`, `start`, `end`, `score` and `wording`. Each
        target has a `target_phrase`, a `target` and a `target_gap` in characters. Each word around a phrase has a
        `word_phrase`, a `word` and a `word_gap` in words, which counts down from -1 before it and up from 0 after it.
        """
        self._parts[name] = [np.concatenate(self._parts[name])]
        return self._parts[name][0]

    def _keep(self, **columns: np.ndarray) -> None:
        for name, column in columns.items():
            self._parts[name].append(column.astype(np.float32 if column.dtype.kind == "f" else np.int32))

    def add(self, batch: Batch) -> None:
        """Takes the next batch of the file."""
        rows, starts, ends, scores, owners, firsts, lasts = batch.key_phrases or KeyPhraseColumns.of([])
        # No part of an e-mail address may become a topic's word.
        joined, lengths = "\n".join(map(without_addresses, batch.texts)), np.fromiter(map(len, batch.texts), int)
        shifts = ragged.starts(lengths + 1)[rows]

        def cut(first: Int[np.ndarray, "spans"], last: Int[np.ndarray, "spans"]) -> list[str]:
            return list(map(joined.__getitem__, map(slice, first.tolist(), last.tolist())))

        wordings = numbers(self.wordings, cut(starts + shifts, ends + shifts))
        targets = numbers(self.targets, cut(firsts + shifts[owners], lasts + shifts[owners]))
        gaps = np.maximum(firsts - ends[owners], starts[owners] - lasts)
        self._keep(polarity=batch.polarity, length=lengths)
        self._keep(row=rows + self._rows, start=starts, end=ends, score=scores, wording=wordings)
        self._keep(target_phrase=owners + self._phrases, target=targets, target_gap=gaps)

        # What is around a phrase ends with its clause, or at the next phrase.
        chosen = np.flatnonzero(self._around_all | (np.bincount(owners, minlength=len(rows)) == 0))
        starts, ends = starts + shifts, ends + shifts
        joined = _LINK.sub(lambda link: "_" * len(link[0]), joined)  # Its marks end no clause, and it holds no words.
        breaks = np.array([-1, *map(re.Match.start, _CLAUSE_END.finditer(joined)), len(joined)])
        left = np.maximum(breaks[np.searchsorted(breaks, starts) - 1] + 1, np.r_[0, ends[:-1]])
        right = np.minimum(breaks[np.searchsorted(breaks, ends)], np.r_[starts[1:], len(joined)])
        sides = list(map(str.split, cut(np.r_[left[chosen], ends[chosen]], np.r_[starts[chosen], right[chosen]])))
        sizes = np.fromiter(map(len, sides), int)
        side, words = ragged.owners(sizes), numbers(self.words, itertools.chain.from_iterable(sides))
        gaps = ragged.positions(sizes) - sizes[side] * (side < len(chosen))
        kept = np.abs(gaps) <= _REACH
        self._keep(word_phrase=np.tile(chosen, 2)[side[kept]] + self._phrases, word=words[kept], word_gap=gaps[kept])
        self._rows, self._phrases = self._rows + len(batch), self._phrases + len(rows)
