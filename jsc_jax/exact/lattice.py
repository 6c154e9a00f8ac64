"""Sums and maxima over every way to cut one text into units: eq. 3 with no beam.

A cut's score is the sum of its units' scores, so both take time in proportion to the text's length.
All functions take one padded text, and compose with `jit`, `vmap` and `grad`.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Shaped

# The score of a unit that may not be used. It is finite so that derivatives stay finite.
FORBIDDEN = -1e4


def _within(scores: Float[Array, "words lengths"], length: Int[Array, ""]) -> Float[Array, "words lengths"]:
    """Forbids units that run past the text, and lets the padding be cut word by word at no cost."""
    first, extra = jnp.indices(scores.shape, sparse=True)
    padding = jnp.where((first >= length) & (extra == 0), 0, FORBIDDEN).astype(scores.dtype)
    return jnp.where(first + extra < length, scores, padding)


def log_partition(scores: Float[Array, "words lengths"], length: Int[Array, ""]) -> Float[Array, ""]:
    """The logarithm of the sum of `exp(score)` over all cuts of one text.

    Args:
      scores: `scores[i, k]` rates the unit of `k + 1` words that starts at word `i`.
      length: The number of real words. The rest is padding.
    """

    def step(onward: Float[Array, "lengths"], here: Float[Array, "lengths"]) -> tuple[Array, None]:
        # `onward[k]` sums the cuts of what is left after a unit of `k + 1` words.
        ways = here + onward
        peak = jax.lax.stop_gradient(ways.max())
        return jnp.append(peak + jnp.log(jnp.exp(ways - peak).sum()), onward[:-1]), None

    return jax.lax.scan(step, jnp.zeros_like(scores[0]), _within(scores, length), reverse=True)[0][0]


def unit_marginals(scores: Float[Array, "words lengths"], length: Int[Array, ""]) -> Float[Array, "words lengths"]:
    """The probability that each unit is part of the cut, when a cut's is in proportion to `exp(score)`."""
    return jax.grad(log_partition)(scores, length)


def best_segmentation(scores: Float[Array, "words lengths"], length: Int[Array, ""]) -> Bool[Array, "words lengths"]:
    """Finds the highest-scoring way to cut one text into units (Viterbi). A tie goes to the shorter unit.

    Args:
      scores: `scores[i, k]` rates the unit of `k + 1` words that starts at word `i`.
      length: The number of real words. The rest is padding.

    Returns:
      A mask over `scores` that marks the chosen units.
    """

    def rate(onward: Float[Array, "lengths"], here: Float[Array, "lengths"]) -> tuple[Array, Int[Array, ""]]:
        ways = here + onward
        return jnp.append(ways.max(), onward[:-1]), ways.argmax().astype(jnp.int32)

    def walk(to_skip: Int[Array, ""], extra: Int[Array, ""]) -> tuple[Array, Bool[Array, ""]]:
        return jnp.where(to_skip == 0, extra, to_skip - 1), to_skip == 0

    _, extras = jax.lax.scan(rate, jnp.zeros_like(scores[0]), _within(scores, length), reverse=True)
    _, begins = jax.lax.scan(walk, jnp.int32(0), extras)
    first, extra = jnp.indices(scores.shape, sparse=True)
    return begins[:, None] & (extra == extras[:, None]) & (first < length)


def _holding(words: int, lengths: int) -> Float[np.ndarray, "words lengths words"]:
    """1 where the unit of `k + 1` words that starts at word `i` holds word `j`."""
    first, extra, word = np.ogrid[:words, :lengths, :words]
    return ((first <= word) & (word <= first + extra)).astype(np.float32)


def over_units(values: Shaped[Array, "words *rest"], lengths: int) -> Shaped[Array, "words lengths *rest"]:
    """For each unit, the value of its last word. Past the end, that of the last word of all."""
    last = np.minimum(np.arange(len(values))[:, None] + np.arange(lengths), len(values) - 1)
    return jnp.asarray(values).at[last].get(mode="promise_in_bounds")


# These two are products with a band of ones: for a short window that runs as fast as shifted sums, and compiles faster.
def summed_over_units(values: Float[Array, "words *rest"], lengths: int) -> Float[Array, "words lengths *rest"]:
    """For each unit, the sum of its words' values."""
    return jnp.tensordot(_holding(len(values), lengths), values, 1, precision="highest")


def summed_over_words(values: Float[Array, "words lengths *rest"]) -> Float[Array, "words *rest"]:
    """For each word, the sum of the values of the units that hold it."""
    return jnp.tensordot(_holding(*values.shape[:2]).transpose(2, 0, 1), values, 2, precision="highest")
