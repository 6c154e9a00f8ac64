"""The chosen candidates' features as the fixed-size arrays that the SVM's solver reads."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jsc_jax.beam.classify.pipeline import CandidateBatch
from jsc_jax.beam.features.pooling import dense_rows
from phrasewise_core.nn.devices import shareable_zeros
from phrasewise_core.text import ragged

CHUNK = 128
_TILE = 8
_LARGEST = float(np.finfo(np.float16).max)


class FeatureMatrix(NamedTuple):
    """The SVM's matrix of features, in chunks of texts small enough to stay in a core's cache.

    Attributes:
      dense: The dense features of each text's `top` candidates, in half precision.
      tiles: The columns of the sparse features, in runs of eight. Padding names a column past the last.
      slots: Which of a chunk's `texts * (top + 1)` rows each tile adds to. A text's extra row holds the features
        that all its candidates share.
    """

    dense: Float[Any, "chunks texts top dense"]
    tiles: Int[Any, "chunks tiles 8"]
    slots: Int[Any, "chunks tiles"]


def _tile_counts(batch: CandidateBatch, top: int) -> Int[np.ndarray, "texts top+1"]:
    """The tiles that each row needs if it holds the word-by-word cut, so that every round has the same shapes."""
    own = batch.candidates.lattice.texts.lengths * len(batch.for_classifier.unit_columns)
    return -(-np.stack([*[own] * top, batch.for_classifier.text_counts], axis=1) // _TILE)


def build_matrix(
    batches: Sequence[CandidateBatch], choices: Sequence[Int[np.ndarray, "texts top"]], columns: int, devices: int
) -> FeatureMatrix:
    """Lays out the features of the chosen candidates for the solver.

    Args:
      batches: The training texts. Only one batch is held at a time.
      choices: For each batch, the numbers of its texts' chosen candidates, padded with -1.
      columns: How many weights the SVM has.
      devices: The count of chunks is rounded up to a multiple of this.
    """
    top, size = choices[0].shape[1], batches[0].for_classifier.dense_size
    counts = np.concatenate([_tile_counts(batch, top) for batch in batches])
    chunks = ragged.round_up(len(counts), CHUNK * devices) // CHUNK
    counts = ragged.pad_rows(counts, chunks * CHUNK).reshape(chunks, -1)
    room = ragged.round_up(counts.sum(axis=1).max(), 256)
    starts = (np.cumsum(counts, axis=1) - counts + room * np.arange(chunks)[:, None]).reshape(-1, top + 1)
    dense = shareable_zeros((chunks * CHUNK, top, size), np.float16)
    tiles, slots = shareable_zeros((chunks * room * _TILE,), np.int32), shareable_zeros((chunks * room,), np.int32)
    tiles[:] = columns
    for chunk_slots, chunk_counts in zip(slots.reshape(chunks, room), counts, strict=True):
        chunk_slots[: chunk_counts.sum()] = ragged.owners(chunk_counts)
    first = 0
    for (candidates, _, _, features), chosen in zip(batches, choices, strict=True):
        texts, places = np.nonzero(chosen >= 0)
        rows, own = candidates.select(chosen[texts, places]), starts[first : first + len(chosen)] * _TILE
        dense[first + texts, places] = np.clip(dense_rows(features.dense, rows), -_LARGEST, _LARGEST)
        for number, unit_columns in enumerate(features.unit_columns):
            cell_columns = np.where(unit_columns >= 0, size + unit_columns, columns)[rows.units]
            tiles[ragged.ranges(own[texts, places] + number * rows.counts, rows.counts)] = cell_columns
        tiles[ragged.ranges(own[:, top], features.text_counts)] = size + features.text_columns
        first += len(chosen)
    return FeatureMatrix(
        dense.reshape(chunks, CHUNK, top, size), tiles.reshape(chunks, room, _TILE), slots.reshape(chunks, -1)
    )
