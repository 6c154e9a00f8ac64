"""The public pure functions, on a trained model's own parameters."""

import jax
import numpy as np
import optax
import pytest
from scipy.special import softmax

import jsc_jax
from jsc_jax import exact
from jsc_jax.exact.targets import Pointers
from jsc_jax.exact.train.step import target_logits


@pytest.fixture(scope="module")
def model(taught):
    return jsc_jax.load(taught)


def test_apply_gives_the_probabilities_that_predict_does(model):
    texts = ["the soup is not bad", "the room is poor. the film is good today. " * 9, "good"]
    logits = jax.jit(exact.apply, static_argnums=0)(model.network, model.params, exact.pad_texts(model, texts).words)[0]
    np.testing.assert_allclose(softmax(logits[:3], axis=1), np.concatenate(list(model.classify(texts))), atol=1e-4)


@pytest.mark.parametrize("optimiser", [optax.adam(0.05), optax.lbfgs()], ids=["adam", "lbfgs"])
def test_a_step_takes_any_optimiser(model, optimiser):
    batch = exact.pad_texts(model, ["the soup is poor", "the room is fine"], ["positive", "negative"])
    params, state, losses = model.params, optimiser.init(model.params), []
    for _ in range(12):
        params, state, value = exact.train_step(model.network, optimiser, params, state, batch)
        losses.append(float(value))
    assert losses[-1] < losses[0] / 2


def test_prediction_picks_the_target_that_training_rates_highest(model):
    texts = ["the film is not good today", "today the soup is fine"]
    analysis = model.analyse(texts)
    (first, sizes), targets = analysis.key_phrases(), model.targets(analysis)
    asking = np.zeros(len(analysis.owners), int)
    asking[first] = sizes
    rows = exact.apply(model.network, model.params, (words := exact.pad_texts(model, texts).words)).scores.pointers
    pointers = Pointers.split(np.asarray(rows).swapaxes(0, 1)[words.real.T][None])
    logits = np.asarray(target_logits(pointers, model.params["by_distance"], asking[None]))[0, first]
    own = analysis.owners[first][:, None] == analysis.owners[None]
    assert targets.first.tolist() == np.where(own, logits, -np.inf).argmax(axis=1).tolist() == [1, 8]
