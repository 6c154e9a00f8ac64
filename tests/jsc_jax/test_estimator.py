import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import jsc_jax
from phrasewise_core.data import datasets
from phrasewise_core.data.tables import TableOptions

TEXTS = [f"the {thing} is {word}" for thing in ("film", "soup", "room", "app", "bed") for word in ("good", "bad")]


def test_the_estimator_in_scikit_learn():
    sample = datasets.load_examples("sample", TableOptions()).within(["negative", "positive"])
    texts, labels = sample.texts, sample.numbers(["negative", "positive"])
    estimator = jsc_jax.JSCClassifier(rounds=1, beam=2, top=1, cost=0.1)
    pipeline = make_pipeline(FunctionTransformer(lambda texts: [text.lower() for text in texts]), estimator)
    assert cross_val_score(pipeline, texts, labels, cv=2).min() > 0.8
    search = GridSearchCV(estimator, {"cost": [1e-7, 0.1]}, cv=2, scoring="accuracy").fit(texts, labels)
    assert search.best_params_ == {"cost": 0.1}
    assert search.predict(["the film is awful", "the film is superb"]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("labels", "message"),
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
def test_bad_labels_are_refused_and_leave_it_unfitted(labels, message):
    estimator = jsc_jax.JSCClassifier()
    with pytest.raises(ValueError, match=message):
        estimator.fit(TEXTS, labels)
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
