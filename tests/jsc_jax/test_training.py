import json

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import jsc_jax
import pesn_jax
from jsc_jax.classify import svm
from jsc_jax.model import classify
from jsc_jax.segment import ranker
from phrasewise_core.data import datasets
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.resources.lexicon import read_lexicon

QUICK = {"rounds": 1, "beam": 2, "top": 2, "classifier.cost": 0.1}


@pytest.fixture
def toy(tmp_path):
    """`bad` is negative and `good` positive, and `not` turns each round, so no bag of words can be right."""
    random, fillers = np.random.default_rng(0), ["the", "film", "was", "so", "here"]
    cores = {"not bad": "positive", "bad": "negative", "good": "positive", "not good": "negative"}
    rows = [
        f"{label}\t{' '.join(random.choice(fillers, 3))} {core} n{n}\n"
        for n in range(60)
        for core, label in cores.items()
    ]
    (tmp_path / "toy.tsv").write_text("".join(rows))
    units = [*fillers, "not", "bad", "good", "not_bad", "not_good", "the_film", "was_so"]
    (tmp_path / "toy.vec").write_text("".join(f"{u} {' '.join(map(str, random.normal(size=8)))}\n" for u in units))
    files = {"data.train": str(tmp_path / "toy.tsv"), "vectors": str(tmp_path / "toy.vec")}
    return files | {"lexicons": "", "features.negation": False, "classifier.features": "units", "classifier.cost": 1.0}


@pytest.mark.parametrize("folds", [0, 3])
def test_joint_training_learns_to_keep_not_bad_whole(toy, tmp_path, folds):
    for seed in range(2):
        config = jsc_jax.get_config("", toy | {"top": 1, "ranker.folds": folds, "seed": seed})
        assert jsc_jax.train_and_evaluate(config, tmp_path / str(seed))["dev"]["accuracy"] == 1
        kept, plain = jsc_jax.load(tmp_path / str(seed)).predict(["the film was not bad", "the film was bad"])
        assert (kept.label, plain.label) == ("positive", "negative")
        assert (kept.phrases[-1].text, kept.phrases[-1].label) == ("not bad", "positive")


def test_word_by_word_cannot_learn_that(toy, tmp_path):
    assert (
        jsc_jax.train_and_evaluate(jsc_jax.get_config("", toy | {"beam": 1}), tmp_path / "run")["dev"]["accuracy"] < 0.8
    )


def test_compilations_do_not_grow_with_the_data(toy, tmp_path):
    counts = []
    for copies in (1, 10):
        (tmp_path / "more.tsv").write_text((tmp_path / "toy.tsv").read_text() * copies)
        for function in (svm.solve, ranker.fit_ranker):
            function.clear_cache()
        config = jsc_jax.get_config("", toy | {"data.train": str(tmp_path / "more.tsv")})
        jsc_jax.train_and_evaluate(config, tmp_path / f"run{copies}")
        counts.append(svm.solve._cache_size())
        assert ranker.fit_ranker._cache_size() <= 4
    assert counts == [2, 2]


@pytest.mark.parametrize(
    ("changes", "floor"),
    [
        ({"classifier.kind": "nbsvm", "classifier.features": "ngrams", "beam": 1, "classifier.cost": 1.0}, 0.8),
        ({"classifier.kind": "sum", "classifier.features": "vader", "beam": 1}, 0.6),
        ({"ranker.kind": "most_phrases", "top": 1, "classifier.cost": 0.0}, 0.85),
        ({"classifier.kind": "none", "network.kind": "autoencoder", "beam": 1, "rounds": 20}, 0.75),
        (
            {
                "classifier.kind": "none",
                "network.kind": "gru",
                "network.pretrain": str(datasets.SAMPLE / "texts.tsv"),
                "rounds": 12,
            },
            0.85,
        ),
    ],
    ids=["nbsvm", "vader", "pipeline2", "autoencoder", "gru"],
)
def test_each_kind_of_classifier_learns_the_sample(tmp_path, changes, floor):
    config = jsc_jax.get_config(
        "", QUICK | {"data.classes": 2, "network.size": 16, "network.learning_rate": 0.01} | changes
    )
    results = jsc_jax.train_and_evaluate(config, tmp_path)
    assert results["dev"]["macro_f1"] > floor
    assert results["dev"]["macro_f1"] == results["selection_score"]
    assert jsc_jax.load(tmp_path).predict("the film is wonderful")[0].label == "positive"


def test_a_phrase_s_score_is_the_margin_lost_without_it(trained):
    pipeline = jsc_jax.load(trained("jsc")).pipeline
    margins = pipeline.decide(pipeline.prepare(["soup ; superb", "soup ;"])).margins @ [-0.5, 0, 0.5]
    (found,) = jsc_jax.load(trained("jsc")).predict("soup ; superb")
    assert found.phrases[-1].score == pytest.approx(margins[0] - margins[1], abs=1e-3)


def test_the_quick_path_equals_the_full_one():
    model, texts = jsc_jax.load(), ["that is not bad", "", "not a must try 😡"]
    expected = [list(found.probabilities.values()) for found in model.predict(texts)]
    np.testing.assert_allclose(next(classify(model, texts)), expected)


def test_jsc_s_lexicon_is_a_prior_for_pesn(run, trained, tmp_path):
    assert run("jsc", "lexicon", f"--model={trained('jsc')}", f"--output={tmp_path}/jsc.tsv").returncode == 0
    scores = {entry.phrase: entry.score for entry in read_lexicon(tmp_path / "jsc.tsv")}
    assert scores["very good"] > 0 > scores["a waste of time"]
    config = pesn_jax.get_config("", {"epochs": 1, "model.size": 8, "priors.binned": str(tmp_path / "jsc.tsv")})
    pesn_jax.train_and_evaluate(config, tmp_path / "run")
    assert pesn_jax.load(tmp_path / "run").predict_trees("(X (X very) (X good))")[0].phrases[0].prior == pytest.approx(
        scores["very good"]
    )
    assert str(tmp_path) not in json.dumps(json.loads((tmp_path / "run/model/model.json").read_text()))


def test_the_estimator_in_scikit_learn():
    sample = datasets.load_examples("sample", TableOptions()).within(["negative", "positive"])
    texts, labels = sample.texts, sample.numbers(["negative", "positive"])
    estimator = jsc_jax.JSCClassifier(rounds=1, beam=2, top=1, cost=0.1)
    pipeline = make_pipeline(FunctionTransformer(lambda texts: [text.lower() for text in texts]), estimator)
    assert cross_val_score(pipeline, texts, labels, cv=2).min() > 0.8
    search = GridSearchCV(estimator, {"cost": [1e-7, 0.1]}, cv=2, scoring="accuracy").fit(texts, labels)
    assert search.best_params_ == {"cost": 0.1}
    assert search.predict(["the film is awful", "the film is superb"]).tolist() == [0, 1]
