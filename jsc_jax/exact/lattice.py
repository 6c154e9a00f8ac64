"""Sums and maxima over every way to cut a text into units: JSC's eq. 3 with no beam.

A cut's score is the sum of its units' scores, so both take time in proportion to the text's length. `scores[i, k]`
rates the unit of `k + 1` words that starts at word `i`. All functions compose with `jit`, `vmap` and `grad`. They
also take several texts along trailing axes, which is the layout that a CPU's vector units work through fastest.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Shaped

# The score of a unit that may not be used. It is finite so that derivatives stay finite.
FORBIDDEN = -1e4

UnitScores = Float[Array, "words lengths *texts"]


def _within(scores: UnitScores, length: Int[Array, "*texts"]) -> UnitScores:
    """Forbids units that run past the text, and lets the padding be cut word by word at no cost."""
    first, extra, *_ = jnp.indices(scores.shape, sparse=True)
    length = jnp.asarray(length)[None, None]
    padding = jnp.where((first >= length) & (extra == 0), 0, FORBIDDEN).astype(scores.dtype)
    return jnp.where(first + extra < length, scores, padding)


def log_partition(scores: UnitScores, length: Int[Array, "*texts"]) -> Float[Array, "*texts"]:
    """The logarithm of the sum of `exp(score)` over all cuts of a text.

    Args:
      scores: `scores[i, k]` rates the unit of `k + 1` words that starts at word `i`.
      length: The number of real words. The rest is padding.
    """

    def step(onward: Float[Array, "lengths *texts"], here: Float[Array, "lengths *texts"]) -> tuple[Array, None]:
        # `onward[k]` sums the cuts of what is left after a unit of `k + 1` words.
        ways = here + onward
        peak = jax.lax.stop_gradient(ways.max(axis=0, keepdims=True))
        total = peak + jnp.log(jnp.exp(ways - peak).sum(axis=0, keepdims=True))
        return jnp.concatenate([total, onward[:-1]]), None

    return jax.lax.scan(step, jnp.zeros_like(scores[0]), _within(scores, length), reverse=True)[0][0]


def marginals(scores: UnitScores, length: Int[Array, "*texts"]) -> UnitScores:
    """The probability that each unit is part of the cut, when a cut's is in proportion to `exp(score)`."""
    return jax.grad(lambda scores: log_partition(scores, length).sum())(scores)


def best_segmentation(scores: UnitScores, length: Int[Array, "*texts"]) -> Bool[Array, "words lengths *texts"]:
    """Finds the highest-scoring way to cut a text into units (Viterbi). A tie goes to the shorter unit.

    Args:
      scores: `scores[i, k]` rates the unit of `k + 1` words that starts at word `i`.
      length: The number of real words. The rest is padding.

    Returns:
      A mask over `scores` that marks the chosen units.
    """

    def rate(onward: Float[Array, "lengths *texts"], here: Float[Array, "lengths *texts"]) -> tuple[Array, Array]:
        ways = here + onward
        return jnp.concatenate([ways.max(axis=0, keepdims=True), onward[:-1]]), ways

    def walk(to_skip: Int[Array, "*texts"], extra: Int[Array, "*texts"]) -> tuple[Array, Bool[Array, "*texts"]]:
        return jnp.where(to_skip == 0, extra, to_skip - 1), to_skip == 0

    _, ways = jax.lax.scan(rate, jnp.zeros_like(scores[0]), _within(scores, length), reverse=True)
    extras = best_extra(ways)
    _, begins = jax.lax.scan(walk, jnp.zeros_like(extras[0]), extras)
    first, extra, *_ = jnp.indices(scores.shape, sparse=True)
    return begins[:, None] & (extra == extras[:, None]) & (first < jnp.asarray(length)[None, None])


def best_extra(scores: Float[Array, "words lengths *rest"]) -> Int[Array, "words *rest"]:
    """`scores.argmax(axis=1)`, by way of two plain reductions, which XLA vectorises on a CPU."""
    extra = jnp.indices(scores.shape, jnp.int32, sparse=True)[1]
    return jnp.where(scores == scores.max(axis=1, keepdims=True), extra, scores.shape[1]).min(axis=1)


def _holding(words: int, lengths: int) -> Float[np.ndarray, "words lengths words"]:
    """1 where the unit of `k + 1` words that starts at word `i` holds word `j`."""
    first, extra, word = np.ogrid[:words, :lengths, :words]
    return ((first <= word) & (word <= first + extra)).astype(np.float32)


def at_last_word(values: Shaped[Array, "words *rest"], lengths: int) -> Shaped[Array, "words lengths *rest"]:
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
