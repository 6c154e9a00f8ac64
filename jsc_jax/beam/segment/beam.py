"""The beam search of §4.1, which proposes a few ways to cut each text into units. Each is called a candidate."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Int

from jsc_jax.beam.segment.lattice import Lattice
from phrasewise_core.pretrain.phrase_table import MAX_PHRASE_WORDS
from phrasewise_core.text import ragged
from phrasewise_core.text.tokens import tokenise

# A beam entry is one sortable number: its count of units, its last unit's extra words, and its prefix's rank.
_RANK_BITS, _SIZE_BITS = 9, 3
_COUNT_SHIFT = _RANK_BITS + _SIZE_BITS
_UNREACHED = 1 << 30
MAX_BEAM = 1 << _RANK_BITS
_LONG = 1024


@dataclasses.dataclass(frozen=True)
class Candidates:
    """The candidates of a batch of texts, stored end to end in the order of their texts.

    Attributes:
      lattice: The units that the texts can be cut into.
      texts: The text that each candidate cuts.
      counts: How many units each has.
      cells: All their units in order, each as its place in the lattice's flattened `units`:
        `5 * first token + words - 1`.
    """

    lattice: Lattice
    texts: Int[np.ndarray, "candidates"]
    counts: Int[np.ndarray, "candidates"]
    cells: Int[np.ndarray, "cells"]

    def __len__(self) -> int:
        return len(self.texts)

    @functools.cached_property
    def starts(self) -> Int[np.ndarray, "candidates"]:
        """Where each candidate begins in `cells` and `units`."""
        return ragged.starts(self.counts)

    @functools.cached_property
    def units(self) -> Int[np.ndarray, "cells"]:
        """For each of `cells`, the number of that distinct unit in the lattice."""
        return self.lattice.units.take(self.cells)

    @functools.cached_property
    def long(self) -> Bool[np.ndarray, "candidates"]:
        """Marks the candidates with so many units that each is quicker to pool by itself."""
        return self.counts > _LONG

    @functools.cached_property
    def steps(self) -> tuple[Int[np.ndarray, "candidates"], list[Int[np.ndarray, "running"]]]:
        """The layout in which all but the `long` candidates are pooled at once, a unit at a time.

        Returns:
          Each candidate's place when the longest come first. Then, in that order, the last unit of every candidate,
          the last but one of those that have two, and so on.
        """
        order, running = _longest_first(self.counts * ~self.long)
        last = (self.starts + self.counts - 1)[order]
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        return place, [self.units.take(last[:count] - step) for step, count in enumerate(running)]

    def grid(self, width: int) -> Int[np.ndarray, "texts width"]:
        """The numbers of each text's candidates, padded with -1."""
        counts = np.bincount(self.texts, minlength=len(self.lattice.texts.lengths))
        return np.where(np.arange(width) < counts[:, None], ragged.starts(counts)[:, None] + np.arange(width), -1)

    def places(self) -> Iterator[list[tuple[int, int]]]:
        """For each candidate, where each of its units starts and ends in its text."""
        first, extra = np.divmod(self.cells, MAX_PHRASE_WORDS)
        first = ragged.positions(self.lattice.texts.lengths)[first]
        spans = zip(first.tolist(), (first + extra).tolist(), strict=True)
        for text, own in itertools.groupby(zip(self.texts.tolist(), self.counts.tolist(), strict=True), lambda c: c[0]):
            tokens = tokenise(self.lattice.strings[text])
            for _, count in own:
                yield [(tokens[low].start, tokens[high].end) for low, high in itertools.islice(spans, count)]

    def select(self, rows: Int[np.ndarray, "kept"]) -> "Candidates":
        """Only the candidates of these numbers, in this order."""
        cells = self.cells.take(ragged.ranges(self.starts[rows], self.counts[rows]))
        return Candidates(self.lattice, self.texts[rows], self.counts[rows], cells)


def pick_one(grid: Int[np.ndarray, "texts width"], random: np.random.Generator) -> Int[np.ndarray, "texts"]:
    """A random candidate from each row of a `Candidates.grid`."""
    return grid[np.arange(len(grid)), random.integers((grid >= 0).sum(axis=1))]


