"""The two shapes that a feature takes, and how units' values become a candidate's."""

from typing import Literal, NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped, UInt64

from jsc_jax.segment.beam import Candidates

Pool = Literal["sum", "mean", "per word", "max", "last", "text"]
ADDITIVE = ("sum", "mean", "per word")


class Dense(NamedTuple):
    """Numbers for each distinct unit, worth `values * step`. With the pool `text` they belong to each text instead.

    `last` takes the last value that is not zero.
    """

    pool: Pool
    values: Shaped[np.ndarray, "units size"]
    step: float = 1.0

    @classmethod
    def rounded(cls, pool: Pool, values: Float[np.ndarray, "units size"], step: float) -> "Dense":
        """Held in a byte a number, which pools several times faster."""
        return cls(pool, np.clip(np.rint(values * np.float32(1 / step)), -127, 127).astype(np.int8, order="C"), step)


class Sparse(NamedTuple):
    """Features named by hashes. Text `texts[n]` has `keys[picks[n]]`; without these, unit `n` counts for `keys[n]`."""

    keys: UInt64[np.ndarray, "keys"]
    texts: Int[np.ndarray, "items"] | None = None
    picks: Int[np.ndarray, "items"] | None = None


Block = Dense | Sparse


def pool(how: Pool, values: Shaped[np.ndarray, "units size"], candidates: Candidates) -> Shaped[np.ndarray, "n size"]:
    """A row for each candidate. One without units gets zeros."""
    if how == "text":
        return values.take(candidates.texts, axis=0)
    place, steps = candidates.steps
    pooled = np.zeros((len(place), values.shape[1]), values.dtype)
    for step, units in enumerate(steps):
        found, running = values.take(units, axis=0), pooled[: len(units)]
        if how == "max" and step:
            np.maximum(running, found, out=running)
        else:
            running += found * (running == 0) if how == "last" else found
    pooled = pooled.take(place, axis=0)
    if how in ("mean", "per word"):
        divisor = candidates.counts if how == "mean" else candidates.lattice.texts.lengths[candidates.texts]
        pooled /= np.maximum(divisor, 1).astype(np.float32)[:, None]
    return pooled


def dense_rows(blocks: list[Block], candidates: Candidates) -> Float[np.ndarray, "candidates dense"]:
    """The dense features side by side, and then the bias's 1."""
    columns = [
        pool(block.pool, block.values, candidates) * np.float32(block.step)
        for block in blocks
        if isinstance(block, Dense)
    ]
    return np.concatenate([*columns, np.ones((len(candidates), 1))], axis=1, dtype=np.float32)
