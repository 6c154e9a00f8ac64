"""Cutting long texts into windows, and grouping windows of like length into padded batches."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int, Shaped

from jsc_jax.exact.words import STOP, Words
from phrasewise_core.text import ragged

WINDOW_WORDS = 48
# Every width is a program to compile, so a few texts get few widths and many texts little padding.
FEW_WIDTHS = (48, 128, 320)
MANY_WIDTHS = (10, 16, 24, 34, 48)
TRANSFORMER_WIDTHS = (6, 16, 24, 36, 64, 128, 320)
PACKED_WIDTH = 72  # Tweets and reviews both fill 96% of such rows.


class PaddedWords(NamedTuple):
    """A batch of windows as the network takes it.

    Attributes:
      pieces: Each word's rows in the encoder's table, padded with -1.
      roles: Each word's bits, such as `NEGATOR`.
      owners: The number of each window's text, which is less than the number of windows.
      allowed: The units that a cut may use, as a segmenter gives them. None allows every unit to carry sentiment,
        and single words to be plain.
    """

    pieces: Int[Any, "*windows words most"]
    roles: Int[Any, "*windows words"]
    owners: Int[Any, "*windows"]
    allowed: Bool[Any, "*windows words lengths"] | None = None

    @property
    def real(self) -> Bool[Any, "words windows"]:
        """False at padding, laid out as the lattice takes it."""
        return self.pieces[..., 0].T >= 0


class Group(NamedTuple):
    """The windows of one batch.

    Attributes:
      windows: Their numbers.
      owners: For each row of the padded batch, its text's number within the batch.
      cells: The word at each place of the padded batch, and -1 for padding.
    """

    windows: Int[np.ndarray, "kept"]
    owners: Int[np.ndarray, "height"]
    cells: Int[np.ndarray, "height width"]

    def take(self, values: Shaped[np.ndarray, "words *rest"], fill: float = 0) -> Shaped[np.ndarray, "h w *rest"]:
        """Lays out a value of each word as the batch has it."""
        if not len(values):
            return np.full(self.cells.shape + values.shape[1:], fill, values.dtype)
        padded = values.take(self.cells, axis=0)
        padded[self.cells < 0] = fill
        return padded


class Places:
    """Where each word lies in results for some groups, whose first two axes are the width and the height."""

    def __init__(self, groups: Sequence[Group], words: int) -> None:
        cells, places = np.concatenate([group.cells.T.ravel() for group in groups]), np.empty(words + 1, int)
        places[cells] = np.arange(len(cells))  # The last is for the padding.
        self._places = places[:-1]

    def unpad(self, *results: Shaped[Any, "width height *rest"]) -> Shaped[np.ndarray, "words *rest"]:
        """The result of every word."""
        return np.concatenate([_by_cell(each) for each in results]).take(self._places, 0)

    def pick(
        self, results: Sequence[Shaped[Any, "width height *rest"]], words: Int[np.ndarray, "chosen"]
    ) -> Shaped[np.ndarray, "chosen *rest"]:
        """`unpad(*results)[words]`, without a copy of the other words' results."""
        places, picked = self._places[words], np.empty((len(words), *results[0].shape[2:]), results[0].dtype)
        for result in map(_by_cell, results):
            here = np.flatnonzero((places >= 0) & (places < len(result)))
            picked[here] = result.take(places[here], 0)
            places -= len(result)
        return picked


def _by_cell(result: Shaped[Any, "width height *rest"]) -> Shaped[np.ndarray, "cells *rest"]:
    return np.asarray(result).reshape(-1, *result.shape[2:])


def _window_starts(words: Words) -> Int[np.ndarray, "windows"]:
    """Each window of a long text ends with a sentence, if one ends in its last two thirds."""
    ends, sentences = np.cumsum(words.counts), np.append(0, np.flatnonzero(words.roles & STOP) + 1)
    found = [first := (ends - words.counts)[words.counts > 0]]
    ends = ends[words.counts > 0]
    while (long := ends - first > WINDOW_WORDS).any():
        first, ends = first[long], ends[long]
        last = sentences[np.searchsorted(sentences, first + WINDOW_WORDS, "right") - 1]
        found.append(first := np.where(last - first > WINDOW_WORDS // 3, last, first + WINDOW_WORDS))
    return np.sort(np.concatenate(found))


@dataclasses.dataclass(frozen=True)
class Windows:
    """Runs of at most 48 words that the network reads one by one. A text without a word has none.

    `room` is the width that a window needs: its words or, for a transformer, its pieces and two more.
    """

    words: Words
    owners: Int[np.ndarray, "windows"]
    first: Int[np.ndarray, "windows"]
    lengths: Int[np.ndarray, "windows"]
    room: Int[np.ndarray, "windows"]

    @classmethod
    def of(cls, words: Words, by_pieces: bool) -> "Windows":
        starts, first = ragged.starts(words.counts), _window_starts(words)
        lengths = room = np.diff(first, append=len(words.roles))
        if by_pieces and len(first):
            room = np.add.reduceat((words.pieces >= 0).sum(axis=1), first) + 2
        return cls(words, np.searchsorted(starts, first, "right") - 1, first, lengths, room)

    def split(
        self, chosen: Int[np.ndarray, "n"], cells: int, widths: Sequence[int], multiple: int = 1
    ) -> list[tuple[Int[np.ndarray, "kept"], int, int]]:
        """Parts windows into batches of like length, and gives each batch's windows, height and width.

        Args:
          chosen: The windows' numbers.
          cells: About how many words a padded batch holds.
          widths: The widths to choose from, rising.
          multiple: What every height is a multiple of: the number of devices.
        """
        order, batches = chosen[np.argsort(-self.room[chosen], kind="stable")], []
        while len(order):
            width = next(width for width in widths if width >= self.room[order[0]])
            height = ragged.round_up(cells // width, multiple)
            batches.append((order[:height], height, width))
            order = order[height:]
        return batches

    def group(self, windows: Int[np.ndarray, "kept"], height: int, width: int) -> Group:
        """Lays windows out as one batch. Neighbours from the same text share their label."""
        first, lengths = (ragged.pad_rows(each[windows], height)[:, None] for each in (self.first, self.lengths))
        owners = np.cumsum(np.diff(self.owners[windows], prepend=-1) != 0, dtype=np.int32) - 1
        cells = np.where(np.arange(width) < lengths, first + np.arange(width), -1)
        return Group(windows, ragged.pad_rows(owners, height), cells)

    def pack(self, height: int, width: int) -> list[Group]:
        """Lays all windows out as batches of one shape, several to a row, for an encoder that padding resets.

        A row has no one text, so these batches give each word's results, and no logits.
        """
        rows = [held for _, held in ragged.packed_columns(self.lengths.tolist(), width)]
        places = [(window, row * width + first) for row, held in enumerate(rows) for window, first in held]
        order, firsts = np.array(places, int).reshape(-1, 2).T
        cells = np.full(ragged.round_up(len(rows), height) * width, -1)
        cells[ragged.ranges(firsts[np.argsort(order)], self.lengths)] = np.arange(len(self.words.roles))
        return [Group(order[:0], np.zeros(height, np.int32), each) for each in cells.reshape(-1, height, width)]

    def pad(self, group: Group, allowed: Bool[np.ndarray, "words lengths"] | None) -> PaddedWords:
        """A batch as the network takes it."""
        pieces, roles = group.take(self.words.pieces, -1), group.take(self.words.roles)
        return PaddedWords(pieces, roles, group.owners, None if allowed is None else group.take(allowed))