def _longest_first(lengths: Int[np.ndarray, "rows"]) -> tuple[Int[np.ndarray, "rows"], list[int]]:
    """The rows from longest to shortest, and how many are longer than 0, 1, 2 and so on."""
    # Lengths fit the 16 bits that NumPy sorts fastest.
    order = np.argsort(~lengths.astype(np.uint16), kind="stable")
    return order, (len(lengths) - np.cumsum(np.bincount(lengths))[:-1]).tolist()


def _fill_beams(lattice: Lattice, width: int) -> Int[np.ndarray, "tokens+1 width"]:
    """Row `t + 1` holds the best cuts of a text as far as token `t`. Row 0 is the empty prefix."""
    lengths, ranks = lattice.texts.lengths, np.arange(width, dtype=np.int32)
    beams = np.full((len(lattice.units) + 1, width), _UNREACHED, np.int32)
    beams[0, 0] = 0
    # `[k, t]` is true if a unit of `k + 1` words ends at token `t`.
    ends_phrase = np.stack([np.roll(lattice.units[:, extra] >= 0, extra) for extra in range(MAX_PHRASE_WORDS)])
    order, running = _longest_first(lengths)
    extras, tokens = np.nonzero(ends_phrase[1:])
    needed = np.zeros((len(running), MAX_PHRASE_WORDS - 1), bool)
    needed[ragged.positions(lengths)[tokens], extras] = True
    first = ragged.starts(lengths)[order]

    def extended(last: Int[np.ndarray, "n"], extra: int, position: int) -> Int[np.ndarray, "n width"]:
        prefixes = beams.take((last - extra) * (position > extra), axis=0)
        return (prefixes & (-1 << _COUNT_SHIFT)) + (ranks + (1 << _COUNT_SHIFT) + (extra << _RANK_BITS))

    for position, (count, sizes) in enumerate(zip(running, needed.tolist(), strict=True)):
        last = first[:count] + position
        best = extended(last, 0, position)
        for extra in itertools.compress(range(1, MAX_PHRASE_WORDS), sizes):
            rows = np.flatnonzero(ends_phrase[extra][last])
            rivals = np.concatenate([best[rows], extended(last[rows], extra, position)], axis=1)
            best[rows] = np.sort(rivals, axis=1)[:, :width]
        beams[last + 1] = best
    return beams


def beam_search(lattice: Lattice, width: int) -> Candidates:
    """Finds each text's cuts with the fewest units. All texts advance together, a word at a time.

    Args:
      lattice: The units that a batch of texts can be cut into.
      width: The most candidates for one text, the paper's N.

    Returns:
      Each text's candidates, the last of which is always word by word. Of two with as many units, the one whose last
      unit is shorter comes first, and so on leftwards.
    """
    lengths, beams = lattice.texts.lengths, _fill_beams(lattice, width)
    ends = np.cumsum(lengths)
    final = beams[ends * (lengths > 0)]
    texts, ranks = np.nonzero(final < _UNREACHED)
    by_word = np.append(texts[1:] != texts[:-1], True)[: len(texts)]
    counts = np.where(by_word, lengths[texts], final[texts, ranks] >> _COUNT_SHIFT)
    starts, cells = ragged.starts(counts), np.empty(counts.sum(), np.int32)
    cells[ragged.ranges(starts[by_word], lengths)] = np.arange(len(lattice.units)) * MAX_PHRASE_WORDS

    order, running = _longest_first(counts * ~by_word)
    end, rank, last = ends[texts[order]], ranks[order], (starts + counts - 1)[order]
    for step, count in enumerate(running):
        entry = beams.take(end[:count] * width + rank[:count])
        extra, rank = (entry >> _RANK_BITS) & ((1 << _SIZE_BITS) - 1), entry & (MAX_BEAM - 1)
        end = end[:count] - (extra + 1)
        cells[last[:count] - step] = end * MAX_PHRASE_WORDS + extra
    return Candidates(lattice, texts, counts, cells)
