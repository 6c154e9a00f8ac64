"""The training step: its shortcuts against the plain update, and its program for accelerators."""

import dataclasses

import jax
import numpy as np
import pytest

import pesn_jax
from pesn_jax.fast import inference
from pesn_jax.train import step
from pesn_jax.train.experiment import prepare
from pesn_jax.train.run import make_settings, make_trainer, stack


def start(changes):
    config = pesn_jax.get_config("", changes)
    experiment = prepare(config)
    trainer, settings = make_trainer(experiment.model.network, [config]), make_settings(config)
    return experiment, trainer, settings


def random_params(experiment):
    """Like `first_params`, without compiling the initialisers."""
    random, shapes = (
        np.random.default_rng(0),
        jax.eval_shape(pesn_jax.init, experiment.model.network, jax.random.key(0)),
    )
    pretrained = jax.tree.map(lambda array: array[0], experiment.model.params)
    return jax.tree.map(lambda like: random.normal(0, 0.3, like.shape).astype("f4"), shapes) | pretrained


def test_rows_that_catch_up_equal_rows_updated_at_every_step(tiny, tmp_path, monkeypatch):
    (tmp_path / "trees.txt").write_text("".join(f"({n % 5} (1 a{n}) (3 b{n % 70}))\n" for n in range(400)))
    changes = {"data.train": str(tmp_path / "trees.txt"), "batch_size": 1, "penalty.words": 0.1, "model.merge": "none"}
    changes |= {"model.composer": "tensor", "dropout.hidden": 0, "dropout.word": 0, "dropout.unknown": 0}
    experiment, trainer, settings = start(tiny | changes)
    forest, state = experiment.forests["train"], stack([trainer.start(random_params(experiment))])
    assert next(trainer.chunks(forest, [0], 1)).rows is not None
    lazy = trainer.epoch(state, settings, forest, 1)
    monkeypatch.setattr(step.Trainer, "_room_for_rows", lambda *_: 0)
    plain = trainer.epoch(state, settings, forest, 1)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=1e-3, atol=1e-5), lazy, plain)


@pytest.mark.parametrize("composer", ["tensor", "lstm"])
def test_training_and_prediction_lower_for_gpus_and_tpus(tiny, small_bert, composer):
    """Exporting refuses an operation that a platform lacks, and any callback to the host."""
    encoder = {"encoder.name": str(small_bert), "encoder.bfloat16": True} if composer == "lstm" else {}
    experiment, trainer, settings = start(tiny | encoder | {"model.composer": composer, "members": 2})
    trainer = dataclasses.replace(trainer, for_accelerator=True, vectorise=True, slots=64)
    members = [random_params(experiment)] * 2
    trained, frozen = zip(*map(trainer.split, members), strict=True)
    state, settings = stack([trainer.start(each) for each in trained]), settings._replace(frozen=stack(frozen))
    chunk = next(trainer.chunks(experiment.forests["train"], [0, 1], 1))
    batch = jax.tree.map(lambda array: array[0, 0, 0], chunk.batches)
    for function, arguments in [
        (step._train_chunk, (trainer, state, settings, chunk)),
        (inference._logits, (trainer.network, stack(members), batch)),
    ]:
        assert jax.export.export(function, platforms=["cuda", "tpu"])(*arguments).platforms == ("cuda", "tpu")
