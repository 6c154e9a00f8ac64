"""Segmentation candidates (§4.1), found by one beam search over a whole batch of texts."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Int

from jsc_jax.segment.lattice import Lattice
from phrasewise_core.pretrain.phrase_table import MAX_PHRASE_WORDS
from phrasewise_core.text import ragged

# A beam entry is one sortable number: its count of units, its last unit's extra words, and its prefix's rank.
_RANK_BITS, _SIZE_BITS = 9, 3
_COUNT_SHIFT = _RANK_BITS + _SIZE_BITS
_UNREACHED = 1 << 30
MAX_BEAM = 1 << _RANK_BITS


@dataclasses.dataclass(frozen=True)
class Candidates:
    """Segmentations end to end, in the order of their texts. A cell is a place in the lattice's flattened `units`."""

    lattice: Lattice
    texts: Int[np.ndarray, "candidates"]
    counts: Int[np.ndarray, "candidates"]
    cells: Int[np.ndarray, "cells"]

    def __len__(self) -> int:
        return len(self.texts)

    @functools.cached_property
    def starts(self) -> Int[np.ndarray, "candidates"]:
        return ragged.starts(self.counts)

    @functools.cached_property
    def units(self) -> Int[np.ndarray, "cells"]:
        return self.lattice.units.take(self.cells)

    @functools.cached_property
    def steps(self) -> tuple[Int[np.ndarray, "candidates"], list[Int[np.ndarray, "running"]]]:
        """Each candidate's place when the longest come first, and in that order their last units, last but one, ..."""
        order, running = _longest_first(self.counts)
        last = (self.starts + self.counts - 1)[order]
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        return place, [self.units.take(last[:count] - step) for step, count in enumerate(running)]

    def grid(self, width: int) -> Int[np.ndarray, "texts width"]:
        """The numbers of each text's candidates, padded with -1."""
        counts = np.bincount(self.texts, minlength=len(self.lattice.texts.lengths))
        return np.where(np.arange(width) < counts[:, None], ragged.starts(counts)[:, None] + np.arange(width), -1)

    def select(self, rows: Int[np.ndarray, "kept"]) -> "Candidates":
        cells = self.cells.take(ragged.ranges(self.starts[rows], self.counts[rows]))
        return Candidates(self.lattice, self.texts[rows], self.counts[rows], cells)


def pick_one(grid: Int[np.ndarray, "texts width"], random: np.random.Generator) -> Int[np.ndarray, "texts"]:
    return grid[np.arange(len(grid)), random.integers((grid >= 0).sum(axis=1))]


def _longest_first(lengths: Int[np.ndarray, "rows"]) -> tuple[Int[np.ndarray, "rows"], list[int]]:
    """That order, and how many rows are longer than 0, 1, 2, ... Lengths fit the 16 bits that NumPy sorts fastest."""
    order = np.argsort(~lengths.astype(np.uint16), kind="stable")
    return order, (len(lengths) - np.cumsum(np.bincount(lengths))[:-1]).tolist()


def _fill_beams(lattice: Lattice, width: int) -> Int[np.ndarray, "tokens+1 width"]:
    """Row `t + 1` holds the best cuts of a text as far as token `t`. Row 0 is the empty prefix."""
    lengths, ranks = lattice.texts.lengths, np.arange(width, dtype=np.int32)
    beams = np.full((len(lattice.units) + 1, width), _UNREACHED, np.int32)
    beams[0, 0] = 0
    ends_phrase = [np.roll(lattice.units[:, extra] >= 0, extra) for extra in range(MAX_PHRASE_WORDS)]
    order, running = _longest_first(lengths)
    first = ragged.starts(lengths)[order]

    def extended(last: Int[np.ndarray, "n"], extra: int, position: int) -> Int[np.ndarray, "n width"]:
        prefixes = beams.take((last - extra) * (position > extra), axis=0)
        return (prefixes & (-1 << _COUNT_SHIFT)) + (ranks + (1 << _COUNT_SHIFT) + (extra << _RANK_BITS))

    for position, count in enumerate(running):
        last = first[:count] + position
        best = extended(last, 0, position)
        for extra in range(1, min(MAX_PHRASE_WORDS, position + 1)):
            if len(rows := np.flatnonzero(ends_phrase[extra][last])):
                rivals = np.concatenate([best[rows], extended(last[rows], extra, position)], axis=1)
                best[rows] = np.sort(rivals, axis=1)[:, :width]
        beams[last + 1] = best
    return beams


def beam_search(lattice: Lattice, width: int) -> Candidates:
    """Each text's `width` segmentations with the fewest units, the last of which is always word by word.

    Of two with as many units, the one whose last unit is shorter comes first, then likewise leftwards.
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
