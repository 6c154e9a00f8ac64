"""JSC's scores on labelled texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from jsc_jax.model import Model, classify
from jsc_jax.segment.lattice import is_negator
from phrasewise_core.data.examples import Examples
from phrasewise_core.runs import metrics
from phrasewise_core.runs.metrics import Outcomes
from phrasewise_core.text import labels
from phrasewise_core.text.tokens import phrase_words


def selection_score(gold: Int[np.ndarray, "n"], predicted: Int[np.ndarray, "n"], classes: Sequence[str]) -> float:
    """What dev chooses by: SemEval's F1 for its three classes, and otherwise macro-F1."""
    metric = metrics.semeval_f1 if tuple(classes) == labels.STANDARD[3] else metrics.macro_f1
    return float(metric(metrics.confusion(gold, predicted, len(classes))))


def evaluate(model: Model, examples: Examples) -> tuple[dict[str, Any], dict[str, Outcomes]]:
    """The metrics, and the decisions behind those that a sweep compares."""
    classes, examples = model.labels, examples.within(model.labels)
    gold, probabilities = examples.numbers(classes), np.concatenate(list(classify(model, examples.texts)))
    outcomes = Outcomes(np.arange(len(gold)), gold, probabilities.argmax(axis=1))
    counts = metrics.confusion(gold, outcomes.predicted, len(classes))
    found: dict[str, Any] = {"macro_f1": float(metrics.macro_f1(counts)), "accuracy": float(metrics.accuracy(counts))}
    if classes == labels.STANDARD[3]:
        found["semeval_f1"] = float(metrics.semeval_f1(counts))
    compared = dict.fromkeys(found, outcomes)
    if len(classes) > 2 and (polar := metrics.polarity_confusion(gold, probabilities, classes)).any():
        found["binary_macro_f1"] = float(metrics.macro_f1(polar))
    if (negated := np.array([any(map(is_negator, phrase_words(text, "tweet"))) for text in examples.texts])).any():
        compared["negation_macro_f1"] = subset = Outcomes(*(each[negated] for each in outcomes))
        found["negation_macro_f1"] = float(metrics.macro_f1(metrics.confusion(*subset[1:], len(classes))))
    found["calibration_error"] = metrics.calibration_error(gold, probabilities)
    sizes = {"count": len(gold), "negation_count": int(negated.sum()), "skipped": examples.skipped.total()}
    return found | sizes | metrics.by_class(counts, classes), compared
