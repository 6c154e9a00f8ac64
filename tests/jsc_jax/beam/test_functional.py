import jax
import numpy as np
import optax
import pytest

import jsc_jax

TEXTS = ["That is NOT bad", "", "a waste of time 😡", "good , " * 40 + "unheard"]
apply_to_batch = jax.jit(jax.vmap(jsc_jax.apply, (None, None, 0)), static_argnums=0)


@pytest.fixture(scope="module")
def model():
    return jsc_jax.load("jsc-english")


def test_a_bundled_model_s_parameters_give_its_own_scores_margins_and_units(model):
    padded, batch = jsc_jax.pad_candidates(TEXTS, model), model.pipeline.prepare(TEXTS)
    margins = apply_to_batch(model.network, model.params, padded)
    expected = model.pipeline.margins(batch.for_classifier, batch.candidates)
    np.testing.assert_allclose(margins[padded.real], expected, atol=2e-3)
    assert not margins[~padded.real].any()
    assert [len(own) for own in padded.units] == padded.real.sum(axis=1).tolist()
    assert padded.units[0][-1] == ["That", "is", "NOT", "bad"]
    scores = jax.vmap(jsc_jax.score, (None, 0))(model.params["ranker"], padded)
    for voter in model.predict(TEXTS[0])[0].candidates:
        place = padded.units[0].index(voter.units)
        assert (voter.score, voter.vote) == (
            pytest.approx(float(scores[0, place]), abs=1e-3),
            model.labels[margins[0, place].argmax()],
        )


@pytest.mark.parametrize("optimiser", [optax.adam(0.05), optax.lbfgs()], ids=["adam", "lbfgs"])
def test_any_optimiser_teaches_the_classifier_and_the_result_is_a_model(trained, optimiser):
    model, texts = jsc_jax.load(trained("jsc")), ["a superb film", "an awful film"]
    assert [each.label for each in model.predict(texts)] == ["positive", "negative"]
    padded, params = jsc_jax.pad_candidates(texts, model), model.params
    step, state = jax.jit(jsc_jax.train_step, static_argnums=(0, 1)), optimiser.init(params)
    for _ in range(20):
        params, state, _ = step(model.network, optimiser, params, state, padded, np.array([0, 2]))
    assert [each.label for each in model.with_params(params).predict(texts)] == ["negative", "positive"]


def test_the_loss_reaches_the_network_and_only_the_chosen_candidates(model):
    one = jax.tree.map(lambda array: array[0], jsc_jax.pad_candidates(TEXTS[0], model))
    gradient = jax.jit(jax.grad(lambda params, chosen: jsc_jax.loss(model.network, params, one, 0, chosen)))
    assert gradient(model.params, one.real)["network"]["head"]["bias"][0] < 0
    assert not any(leaf.any() for leaf in jax.tree.leaves(gradient(model.params, ~one.real)))
