import json

import jax
import numpy as np
import pytest
from scipy.special import softmax

import jsc_jax
import pesn_jax
from jsc_jax.beam.classify import svm
from jsc_jax.beam.features.pooling import dense_rows
from jsc_jax.beam.segment import ranker
from jsc_jax.beam.train import experiment, rounds
from phrasewise_core.data import datasets
from phrasewise_core.pretrain import named_resources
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
        config = jsc_jax.get_config("", toy | {"data.train": str(tmp_path / "more.tsv"), "ranker.iterations": 3})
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
def test_each_kind_of_classifier_learns_the_sample(request, tmp_path, changes, floor):
    if changes.get("network.kind") == "autoencoder":
        request.getfixturevalue("optimised")
    config = jsc_jax.get_config(
        "", QUICK | {"data.classes": 2, "network.size": 16, "network.learning_rate": 0.01} | changes
    )
    results = jsc_jax.train_and_evaluate(config, tmp_path)
    assert results["dev"]["macro_f1"] > floor
    assert results["dev"]["macro_f1"] == results["selection_score"]
    dev = experiment.load_splits(config)[1]["dev"]
    found = [each.label for each in jsc_jax.load(tmp_path).predict(dev.texts)]
    assert np.mean(np.array(found) == dev.labels) == pytest.approx(results["dev"]["accuracy"])


def test_a_phrase_s_score_is_the_margin_lost_without_it(trained):
    pipeline = jsc_jax.load(trained("jsc")).pipeline
    margins = pipeline.decide(pipeline.prepare(["soup ; superb", "soup ;"])).margins @ [-0.5, 0, 0.5]
    (found,) = jsc_jax.load(trained("jsc")).predict("soup ; superb")
    assert found.phrases[-1].score == pytest.approx(margins[0] - margins[1], abs=1e-3)


def probabilities_by_hand(model, text):
    """§4.2 and §4.3 for one text, with a matrix of features in place of the batched shortcuts."""
    pipeline = model.pipeline
    candidates, _, for_ranker, found = pipeline.prepare([text])
    scores = dense_rows(for_ranker.dense, candidates) @ pipeline.ranker_weights.astype(float)
    sparse = np.zeros((len(candidates), len(pipeline.keys) + 1))
    sparse[:, found.text_columns] = 1
    np.add.at(
        sparse, (np.repeat(range(len(candidates)), candidates.counts), found.unit_columns[0][candidates.units]), 1
    )
    margins = np.hstack([dense_rows(found.dense, candidates), sparse[:, :-1]]) @ pipeline.weights
    voters = margins[np.argsort(-scores)[: pipeline.top]]
    shares = np.bincount(voters.argmax(axis=1), minlength=len(model.labels)) / len(voters)
    return softmax(model.calibration[0] * shares + model.calibration[1] * voters.mean(axis=0))


def test_the_batched_prediction_equals_the_paper_s_steps_by_hand(trained):
    model = jsc_jax.load(trained("jsc"))
    texts = ["that is not bad at all", "awful", "a waste of time 😡", "one of the best films of the year", "so so"]
    expected = [probabilities_by_hand(model, text) for text in texts]
    np.testing.assert_allclose(next(model.classify(texts)), expected, atol=1e-4)
    np.testing.assert_allclose(
        [list(each.probabilities.values()) for each in model.predict(texts)], expected, atol=1e-4
    )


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


def test_batches_on_disk_train_the_same_model_as_one_in_memory(toy, tmp_path, monkeypatch):
    config, weights = jsc_jax.get_config("", toy | QUICK | {"top": 1, "ranker.kind": "fewest_units"}), []
    for characters in (10**6, 700):
        monkeypatch.setattr(experiment, "_BATCH_CHARACTERS", characters)
        results = jsc_jax.train_and_evaluate(config, tmp_path / str(characters))
        weights.append((jsc_jax.load(tmp_path / str(characters)).pipeline.weights, results["selection_score"]))
    np.testing.assert_array_equal(weights[0][0], weights[1][0])
    assert weights[0][1] == weights[1][1] == 1


def test_past_its_bounds_training_samples_and_still_learns(toy, tmp_path, monkeypatch):
    shapes = []
    monkeypatch.setattr(experiment, "_BATCH_CHARACTERS", 3000)
    monkeypatch.setattr(svm, "solve", lambda *a, real=svm.solve: shapes.append(a[1].dense.shape[2]) or real(*a))
    monkeypatch.setattr(
        rounds, "fit_ranker", lambda *a: shapes.append(int(a[2].any(axis=1).sum())) or ranker.fit_ranker(*a)
    )
    bounds = {"rounds": 1, "top": 3, "classifier.max_rows": 450, "ranker.max_texts": 8, "classifier.features": "units"}
    results = jsc_jax.train_and_evaluate(jsc_jax.get_config("", toy | bounds), tmp_path / "run")
    assert shapes == [1, 8, 2]
    assert results["dev"]["accuracy"] > 0.8


def test_training_and_prediction_with_64_bit_defaults(tmp_path):
    config = jsc_jax.get_config("", QUICK | {"data.classes": 2, "network.kind": "gru", "network.size": 4})
    jax.config.update("jax_enable_x64", True)
    try:
        assert jsc_jax.train_and_evaluate(config, tmp_path)["dev"]["macro_f1"] > 0.85
        (found,) = jsc_jax.load(tmp_path).predict("the film is wonderful")
    finally:
        jax.config.update("jax_enable_x64", False)
    (plain,) = jsc_jax.load(tmp_path).predict("the film is wonderful")
    assert found.label == "positive" and found.probabilities == pytest.approx(plain.probabilities, abs=1e-5)


def test_a_run_resumes_on_its_own_vectors_after_the_cache_is_lost(toy, tmp_path, monkeypatch):
    """The corpus is also the training table, so the dev texts that are cut from that must be left out of it."""
    pytest.importorskip("gensim")
    changes = toy | QUICK | {"vectors": f"skipgram:{toy['data.train']}", "beam": 1}
    monkeypatch.setenv("PHRASEWISE_CACHE", str(tmp_path / "cache"))
    first = jsc_jax.train_and_evaluate(jsc_jax.get_config("", changes), tmp_path / "run")
    assert first["corpus_left_out"] == {"toy.tsv": first["dev"]["count"]}
    monkeypatch.setenv("PHRASEWISE_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(named_resources, "pretrain", lambda *_: pytest.fail("gensim would give other vectors"))
    second = jsc_jax.train_and_evaluate(jsc_jax.get_config("", changes | {"rounds": 2}), tmp_path / "run")
    assert (second["steps"], second["hashes"]) == (2, first["hashes"])
