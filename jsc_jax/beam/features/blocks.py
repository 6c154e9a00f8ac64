"""The two shapes in which a feature gives its values: dense numbers, or sparse named indicators."""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

import numpy as np
from jaxtyping import Float, Int, Shaped, UInt64

from jsc_jax.beam.segment.lattice import Lattice, string_key
from phrasewise_core.errors import UserError

Pool = Literal["sum", "mean", "per word", "max", "last", "text"]
ADDITIVE = ("sum", "mean", "per word")


class Dense(NamedTuple):
    """Columns of numbers, with the way in which a candidate gathers them from its units.

    Attributes:
      pool: `sum`, `mean` or `max` over the candidate's units; `per word`, the sum over the text's count of words;
        `last`, the last value that is not zero; or `text`, for values that do not depend on the cut.
      values: A row for each distinct unit of the lattice or, with the pool `text`, for each text.
      step: A factor on the values.
    """

    pool: Pool
    values: Shaped[np.ndarray, "units size"]
    step: float = 1.0

    @classmethod
    def rounded(cls, pool: Pool, values: Float[np.ndarray, "units size"], step: float) -> "Dense":
        """Rounds `values` to multiples of `step` that fit a byte, which `max` and `last` pool several times faster."""
        return cls(pool, np.clip(np.rint(values * np.float32(1 / step)), -127, 127).astype(np.int8, order="C"), step)


class Sparse(NamedTuple):
    """Indicators, each named by a hash. Every hash seen in training gets a weight.

    With `keys` alone, each occurrence of the lattice's unit `n` adds 1 to the feature `keys[n]`. With `texts` and
    `picks`, text `texts[n]` has the feature `keys[picks[n]]`, however it is cut and however often it is listed.
    """

    keys: UInt64[np.ndarray, "keys"]
    texts: Int[np.ndarray, "items"] | None = None
    picks: Int[np.ndarray, "items"] | None = None

    @classmethod
    def named(cls, names: Iterable[str]) -> "Sparse":
        """One indicator for each distinct unit. Units of the same name share a weight."""
        return cls(np.fromiter(map(string_key, names), np.uint64))


Block = Dense | Sparse


def checked(block: object, feature: str, lattice: Lattice) -> Block:
    """A block that `feature` yielded, in the types that pooling needs, or an error that says what is wrong with it."""
    units, texts = len(lattice.sizes), len(lattice.texts.lengths)
    if isinstance(block, Sparse):
        keys = np.asarray(block.keys, np.uint64)
        if block.texts is not None and block.picks is not None and len(block.texts) == len(block.picks):
            return Sparse(keys, np.asarray(block.texts, np.int64), np.asarray(block.picks, np.int64))
        if block.texts is None and block.picks is None and keys.shape == (units,):
            return Sparse(keys)
        raise UserError(f"The feature {feature} must give a key for each of the {units} units, or texts and picks.")
    if not isinstance(block, Dense) or block.pool not in get_args(Pool):
        raise UserError(f"The feature {feature} must yield Sparse, or Dense with a pool among {get_args(Pool)}.")
    values = np.asarray(block.values)
    values = values[:, None] if values.ndim == 1 else values
    rows, kind = (texts, "texts") if block.pool == "text" else (units, "units")
    if values.ndim != 2 or len(values) != rows:
        raise UserError(f"The feature {feature} gave the shape {values.shape}. Give a row for each of {rows} {kind}.")
    if values.dtype != np.int8 or block.pool in ADDITIVE:
        values = values.astype(np.float32, copy=False)
        if not np.isfinite(values).all():
            raise UserError(f"The feature {feature} gave NaN or infinity. Give 0 where it has no value.")
    return block._replace(values=values)
