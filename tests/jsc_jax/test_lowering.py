"""Every compiled step of the beam's path lowers for a GPU and a TPU, without a call back to the host."""

import functools

import jax
import numpy as np
import pytest
from jax import export

from jsc_jax.beam.classify import neural_classifier, svm
from jsc_jax.beam.classify.architectures import ARCHITECTURES, PaddedUnits
from jsc_jax.beam.classify.svm_arrays import FeatureMatrix
from jsc_jax.beam.segment.ranker import PaddedCandidates, fit_ranker
from jsc_jax.beam.train import network_training
from phrasewise_core.nn import devices
from phrasewise_core.pretrain import sswe


def of(dtype, *shape):
    return jax.ShapeDtypeStruct(shape, np.dtype(dtype))


def lower(function, *arguments):
    """`export` raises on a host callback, and on an operation that a platform has no rule for."""
    lowered = export.export(jax.jit(function), platforms=["cuda", "tpu"])(*arguments)
    assert lowered.platforms == ("cuda", "tpu") and "callback" not in lowered.mlir_module()


def test_the_ranker_and_the_svm():
    candidates = PaddedCandidates(of("f2", 8, 4, 6), of(bool, 8, 4))
    lower(fit_ranker, of("f4", 6), candidates, of(bool, 8, 4), 0.003, 50)
    matrix = FeatureMatrix(of("f2", 2, 128, 3, 6), of("i4", 2, 256, 8), of("i4", 2, 256))
    rows, weights, mesh = of("f4", 2, 128, 3), of("f4", 40), devices.data_mesh(False)
    lower(functools.partial(svm.solve, mesh), matrix, rows, rows, svm.Problem(weights, weights, weights, of("f4")))
    lower(functools.partial(svm.column_sums, mesh), matrix, rows, weights)


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_a_network_s_training_and_prediction(kind):
    module, units = ARCHITECTURES[kind](4, 10, 3), PaddedUnits(of("f4", 16, 8, 6), of("i4", 16, 8, 5), of(bool, 16, 8))
    params = jax.eval_shape(module.init, jax.random.key(0), units)["params"]
    state = network_training.NetworkState(
        params, params, jax.eval_shape(network_training._OPTIMISER.init, params), of("i4")
    )
    step = functools.partial(network_training.adam_step, module, 0.3)
    lower(step, state, units, of("i4", 8), of("f4", 8), of("f4"), of("u4"))
    lower(functools.partial(neural_classifier._logits, module), params, units)


def test_sentiment_specific_vectors():
    layers = {"hidden": of("f4", 12, 5), "bias": of("f4", 5), "output": of("f4", 5, 2)}
    lower(sswe._step, (layers | {"table": of("f4", 9, 4)}, layers | {"table": of("f4", 9)}), of("i4", 8, 5))
