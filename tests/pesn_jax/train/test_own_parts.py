"""A composer and a merge from a user's own file."""

import json
import subprocess
import sys

import jax
import numpy as np
import pytest

import pesn_jax
from pesn_jax.fast.schedule import Shape, pack
from pesn_jax.fast.tree_loop import packed_logits
from pesn_jax.nn.padded_trees import cross_entropy, pad_forest
from phrasewise_core.errors import UserError

PARTS = """
import flax.linen as nn
import jax.numpy as jnp

import pesn_jax


@pesn_jax.COMPOSERS.register("deep")
class Deep(pesn_jax.Composer):
    widths: tuple = (3,)

    def setup(self):
        self.word, self.last, self.onward = (nn.Dense(self.size) for _ in range(3))
        self.layers = [nn.Dense(width) for width in self.widths]

    def leaf(self, word):
        return jnp.tanh(self.word(word))

    def __call__(self, left, right):
        state = jnp.concatenate([left, right])
        for layer in self.layers:
            state = jnp.tanh(layer(state))
        return jnp.tanh(self.last(state))

    def carry(self, state, merged):
        return self.onward(merged)


@pesn_jax.MERGES.register("shift")
class Shift(pesn_jax.Merge):
    offset: float = 0.0

    def __call__(self, hidden, prior):
        return hidden + prior.sum() + self.offset


def get_config():
    changes = {"model.composer": "deep", "model.merge": "shift", "options.composer.deep.widths": (5, 2)}
    changes |= {"epochs": 1, "model.size": 4, "words.vectors": "", "words.lexicons": "", "parser": ""}
    changes |= {"dropout.hidden": 0, "dropout.word": 0, "dropout.unknown": 0}
    return pesn_jax.get_config("", changes)
"""
TREE = "(3 (1 not) (1 (2 too) (0 bad)))"


def test_own_parts_train_save_and_load(run, tmp_path):
    (tmp_path / "parts.py").write_text(PARTS)
    flags = [f"--config={tmp_path}/parts.py", f"--workdir={tmp_path}/out"]
    assert "expected a number" in run("pesn", "train", *flags, "--config.options.merge.shift.offset=far").stderr
    assert run("pesn", "train", *flags, "--config.options.merge.shift.offset=-3").returncode == 0
    model = pesn_jax.load(tmp_path / "out")
    network, params = model.network, jax.tree.map(lambda array: array[0], model.params)
    assert params["composer"]["layers_1"]["kernel"].shape == (5, 2)

    onward = params["composer"]["onward"]
    passed = network.upward(params, np.ones(4, "f4"), np.ones(5, "f4"))
    np.testing.assert_allclose(passed, np.full(4, 1 + 5 - 3) @ onward["kernel"] + onward["bias"], rtol=1e-5)

    forest = model.featuriser.encode([pesn_jax.Tree.parse(TREE)])
    batch, padded = jax.tree.map(
        lambda array: array[0], (pack(forest, np.arange(1), np.zeros(1, int), 1, Shape(4, 8, 2)), pad_forest(forest, 5))
    )
    fast = jax.jit(jax.value_and_grad(lambda p: cross_entropy(packed_logits(network, p, batch), batch.labels).sum()))
    plain = jax.jit(jax.value_and_grad(lambda p: pesn_jax.loss(network, p, padded)))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), fast(params), plain(params))

    command = [sys.executable, "-m", "pesn_jax", "predict", f"--import={tmp_path}/parts.py", f"--model={tmp_path}/out"]
    done = subprocess.run([*command, "--input_format=trees", "--format=jsonl", TREE], capture_output=True, check=True)
    assert json.loads(done.stdout)["probabilities"] == pytest.approx(
        model.predict_trees(TREE)[0].probabilities, abs=1e-4
    )

    del pesn_jax.COMPOSERS["deep"]
    with pytest.raises(UserError, match="no composer called deep.*import the file"):
        pesn_jax.load(tmp_path / "out")
