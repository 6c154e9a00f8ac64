"""What a run makes of its config: initial models, corpora, controls and ensembles."""

import dataclasses

import jax
import numpy as np
import pytest

import pesn_jax
from pesn_jax.train.experiment import prepare
from phrasewise_core.errors import UserError


@pytest.mark.parametrize(
    "change",
    [
        {"model.composer": "tensor"},
        {"words.lexicons": "vader,mpqa"},
        {"priors.binned": "treebank"},  # The default, but the model has none.
        {"words.lower_case": False},
        {"priors.min_count": 50},
        {"encoder.name": "owner/bert"},
        {"encoder.frozen_layers": 1},
    ],
)
def test_a_setting_that_the_initial_model_overrules_is_refused(change):
    with pytest.raises(UserError, match=f"config.{next(iter(change))}=.*cannot take effect"):
        prepare(pesn_jax.get_config("", {"init": "pesn-english"} | change))


def test_the_initial_model_s_own_config_is_accepted():
    changes = {"init": "pesn-english", "data.train": "sample", "data.dev": "", "data.test": "", "parser": ""}
    model = prepare(pesn_jax.get_config("english", changes)).model
    assert model.parser is None and model.network.size == 64


def test_a_corpus_loses_the_test_texts(tiny, tmp_path):
    (tmp_path / "test.txt").write_text("(4 (3 zany) (2 romp))\n")
    rows = ["positive\tZany romp", "positive\tfine film", "negative\tdull film"] * 9
    (tmp_path / "corpus.tsv").write_text("\n".join(["label\ttext", *rows]))
    changes = {"data.test": str(tmp_path / "test.txt"), "priors.binned": f"pmi:{tmp_path}/corpus.tsv"}
    (source,) = prepare(pesn_jax.get_config("", tiny | changes)).model.featuriser.prior_sources
    assert {entry.phrase for entry in source.table.entries() if " " in entry.phrase} == {"fine film", "dull film"}


def test_blank_priors_keep_the_merge_and_say_nothing(tiny, tmp_path):
    usual, blank = (prepare(pesn_jax.get_config("", tiny | {"priors.binned": name})) for name in ("treebank", "blank"))
    assert blank.model.network == usual.model.network
    assert usual.forests["train"].priors.any() and not blank.forests["train"].priors.any()
    dataclasses.replace(blank.model, params={"words": np.zeros(1)}).save(tmp_path)
    assert not pesn_jax.load(tmp_path).featuriser.encode(usual.splits["dev"].trees).priors.any()


def test_an_ensemble_averages_distinct_members_also_with_64_bit_jax(tiny, tmp_path):
    with jax.enable_x64():
        pesn_jax.train_and_evaluate(
            pesn_jax.get_config("", tiny | {"members": 2, "model.composer": "tensor", "model.merge": "none"}), tmp_path
        )
        ensemble = pesn_jax.load(tmp_path)
        alone = [jax.tree.map(lambda array: array[n : n + 1], ensemble.params) for n in range(2)]  # noqa: B023
        both, first, second = (
            list(
                dataclasses.replace(ensemble, params=params)
                .predict_trees("(X (X a) (X gem))")[0]
                .probabilities.values()
            )
            for params in (ensemble.params, *alone)
        )
    assert not np.allclose(first, second, atol=1e-3)
    np.testing.assert_allclose(both, np.mean([first, second], axis=0), atol=1e-6)
