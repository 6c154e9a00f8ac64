"""The lattice's sum, marginals and best cut, against a list of every cut."""

import jax
import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from jsc_jax.exact import lattice

WORDS, LENGTHS = 8, 3


def cuts(length, start=0):
    if start == length:
        yield []
    for size in range(1, min(LENGTHS, length - start) + 1):
        yield from ([(start, size - 1), *rest] for rest in cuts(length, start + size))


@jax.jit
@jax.vmap
def solve(scores, length):
    laws = lattice.log_partition, lattice.marginals, lattice.best_segmentation
    return [law(scores, length) for law in laws]


@pytest.mark.parametrize("forbidding", [False, True])
def test_sum_marginals_and_best_cut_equal_enumeration(forbidding):
    random = np.random.default_rng(0)
    scores = random.normal(0, 2, (WORDS + 1, WORDS, LENGTHS)).astype("f4")
    scores[..., 1:][(random.random(scores[..., 1:].shape) < 0.5) & forbidding] = lattice.FORBIDDEN
    for length, (total, marginals, best) in enumerate(zip(*solve(scores, np.arange(WORDS + 1)), strict=True)):
        masks = np.zeros((len(list(cuts(length))), WORDS, LENGTHS))
        for mask, cut in zip(masks, cuts(length), strict=True):
            for unit in cut:
                mask[unit] = 1
        sums = (masks * scores[length]).sum(axis=(1, 2))
        assert float(total) == pytest.approx(logsumexp(sums), abs=1e-4)
        np.testing.assert_allclose(marginals, np.tensordot(softmax(sums), masks, 1), atol=1e-5)
        np.testing.assert_array_equal(best, masks[sums.argmax()])


def test_padding_changes_nothing():
    scores = np.random.default_rng(1).normal(size=(1, 5, LENGTHS)).astype("f4")
    padded = np.concatenate([scores, np.full((1, 3, LENGTHS), 50, "f4")], axis=1)
    (total, marginals, best), (wide_total, wide_marginals, wide_best) = (
        solve(each, np.array([5])) for each in (scores, padded)
    )
    assert float(wide_total[0]) == pytest.approx(float(total[0]))
    np.testing.assert_allclose(wide_marginals, np.pad(marginals, [(0, 0), (0, 3), (0, 0)]), atol=1e-6)
    np.testing.assert_array_equal(wide_best, np.pad(best, [(0, 0), (0, 3), (0, 0)]))


def test_texts_that_share_a_column_are_cut_as_if_alone():
    scores = np.random.default_rng(2).normal(0, 2, (WORDS, LENGTHS)).astype("f4")
    real = np.array([1, 1, 1, 0, 1, 1, 1, 1], bool)
    total, marginals = jax.value_and_grad(lattice.summed_cuts)(scores, real)
    alone = solve(scores.reshape(2, 4, LENGTHS), np.array([3, 4]))
    assert float(total) == pytest.approx(float(alone[0].sum()))
    np.testing.assert_allclose(marginals, alone[1].reshape(WORDS, LENGTHS), atol=1e-6)
    np.testing.assert_array_equal(lattice.best_cuts(scores, real), alone[2].reshape(WORDS, LENGTHS))


def test_sums_between_words_and_units():
    words, units = np.array([1.0, 10, 100], "f4"), np.array([[1.0, 2], [4, 8], [16, 0]], "f4")
    assert lattice.over_units(jax.lax.add, words, 2).tolist() == [[1, 11], [10, 110], [100, 100]]
    assert lattice.summed_over_words(units).tolist() == [1 + 2, 2 + 4 + 8, 8 + 16]
