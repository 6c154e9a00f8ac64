"""Packing sentences of any lengths into arrays of a few fixed shapes, with little padding."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from phrasewise_core.text import ragged

_CELLS, _USUAL_TIME, _FEW_COLUMNS = 2048, 64, 8


class SentenceBatch(NamedTuple):
    """A batch in which each column holds several sentences, with one cell of padding between two of them.

    Attributes:
      shape: The number of cells in a column, and the number of columns.
      sentences: The number of each sentence that it holds.
      columns: Each sentence's column.
      firsts: The cell at which each sentence starts in its column.
    """

    shape: tuple[int, int]
    sentences: Int[np.ndarray, "held"]
    columns: Int[np.ndarray, "held"]
    firsts: Int[np.ndarray, "held"]


def pack_sentences(lengths: Sequence[int]) -> Iterator[SentenceBatch]:
    """Places each sentence once, given their numbers of words. A few sentences get small batches."""
    least = min(_USUAL_TIME, ragged.bucket(sum(lengths) + len(lengths) - 1, 16))
    for size, group in itertools.groupby(ragged.packed_columns(lengths, least), lambda column: column[0]):
        columns = [held for _, held in group]
        count = _FEW_COLUMNS if len(columns) <= 3 * _FEW_COLUMNS else max(_FEW_COLUMNS, _CELLS // size)
        count = 1 if len(columns) <= 2 else count
        for start in range(0, len(columns), count):
            chosen = enumerate(columns[start : start + count])
            places = [(sentence, column, first) for column, held in chosen for sentence, first in held]
            yield SentenceBatch((size, count), *np.array(places).T)
