"""Pooling: how the values of a candidate's units become one row for the candidate."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Shaped

from jsc_jax.beam.features.blocks import ADDITIVE, Block, Dense, Pool
from jsc_jax.beam.segment.beam import Candidates


def pool(how: Pool, values: Shaped[np.ndarray, "units size"], candidates: Candidates) -> Shaped[np.ndarray, "n size"]:
    """Gathers a row for each candidate.

    Args:
      how: One of the pools that `Dense` describes.
      values: A row for each distinct unit of the candidates' lattice or, with `text`, for each text.
      candidates: The cuts. One without units gets zeros.
    """
    if how == "text":
        return values.take(candidates.texts, axis=0)
    pooled = _reduce("sum" if how in ADDITIVE else how, values, candidates)
    if how in ("mean", "per word"):
        divisor = candidates.counts if how == "mean" else candidates.lattice.texts.lengths[candidates.texts]
        pooled /= np.maximum(divisor, 1).astype(np.float32)[:, None]
    return pooled


def dense_rows(blocks: Sequence[Block], candidates: Candidates) -> Float[np.ndarray, "candidates dense"]:
    """Each candidate's dense features side by side, followed by a 1 for the bias."""
    columns = [
        pool(block.pool, block.values, candidates) * np.float32(block.step)
        for block in blocks
        if isinstance(block, Dense)
    ]
    return np.concatenate([*columns, np.ones((len(candidates), 1))], axis=1, dtype=np.float32)


def _reduce(
    how: Pool, values: Shaped[np.ndarray, "units size"], candidates: Candidates
) -> Shaped[np.ndarray, "candidates size"]:
    """The `sum`, `max` or `last` of each candidate's units, without padding."""
    place, steps = candidates.steps
    pooled = np.zeros((len(place), values.shape[1]), values.dtype)
    for step, units in enumerate(steps):
        rows, running = values.take(units, axis=0), pooled[: len(units)]
        if how == "max" and step:
            np.maximum(running, rows, out=running)
        else:
            running += rows * (running == 0) if how == "last" else rows
    pooled = pooled.take(place, axis=0)
    for row in np.flatnonzero(candidates.long):
        rows = values.take(candidates.units[candidates.starts[row] :][: candidates.counts[row]], axis=0)
        if how == "last":
            pooled[row] = np.take_along_axis(rows, -1 - (rows[::-1] != 0).argmax(axis=0)[None], axis=0)[0]
        else:
            pooled[row] = rows.max(axis=0) if how == "max" else rows.sum(axis=0)
    return pooled
