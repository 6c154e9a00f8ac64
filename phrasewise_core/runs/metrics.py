"""Classification scores. Most take a confusion matrix, or a batch of them, so that counts can be summed first."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from phrasewise_core.text.labels import sign


class Outcomes(NamedTuple):
    """Every decision behind a metric, which a test of significance resamples.

    Attributes:
      text: The number of the text that each belongs to. A text's decisions are resampled together.
      gold: The right class.
      predicted: The model's class.
    """

    text: Int[np.ndarray, "decisions"]
    gold: Int[np.ndarray, "decisions"]
    predicted: Int[np.ndarray, "decisions"]


def confusion(
    gold: Int[np.ndarray, "n"], predicted: Int[np.ndarray, "n"], classes: int
) -> Int[np.ndarray, "gold predicted"]:
    """Counts how often each gold class (a row) was predicted as each class (a column)."""
    return np.bincount(gold.astype(np.int64) * classes + predicted, minlength=classes**2).reshape(classes, classes)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.maximum(bottom, 1e-12)


def accuracy(counts: Float[np.ndarray, "*batch gold predicted"]) -> Float[np.ndarray, "*batch"]:
    """The share of decisions that are right."""
    return _ratio(np.trace(counts, axis1=-2, axis2=-1), counts.sum((-2, -1)))


def f1(counts: Float[np.ndarray, "*batch gold predicted"]) -> Float[np.ndarray, "*batch classes"]:
    """Each class's F1, the harmonic mean of its precision and its recall. It is 0 for a class that never occurs."""
    return _ratio(2 * np.diagonal(counts, axis1=-2, axis2=-1), counts.sum(-1) + counts.sum(-2))


def macro_f1(counts: Float[np.ndarray, "*batch gold predicted"]) -> Float[np.ndarray, "*batch"]:
    """The mean F1 of the classes that occur among the gold labels."""
    return _ratio(f1(counts).sum(-1), (counts.sum(-1) > 0).sum(-1))


def semeval_f1(counts: Float[np.ndarray, "*batch 3 3"]) -> Float[np.ndarray, "*batch"]:
    """SemEval's score for three classes: the mean F1 of negative and positive."""
    return f1(counts)[..., [0, 2]].mean(-1)


def by_class(counts: Int[np.ndarray, "gold predicted"], classes: Sequence[str]) -> dict[str, Any]:
    """The part of a result that goes by class: `labels`, the scores `per_class`, and the `confusion` matrix."""
    right = np.diagonal(counts)
    columns = {
        "precision": _ratio(right, counts.sum(0)),
        "recall": _ratio(right, counts.sum(1)),
        "f1": f1(counts),
        "support": counts.sum(1),
    }
    per_class = {
        name: {key: values[number].item() for key, values in columns.items()} for number, name in enumerate(classes)
    }
    return {"labels": list(classes), "per_class": per_class, "confusion": counts.tolist()}


def polarity_confusion(
    gold: Int[np.ndarray, "n"], probabilities: Float[np.ndarray, "n classes"], classes: Sequence[str]
) -> Int[np.ndarray, "2 2"]:
    """The confusion matrix of a forced choice between negative and positive.

    Rows that are neither are left out, and each other row goes to the side with more probability.
    """
    signs = np.array([sign(name) for name in classes])
    polar = signs[gold] != 0
    return confusion(signs[gold[polar]] > 0, probabilities[polar] @ signs > 0, 2)


def calibration_error(
    gold: Int[np.ndarray, "n"], probabilities: Float[np.ndarray, "n classes"], bins: int = 10
) -> float:
    """The expected gap between confidence and accuracy, over bins of equal width."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == gold)
    return float(np.abs(np.bincount(np.minimum(confidence * bins, bins - 1).astype(int), gaps)).sum() / len(gold))
