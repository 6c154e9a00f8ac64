"""The chosen candidates' features as the fixed-size arrays that the SVM's solver reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jsc_jax.features.linear import Features
from jsc_jax.features.pooling import dense_rows
from jsc_jax.segment.beam import Candidates
from phrasewise_core.nn.devices import shareable_zeros
from phrasewise_core.text import ragged

CHUNK = 128
_TILE = 8
_LARGEST = float(np.finfo(np.float16).max)


class Design(NamedTuple):
    """Texts in chunks small enough to stay in a core's cache, each text with `top` rows.

    The sparse features are tiles of columns. `slots` says which of a chunk's `texts * (top + 1)` rows
    a tile adds to; a text's extra row holds what all its candidates share. Padding has the last column.
    """

    dense: Float[Any, "chunks texts top dense"]
    tiles: Int[Any, "chunks tiles 8"]
    slots: Int[Any, "chunks tiles"]


def _tile_counts(features: Features, candidates: Candidates, top: int) -> Int[np.ndarray, "texts top+1"]:
    """Room for the word-by-word candidate in every row, so that the shapes stay the same from round to round."""
    own = candidates.lattice.texts.lengths * len(features.unit_columns)
    return -(-np.stack([*[own] * top, features.text_counts], axis=1) // _TILE)


def build_design(
    batches: Sequence[tuple[Features, Candidates, Int[np.ndarray, "texts top"]]], columns: int, devices: int
) -> Design:
    """Each batch comes with the numbers of its texts' chosen candidates, padded with -1."""
    top, size = batches[0][2].shape[1], batches[0][0].dense_size
    counts = np.concatenate([_tile_counts(features, candidates, top) for features, candidates, _ in batches])
    chunks = ragged.round_up(len(counts), CHUNK * devices) // CHUNK
    counts = ragged.pad_rows(counts, chunks * CHUNK).reshape(chunks, -1)
    room = ragged.round_up(counts.sum(axis=1).max(), 256)
    starts = (np.cumsum(counts, axis=1) - counts + room * np.arange(chunks)[:, None]).reshape(-1, top + 1)
    dense = shareable_zeros((chunks * CHUNK, top, size), np.float16)
    tiles, slots = np.full(chunks * room * _TILE, columns, np.int32), np.zeros(chunks * room, np.int32)
    slots[ragged.ranges(starts.ravel(), counts.ravel())] = ragged.owners(counts.ravel()) % counts.shape[1]
    first = 0
    for features, candidates, chosen in batches:
        texts, places = np.nonzero(chosen >= 0)
        rows, own = candidates.select(chosen[texts, places]), starts[first : first + len(chosen)] * _TILE
        dense[first + texts, places] = np.clip(dense_rows([*features.dense], rows), -_LARGEST, _LARGEST)
        for number, unit_columns in enumerate(features.unit_columns):
            found = np.where(unit_columns >= 0, size + unit_columns, columns)[rows.units]
            tiles[ragged.ranges(own[texts, places] + number * rows.counts, rows.counts)] = found
        tiles[ragged.ranges(own[:, top], features.text_counts)] = size + features.text_columns
        first += len(chosen)
    return Design(
        dense.reshape(chunks, CHUNK, top, size), tiles.reshape(chunks, room, _TILE), slots.reshape(chunks, -1)
    )
