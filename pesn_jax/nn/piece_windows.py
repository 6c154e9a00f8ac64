"""A batch's sentences as rows of word pieces, for a pretrained encoder. Several sentences share a row."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int

from phrasewise_core.encoders.transformer import Architecture, Transformer
from phrasewise_core.text import ragged

_WIDTH = 64


class PieceWindows(NamedTuple):
    """What `Transformer.read_packed` takes, and where each leaf's vector is found in its result.

    Attributes:
      pieces: Rows of windows. A window is a sentence, or a stretch of a longer one, between the encoder's
        opening and closing pieces.
      positions: Each piece's place in its window, so that 0 starts a window. Padding is all zeros.
      firsts: The place of each leaf's first piece, counted through the rows.
    """

    pieces: Int[Any, "*batches rows width"]
    positions: Int[Any, "*batches rows width"]
    firsts: Int[Any, "*batches leaves"]


def read_leaves(
    architecture: Architecture, params: Any, windows: PieceWindows, bfloat16: bool = False
) -> Float[Array, "leaves size"]:
    """Runs the encoder on one batch's windows, and returns the vector of each leaf's first piece."""
    reader = Transformer(architecture, bfloat16)
    vectors: Any = reader.apply({"params": params}, windows.pieces, windows.positions, method="read_packed")
    return vectors.reshape(windows.pieces.size, -1)[windows.firsts]


def row_width(architecture: Architecture) -> int:
    """The pieces in a row, and so the longest window."""
    return min(_WIDTH, architecture.positions)


def _cut(counts: list[int], opens: list[bool], room: int) -> Iterator[tuple[int, int, int]]:
    """Yields the size, first word and end of each window, given each word's pieces and whether it opens a sentence."""
    first = size = 0
    for word, count in enumerate(counts):
        if size and (opens[word] or size + count > room):
            yield size, first, word
            first, size = word, 0
        size += count
    if size:
        yield size, first, len(counts)


def pack_windows(
    architecture: Architecture,
    spellings: Int[np.ndarray, "words most"],
    sentence: Int[np.ndarray, "words"],
    batch: Int[np.ndarray, "words"],
    shape: tuple[int, int, int],
) -> PieceWindows:
    """Lays sentences into rows, the longest first, each in the first row with room.

    Args:
      architecture: The encoder's sizes.
      spellings: Each word's pieces, padded with -1.
      sentence: Each word's sentence.
      batch: Each word's batch, in ascending order.
      shape: The batches, the least number of rows, and the leaves of a batch.
    """
    (batches, least, leaves), width = shape, row_width(architecture)
    counts, opens = (spellings >= 0).sum(axis=1), np.diff(sentence, prepend=-1) != 0
    free: list[list[int]] = [[] for _ in range(batches)]
    placed = []
    for size, first, end in sorted(_cut(counts.tolist(), opens.tolist(), width - 2), reverse=True):
        rows = free[batch[first]]
        row = next((row for row, room in enumerate(rows) if room >= size + 2), len(rows))
        if row == len(rows):
            rows.append(width)
        placed.append((first, end, (row + 1) * width - rows[row]))
        rows[row] -= size + 2

    pieces, positions = np.zeros((2, batches, ragged.bucket(max(map(len, free)), least) * width), np.int32)
    firsts, leaf = np.zeros((batches, leaves), np.int32), ragged.positions(np.bincount(batch))
    for first, end, start in placed:
        spelled = spellings[first:end]
        window = [architecture.opening, *spelled[spelled >= 0], architecture.closing]
        place = batch[first], slice(start, start + len(window))
        pieces[place], positions[place] = window, range(len(window))
        firsts[batch[first], leaf[first:end]] = start + 1 + ragged.starts(counts[first:end])
    return PieceWindows(pieces.reshape(batches, -1, width), positions.reshape(batches, -1, width), firsts)
