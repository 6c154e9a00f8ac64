"""The training step: its shortcuts against the plain update, and its program for accelerators."""

import dataclasses

import jax
import numpy as np
import pytest

import pesn_jax
from pesn_jax.fast import inference
from pesn_jax.train import step
from pesn_jax.train.experiment import prepare


def start(changes):
    config = pesn_jax.get_config("", changes)
    experiment = prepare(config)
    trainer, params = step.Trainer.of(experiment.model.network, [config]), random_params(experiment)
    return experiment, trainer, *trainer.start(config, params)


def random_params(experiment):
    """One member's parameters, without compiling the initialisers."""
    random, shapes = (
        np.random.default_rng(0),
        jax.eval_shape(pesn_jax.init, experiment.model.network, jax.random.key(0)),
    )
    return (
        jax.tree.map(lambda like: random.normal(0, 0.3, (1, *like.shape)).astype("f4"), shapes)
        | experiment.model.params
    )


def test_rows_that_catch_up_equal_rows_updated_at_every_step(tiny, tmp_path, monkeypatch):
    (tmp_path / "trees.txt").write_text("".join(f"({n % 5} (1 a{n}) (3 b{n % 70}))\n" for n in range(400)))
    changes = {"data.train": str(tmp_path / "trees.txt"), "batch_size": 1, "penalty.words": 0.1, "model.merge": "none"}
    changes |= {"model.composer": "tensor", "dropout.hidden": 0, "dropout.word": 0, "dropout.unknown": 0}
    experiment, trainer, state, settings = start(tiny | changes)
    forest = experiment.forests["train"]
    assert next(trainer.chunks(forest, [0], 1)).rows is not None
    lazy = trainer.epoch(state, settings, forest, 1)
    monkeypatch.setattr(step.Trainer, "_room_for_rows", lambda *_: 0)
    plain = trainer.epoch(state, settings, forest, 1)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-5), lazy, plain)


@pytest.mark.parametrize("composer", ["tensor", "lstm"])
def test_training_and_prediction_lower_for_gpus_and_tpus(tiny, small_bert, composer):
    """Exporting refuses an operation that a platform lacks, and any callback to the host."""
    encoder = {"encoder.name": str(small_bert), "encoder.bfloat16": True} if composer == "lstm" else {}
    experiment, trainer, state, settings = start(tiny | encoder | {"model.composer": composer, "members": 2})
    trainer = dataclasses.replace(trainer, for_accelerator=True, vectorise=True, slots=64)
    chunk = next(trainer.chunks(experiment.forests["train"], [0, 1], 1))
    batch = jax.tree.map(lambda array: array[0, 0, 0], chunk.batches)
    for function, arguments in [
        (jax.jit(step._train_chunk, static_argnums=0), (trainer, state, settings, chunk.batches, chunk.trees)),
        (inference._logits, (trainer.network, random_params(experiment), batch)),
    ]:
        assert jax.export.export(function, platforms=["cuda", "tpu"])(*arguments).platforms == ("cuda", "tpu")
