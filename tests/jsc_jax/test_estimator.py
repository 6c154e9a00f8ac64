import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import jsc_jax
from phrasewise_core.data import datasets
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.text import labels

TEXTS = [f"the {thing} is {word}" for thing in ("film", "soup", "room", "app", "bed") for word in ("good", "bad")]


def test_the_estimator_in_scikit_learn():
    sample = datasets.load_examples("sample", TableOptions()).within(["negative", "positive"])
    texts, gold = sample.texts, sample.numbers(["negative", "positive"])
    estimator = jsc_jax.JSCClassifier(rounds=1, beam=2, top=1, cost=0.1)
    pipeline = make_pipeline(FunctionTransformer(lambda texts: [text.lower() for text in texts]), estimator)
    assert cross_val_score(pipeline, texts, gold, cv=2).min() > 0.8
    search = GridSearchCV(estimator, {"cost": [1e-7, 0.1]}, cv=2, scoring="accuracy").fit(texts, gold)
    assert search.best_params_ == {"cost": 0.1}
    assert search.predict(["the film is awful", "the film is superb"]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1.0, np.nan] * 5, "NaN"),
        (["good", np.nan] * 5, "NaN"),
        (["good", None] * 5, "NaN"),
        ([1.0, np.inf] * 5, "infinity"),
        ([0.5, 1.5] * 5, "continuous"),
        (None, "requires y"),
        ([[0, 1], [1, 0]] * 5, "1d array"),
        ([0, 1] * 4, "inconsistent numbers"),
        ([1] * 10, "one class"),
    ],
)
def test_bad_labels_are_refused_and_leave_it_unfitted(y, message):
    estimator = jsc_jax.JSCClassifier()
    with pytest.raises(ValueError, match=message):
        estimator.fit(TEXTS, y)
    for method in (estimator.predict, estimator.predict_proba):
        with pytest.raises(NotFittedError):
            method(TEXTS)


def test_labels_that_differ_only_in_case_are_two_classes():
    estimator = jsc_jax.JSCClassifier(rounds=1, beam=1, cost=0.1).fit(TEXTS, ["a", "A"] * 5)
    assert estimator.predict(TEXTS[:2]).tolist() == ["a", "A"]


def test_it_fits_the_exact_jsc_too():
    changes = {"segmenter": "exact", "encoder.word_size": 4, "options.encoder.gru.size": 4, "exact.unit_size": 4}
    estimator = jsc_jax.JSCClassifier(rounds=1, changes=changes).fit(TEXTS, ["up", "down"] * 5)
    (found,) = estimator.model_.predict(TEXTS[0])
    assert estimator.predict_proba(TEXTS[:1])[0] == pytest.approx(
        [found.probabilities[name] for name in ("down", "up")]
    )
    with pytest.raises(ValueError, match="no beam of candidates"):
        jsc_jax.pad_candidates("good", estimator.model_)


@pytest.mark.parametrize(
    "names", [("Positive", "Negative"), ("POS", "NEG"), (1.0, 0.0), (1.0, -1.0), (True, False), ("1", "0"), (5, 1)]
)
def test_any_spelling_of_the_standard_classes_keeps_their_meaning(names, monkeypatch):
    def check_the_labels(config, classes, splits, workdir):
        assert [labels.sign(name) for name in splits["train"].labels] == [
            1 if "good" in text else -1 for text in splits["train"].texts
        ]
        assert set(classes) <= set(labels.FIVE)
        raise InterruptedError

    monkeypatch.setattr("jsc_jax.estimator.train_on", check_the_labels)
    with pytest.raises(InterruptedError):
        jsc_jax.JSCClassifier().fit(TEXTS, [*names] * 5)


def test_tuning_on_capitalised_labels_gives_them_back_with_key_phrases():
    estimator = jsc_jax.JSCClassifier("tune").fit(TEXTS, ["Positive", "Negative"] * 5)
    assert estimator.predict(["a lovely stay", "a dreadful stay"]).tolist() == ["Positive", "Negative"]
    assert estimator.predict_proba(["", "None", "Das war nicht gut", "a stay"]).sum(axis=1) == pytest.approx(1)
    assert estimator.model_.predict("a dreadful stay")[0].key_phrases[0].label == "negative"
