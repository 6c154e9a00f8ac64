"""Pooling: how the values of a candidate's units become one row for the candidate."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, Shaped

from jsc_jax.beam.features.blocks import ADDITIVE, Block, Dense, Pool
from jsc_jax.beam.segment.beam import Candidates
from phrasewise_core.nn import devices
from phrasewise_core.text import ragged


def pool(how: Pool, values: Shaped[np.ndarray, "units size"], candidates: Candidates) -> Shaped[np.ndarray, "n size"]:
    """Gathers a row for each candidate: in NumPy on a CPU, and otherwise on the accelerator.

    Args:
      how: One of the pools that `Dense` describes.
      values: A row for each distinct unit of the candidates' lattice or, with `text`, for each text.
      candidates: The cuts. One without units gets zeros.
    """
    if how == "text":
        return values.take(candidates.texts, axis=0)
    gather = pool_on_host if devices.on_cpu() else pool_on_device
    pooled = gather("sum" if how in ADDITIVE else how, values, candidates)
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


def pool_on_host(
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


def pool_padded(
    how: Pool, values: Shaped[Array, "units size"], units: Int[Array, "width"], count: Int[ArrayLike, ""]
) -> Shaped[Array, "size"]:
    """The `sum`, `max` or `last` of the rows of `values` that the first `count` of one candidate's `units` name."""
    rows, places = values[units], jnp.arange(len(units))[:, None]
    real = places < count
    if how == "max":
        return jnp.where(real[0], jnp.where(real, rows, rows[:1]).max(axis=0), 0)
    if how == "last":
        real = places == jnp.where(real & (rows != 0), places, -1).max(axis=0, keepdims=True)
    return jnp.where(real, rows, 0).sum(axis=0).astype(values.dtype)


@functools.partial(jax.jit, static_argnums=0)
def pool_batch(
    how: Pool, values: Shaped[Array, "units size"], units: Int[Array, "height width"], counts: Int[Array, "height"]
) -> Shaped[Array, "height size"]:
    """`pool_padded` for a batch of candidates."""
    return jax.vmap(functools.partial(pool_padded, how, values))(units, counts)


def pool_on_device(
    how: Pool, values: Shaped[np.ndarray, "units size"], candidates: Candidates
) -> Shaped[np.ndarray, "candidates size"]:
    """The equal of `pool_on_host`, on padded batches of a few shapes."""
    table = jax.device_put(ragged.pad_rows(values, ragged.bucket(len(values), 1024, 4)))
    pending = [(rows, pool_batch(how, table, units, counts)) for rows, units, counts in candidates.padded]
    pooled = np.zeros((len(candidates), values.shape[1]), values.dtype)
    for rows, group in pending:
        pooled[rows] = np.asarray(group)[: len(rows)]
    return pooled
