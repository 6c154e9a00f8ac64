"""Sums and maxima over every way to cut a text into units: JSC's eq. 3 with no beam.

A cut's score is the sum of its units' scores, so both take time in proportion to the text's length. `scores[i, k]`
rates the unit of `k + 1` words that starts at word `i`. All functions compose with `jit`, `vmap` and `grad`. They
also take several texts along trailing axes, which is the layout that a CPU's vector units work through fastest.
"""

import functools
import itertools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, Shaped

# The score of a unit that may not be used. It is finite so that derivatives stay finite.
FORBIDDEN = -1e4

UnitScores = Float[Array, "words lengths *texts"]


def further(values: Shaped[Array, "*shape"], places: Sequence[int], axis: int = 0) -> list[Shaped[Array, "*shape"]]:
    """For each of `places`, the value of the word that stands so far after each word. Past either end it is 0."""
    before, after, words = max(0, -min(places)), max(0, *places), values.shape[axis]
    padding = [(before, after, 0) if each == axis else (0, 0, 0) for each in range(values.ndim)]
    padded = lax.pad(values, np.zeros((), values.dtype), padding)
    return [lax.slice_in_dim(padded, before + place, before + place + words, axis=axis) for place in places]


def over_units(
    combine: Callable[[Array, Array], Array], values: Shaped[Array, "words *rest"], lengths: int
) -> Shaped[Array, "words lengths *rest"]:
    """For each unit, its words' values combined, as by `lax.add`."""
    units = list(itertools.accumulate(further(values[:, None], range(lengths)), combine))
    return lax.concatenate(units, 1)


def summed_over_words(values: Float[Array, "words lengths *rest"]) -> Float[Array, "words *rest"]:
    """For each word, the sum of the values of the units that hold it."""
    words, lengths = values.shape[:2]
    padded = lax.pad(values, np.zeros((), values.dtype), [(lengths - 1, 0, 0)] + [(0, 0, 0)] * (values.ndim - 1))
    reaching = itertools.accumulate(reversed(lax.split(padded, [1] * lengths, 1)), lax.add)  # The longest come first.
    return functools.reduce(lax.add, (lax.slice_in_dim(each, n, n + words) for n, each in enumerate(reaching)))[:, 0]


def _real(scores: UnitScores, length: Int[Array, "*texts"]) -> Bool[Array, "words *texts"]:
    return jnp.indices(scores[:, 0].shape, sparse=True)[0] < jnp.asarray(length)[None]


def _within(scores: UnitScores, real: Bool[Array, "words *texts"]) -> UnitScores:
    """Forbids the units that hold any padding."""
    return jnp.where(over_units(lax.bitwise_and, real, scores.shape[1]), scores, FORBIDDEN)


def _moved_on(onward: Float[Array, "lengths *texts"], total: Float[Array, "1 *texts"], real: Array) -> Array:
    """`onward[k]` rates what is left after a unit of `k + 1` words. This gives it for the word before."""
    return jnp.where(real, jnp.concatenate([total, onward[:-1]]), 0)


def summed_cuts(scores: UnitScores, real: Bool[Array, "words *texts"]) -> Float[Array, "*texts"]:
    """`log_partition` for columns that may hold several texts, with padding between them. It is the sum of theirs."""

    def step(onward: Float[Array, "lengths *texts"], here: tuple[Array, Array]) -> tuple[Array, Array]:
        ways = here[0] + onward
        peak = lax.stop_gradient(ways.max(axis=0, keepdims=True))
        total = peak + jnp.log(jnp.exp(ways - peak).sum(axis=0, keepdims=True))
        return _moved_on(onward, total, here[1]), total[0]

    _, totals = lax.scan(step, jnp.zeros_like(scores[0]), (_within(scores, real), real[:, None]), reverse=True)
    return jnp.where(real & ~further(real, [-1])[0], totals, 0).sum(axis=0)


def best_cuts(scores: UnitScores, real: Bool[Array, "words *texts"]) -> Bool[Array, "words lengths *texts"]:
    """`best_segmentation` for columns that may hold several texts, with padding between them."""

    def rate(onward: Float[Array, "lengths *texts"], here: tuple[Array, Array]) -> tuple[Array, Array]:
        ways = here[0] + onward
        return _moved_on(onward, ways.max(axis=0, keepdims=True), here[1]), ways

    def walk(to_skip: Int[Array, "*texts"], extra: Int[Array, "*texts"]) -> tuple[Array, Bool[Array, "*texts"]]:
        return jnp.where(to_skip == 0, extra, to_skip - 1), to_skip == 0

    _, ways = lax.scan(rate, jnp.zeros_like(scores[0]), (_within(scores, real), real[:, None]), reverse=True)
    extras = best_of(ways)[1] * real
    _, begins = lax.scan(walk, jnp.zeros_like(extras[0]), extras)
    return (begins & real)[:, None] & (jnp.indices(scores.shape, sparse=True)[1] == extras[:, None])


def log_partition(scores: UnitScores, length: Int[Array, "*texts"]) -> Float[Array, "*texts"]:
    """The logarithm of the sum of `exp(score)` over all cuts of a text.

    Args:
      scores: `scores[i, k]` rates the unit of `k + 1` words that starts at word `i`.
      length: The number of real words. The rest is padding.
    """
    return summed_cuts(scores, _real(scores, length))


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
    return best_cuts(scores, _real(scores, length))


def best_of(
    scores: Float[Array, "words lengths *rest"],
) -> tuple[Float[Array, "words *rest"], Int[Array, "words *rest"]]:
    """`max` and `argmax` over the lengths, one length at a time, which XLA vectorises on a CPU."""
    best, *others = jnp.unstack(scores, axis=1)
    extra = lax.full_like(best, 0, jnp.int32)
    for place, other in enumerate(others, 1):
        best, extra = lax.max(best, other), lax.select(lax.gt(other, best), lax.full_like(extra, place), extra)
    return best, extra
