import jax
import numpy as np
import optax
import pytest
from scipy import optimize
from sklearn.svm import LinearSVC

import jsc_jax
from jsc_jax import PaddedCandidates
from jsc_jax.beam.classify import svm_fitting
from jsc_jax.beam.classify.pipeline import linear_margins
from jsc_jax.beam.classify.voting import Ballot, calibrate
from jsc_jax.beam.segment import ranker
from jsc_jax.beam.train.experiment import Experiment, load_splits
from phrasewise_core.nn import devices

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(30, 5, 4)).astype("f4")
REAL = np.arange(5) < RANDOM.integers(0, 6, (30, 1))
HIT = RANDOM.random((30, 5)) < 0.4


def equation_3(weights):
    odds = np.exp(FEATURES.astype("f8") @ weights) * REAL
    scored = (odds * HIT).any(axis=1)
    return -np.log((odds * HIT).sum(axis=1)[scored] / odds.sum(axis=1)[scored]).sum() + 0.003 * weights @ weights


def test_the_ranker_s_loss_and_optimum_are_those_of_equation_3():
    candidates, weights, optimiser = PaddedCandidates(FEATURES, REAL), np.full(4, 0.3, "f4"), optax.lbfgs()
    step, state = jax.jit(jsc_jax.ranker_step, static_argnums=0), optimiser.init(weights)
    assert step(optimiser, weights, state, candidates, HIT)[2] == pytest.approx(equation_3(weights), rel=1e-5)
    best = optimize.minimize(equation_3, weights.astype(float)).fun
    assert ranker.fit_ranker(weights, candidates, HIT, 0.003, 50)[1] == pytest.approx(best, rel=1e-5)
    for _ in range(15):
        weights, state, loss = step(optimiser, weights, state, candidates, HIT)
    assert loss == pytest.approx(best, rel=1e-4)


def test_no_hit_costs_nothing_and_large_scores_stay_finite():
    scores, real = np.array([1e4, -1e4, 0], "f4"), np.array([True, True, False])
    value, gradient = jax.value_and_grad(jsc_jax.marginal_loss)(scores, ~real, real)
    assert (value, np.abs(gradient).max()) == (0, 0)
    assert jsc_jax.marginal_loss(scores, np.array([False, True, False]), real) == 2e4


@pytest.mark.parametrize("cost", [0.01, 1.0])
def test_the_svm_reaches_liblinear_s_optimum(cost):
    config = jsc_jax.get_config("", {"data.classes": 2, "beam": 4})
    trainer = Experiment.gather(config, *load_splits(config)).prepare()
    (batch,), zeros = trainer.train, trainer.model.pipeline.weights
    gold = trainer.splits["train"].numbers(trainer.model.labels)
    rows = svm_fitting.TrainingRows.of([batch], [batch.grid], gold, len(zeros), devices.data_mesh(False))
    weights = rows.fit("svm", np.full(len(gold), cost), zeros, zeros)

    matrix = batch.for_classifier.times(np.eye(len(zeros), dtype="f4"), batch.candidates)
    signs, shares = 2 * gold[batch.candidates.texts] - 1, rows.shares[batch.grid >= 0]
    reference = LinearSVC(C=cost, dual=False, fit_intercept=False, tol=1e-8, max_iter=10_000).fit(matrix, signs, shares)

    def objective(w):
        return w @ w / 2 + cost * shares @ np.maximum(0, 1 - signs * (matrix @ w)) ** 2

    assert objective(weights[:, 1]) == pytest.approx(objective(reference.coef_[0]), rel=2e-3)
    found = linear_margins(batch.for_classifier, weights, batch.candidates)[:, 1]
    np.testing.assert_allclose(found, reference.decision_function(matrix), atol=0.05)


def test_the_vote_rules_and_probabilities_never_contradict_it():
    margins = np.array([0.1, 0.1, -9, 0.2, -0.5])[:, None] * [-1, 1]
    ballot = Ballot.of(margins, np.array([3, 2]))
    assert ballot.winners.tolist() == ballot.probabilities((0.1, 2.0)).argmax(axis=1).tolist() == [1, 0]


def test_calibration_recovers_the_true_slope():
    margins = RANDOM.normal(size=4000)
    gold = (RANDOM.random(4000) < 1 / (1 + np.exp(-3 * margins))).astype(int)
    (vote, slope), _ = calibrate(Ballot.of(margins[:, None] * [-1, 1], np.ones(4000, int)), gold)
    assert (vote, slope) == (pytest.approx(0, abs=0.2), pytest.approx(1.5, abs=0.2))
