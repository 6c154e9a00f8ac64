from pathlib import Path

import pytest

import jsc_jax
from jsc_jax.beam.train.experiment import Experiment, load_splits
from jsc_jax.beam.train.initial_model import settings_of
from jsc_jax.config import complete
from phrasewise_core.pretrain import named_resources
from phrasewise_core.runs.configuration import flatten

# A GRU beside the SVM, with the default beam.
INITIAL = str(Path(__file__).parents[3] / "released" / "saved" / "jsc-1")


@pytest.fixture(scope="module")
def gather():
    splits = load_splits(jsc_jax.get_config())
    return lambda changes: Experiment.gather(complete(jsc_jax.get_config("", changes)), *splits)


def test_a_limit_names_a_class_of_the_data(gather):
    assert gather({"data.limit": "Positive:3"}).splits["train"].labels.count("positive") == 3
    with pytest.raises(ValueError, match=r"no class postive\. Did you mean positive"):
        gather({"data.limit": "postive:3"})
    with pytest.raises(ValueError, match="fewer than two classes"):
        gather({"data.limit": "positive:0,neutral:0"})


REFUSED = {
    "vectors": "pesn-english",
    "lexicons": "vader,vader",
    "features.negation": False,
    "ranker.features": "SF",
    "classifier.kind": "sum",
    "classifier.features": "ngrams",
    "network.kind": "none",
    "network.size": 96,
    "network.pretrain": "imdb",
    "network.pretrain_epochs": 3,
}
HONOURED = {
    "beam": 8,
    "top": 1,
    "features.literal_lexicons": True,
    "features.ngrams": 3,
    "ranker.kind": "fewest_units",
    "network.weight": 0.25,
}


@pytest.mark.parametrize("key", REFUSED)
def test_with_init_a_setting_that_the_weights_rule_out_is_refused(gather, key):
    with pytest.raises(ValueError, match=f"config.{key}=.* cannot take effect with --init"):
        gather({"init": INITIAL, key: REFUSED[key]})


@pytest.mark.parametrize("key", HONOURED)
def test_with_init_any_other_setting_takes_effect_and_changes_nothing_else(gather, key):
    before = settings_of(jsc_jax.load(INITIAL))
    assert before[key] != HONOURED[key]
    assert settings_of(gather({"init": INITIAL, key: HONOURED[key]}).initial) == before | {key: HONOURED[key]}


def test_with_init_a_default_counts_only_if_it_was_asked_for(gather):
    assert [gather({"init": "jsc-english", **more}).initial.pipeline.beam for more in ({}, {"beam": 16})] == [4, 16]


def test_with_init_the_phrase_table_can_be_narrowed(gather):
    wide, narrow = (gather({"init": "jsc-english", **more}).tables for more in ({}, {"phrases.threshold": 100}))
    assert 0 < narrow.usable.sum() < wide.usable.sum()


def test_with_init_no_key_is_unaccounted_for():
    of_training = ("seed", "init", "over_init", "data", "rounds", "phrases.", "ranker.penalty", "ranker.iterations",
                   "ranker.folds", "ranker.max_texts", "classifier.cost", "classifier.balance", "classifier.min_count",
                   "classifier.max_rows", "network.learning_rate", "network.dropout")  # fmt: skip
    beam_keys = ("beam", "top", "vectors", "lexicons", "features.", "ranker.", "classifier.", "network.")
    keys = {key for key in flatten(jsc_jax.get_config()) if key.startswith(beam_keys)}
    assert {key for key in keys if not key.startswith(of_training)} == {*REFUSED, *HONOURED}


def test_init_accepts_the_model_s_own_settings(gather, trained):
    own = {"vectors": "english", "lexicons": "vader", "ranker.features": "embedding,SF", "network.kind": "none"}
    assert gather({"init": str(trained("jsc")), **own}).initial.pipeline.beam == 4


@pytest.mark.parametrize(("feature", "tables"), [("clusters", 1), ("unit_clusters", 1), ("units", 0)])
def test_the_clusters_are_loaded_for_the_features_that_read_them(gather, monkeypatch, feature, tables):
    vader = named_resources.load_lexicon("vader", "tweet")
    monkeypatch.setattr(named_resources, "load_lexicon", lambda *_: vader)
    assert len(gather({"classifier.features": feature}).tables.clusters) == tables
