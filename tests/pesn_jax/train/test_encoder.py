"""A pretrained encoder under the leaves."""

import dataclasses
import shutil

import jax
import numpy as np
import pytest

import pesn_jax
from pesn_jax.nn.padded_trees import pad_forest
from phrasewise_core.encoders.checkpoints import load_checkpoint
from phrasewise_core.encoders.transformer import Transformer
from phrasewise_core.errors import UserError


@pytest.fixture(scope="module")
def runs(small_bert, tmp_path_factory):
    """Two epochs at once, and one epoch that is resumed. The encoder's folder is then gone."""
    folder = tmp_path_factory.mktemp("encoder")
    shutil.copytree(small_bert, folder / "bert")
    (folder / "trees.txt").write_text("(4 (2 a) (4 (3 fine) (2 film)))\n(0 (0 dull) (2 film))\n" * 4)
    changes = {"model.size": 4, "words.vectors": "", "words.lexicons": "", "parser": "", "model.merge": "none"}
    changes |= {"model.composer": "tensor", "dropout.hidden": 0, "dropout.word": 0, "dropout.unknown": 0}
    changes |= {"encoder.name": str(folder / "bert"), "encoder.frozen_layers": 1, "encoder.learning_rate": 0.1}
    changes |= dict.fromkeys(["data.train", "data.dev"], str(folder / "trees.txt"))
    for name, epochs in [("whole", 2), ("resumed", 1), ("resumed", 2)]:
        pesn_jax.train_and_evaluate(pesn_jax.get_config("", changes | {"epochs": epochs}), folder / name)
    shutil.rmtree(folder / "bert")
    return pesn_jax.load(folder / "whole"), pesn_jax.load(folder / "resumed")


def test_the_upper_layers_are_tuned_and_a_run_resumes(runs, small_bert):
    (whole, resumed), checkpoint = runs, load_checkpoint(str(small_bert))
    jax.tree.map(np.testing.assert_array_equal, whole.params, resumed.params)
    same = jax.tree.map(lambda a, b: np.array_equal(a[0], b), whole.params["encoder"], checkpoint.params)
    assert [name for name, part in same.items() if not jax.tree.all(part)] == ["layer_1"]
    assert [(credit.name, credit.hash) for credit in whole.resources] == [("bert", checkpoint.revision)]


def test_sentences_that_share_a_row_equal_each_read_alone(runs):
    model = runs[0]
    long = "(X (X superb) (X (X superb) (X (X superb) (X (X superb) (X (X superb) (X (X a) (X gem)))))))"
    trees = [pesn_jax.Tree.parse(each) for each in ["(X (X a) (X film))", long, "(X (X not) (X (X so) (X bad)))"]]
    params = jax.tree.map(lambda array: array[0], model.params)
    plain = dataclasses.replace(model.network, transformer=None, feature_size=8)

    @jax.jit
    def read(pieces):
        return Transformer(model.network.transformer).apply({"params": params["encoder"]}, pieces, method="read_words")

    own = model.pad_trees(trees)
    for number, (tree, found) in enumerate(zip(trees, model.predict_trees(trees), strict=True)):
        forest = model.featuriser.encode([tree])
        leaves, features = np.flatnonzero(forest.lengths == 1), np.zeros((13, 8), np.float32)
        for window in np.split(leaves, [5]):  # Five words of six letters fill the 32 positions.
            pieces = np.full((1, 32, 6), -1)
            pieces[0, : len(window)] = forest.word_pieces[forest.words[window]]
            features[window] = read(pieces)[0, : len(window)]
        padded = jax.tree.map(lambda array: array[0], pad_forest(forest, 13))._replace(features=features)
        expected = jax.nn.softmax(jax.jit(pesn_jax.apply)(plain, params, padded))[: len(tree.labels)]
        shares = [list(phrase.probabilities.values()) for phrase in found.phrases]
        np.testing.assert_allclose(shares, expected, atol=1e-5)
        np.testing.assert_allclose(own.features[number, leaves], features[leaves], atol=1e-5)


def test_settings_without_an_encoder_are_refused(tmp_path):
    with pytest.raises(UserError, match="no encoder.name"):
        pesn_jax.train_and_evaluate(pesn_jax.get_config("", {"encoder.frozen_layers": 2}), tmp_path)
