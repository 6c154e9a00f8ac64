"""Any model's scores on labelled texts and on the phrases that people marked."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from phrasewise_core.data.examples import Examples
from phrasewise_core.predict.model import Model
from phrasewise_core.runs import metrics, phrase_metrics
from phrasewise_core.runs.metrics import Outcomes
from phrasewise_core.text import labels
from phrasewise_core.text.english import is_negator
from phrasewise_core.text.tokens import phrase_words

# The metrics by name, and the decisions behind those that a sweep compares.
Scores = tuple[dict[str, Any], dict[str, Outcomes]]


def _folded(classes: Sequence[str], given: Sequence[str]) -> list[str]:
    """What each class counts as. In a file whose labels never say `very`, *very negative* is just negative."""
    if {labels.FIVE[0], labels.FIVE[-1]} & set(given):
        return list(classes)
    return [name.removeprefix("very ") if name in labels.FIVE else name for name in classes]


def _measure(
    texts: Sequence[str],
    gold: Int[np.ndarray, "texts"],
    predicted: Int[np.ndarray, "texts"],
    probabilities: Float[np.ndarray, "texts classes"],
    classes: tuple[str, ...],
) -> Scores:
    outcomes = Outcomes(np.arange(len(gold)), gold, predicted)
    counts = metrics.confusion(gold, predicted, len(classes))
    figures: dict[str, Any] = {"macro_f1": float(metrics.macro_f1(counts)), "accuracy": float(metrics.accuracy(counts))}
    if classes == labels.STANDARD[3]:
        figures["semeval_f1"] = float(metrics.semeval_f1(counts))
    compared = dict.fromkeys(figures, outcomes)
    if (polar := metrics.polarity_confusion(gold, probabilities, classes)).any() and len(classes) > 2:
        figures["binary_macro_f1"] = float(metrics.macro_f1(polar))
        figures |= {"binary_accuracy": float(metrics.accuracy(polar)), "binary_count": int(polar.sum())}
    if (negated := np.array([any(map(is_negator, phrase_words(text, "tweet"))) for text in texts])).any():
        compared["negation_macro_f1"] = subset = Outcomes(*(each[negated] for each in outcomes))
        figures["negation_macro_f1"] = float(metrics.macro_f1(metrics.confusion(*subset[1:], len(classes))))
    figures["calibration_error"] = metrics.calibration_error(gold, probabilities)
    sizes = {"count": len(gold), "negation_count": int(negated.sum())}
    return figures | sizes | metrics.by_class(counts, classes), compared


def _label_scores(model: Model, examples: Examples, fold: bool) -> Scores:
    names = _folded(model.labels, examples.labels) if fold else list(model.labels)
    classes = tuple(dict.fromkeys(names))
    examples, places = examples.within(classes), np.array([classes.index(name) for name in names])
    probabilities = np.concatenate(list(model.classify(examples.texts)))
    predicted, summed = places[probabilities.argmax(axis=1)], probabilities @ np.eye(len(classes))[places]
    figures, compared = _measure(examples.texts, examples.numbers(classes), predicted, summed, classes)
    return figures | {"skipped": examples.skipped.total()}, compared


def _phrase_scores(model: Model, examples: Examples) -> Scores:
    phrases = [result.key_phrases for result in model.predict_stream(examples.texts, screen=False)]
    marked = [spans or () for spans in examples.spans]
    has_targets = any(span.target for spans in marked for span in spans if span.label != "neutral")
    compared = {
        name: phrase_metrics.pair_outcomes(examples.texts, marked, phrases, targets)
        for name, targets in (("phrase_f1", False), ("target_f1", True))
        if has_targets or not targets
    }
    figures: dict[str, Any] = {name: phrase_metrics.pair_f1(outcomes) for name, outcomes in compared.items()}
    return figures | {"marked_count": len(examples)}, compared


def evaluate(model: Model, examples: Examples, fold: bool = False) -> Scores:
    """Scores a model's labels on the rows that have one, and its key phrases on the rows that people marked.

    Args:
      model: Any model.
      examples: The texts, each with a label, marked spans or both.
      fold: Whether a `very` class counts as its plain one where no row's label says `very`.

    Returns:
      The metrics by name, and the decisions behind those that a sweep compares.
    """
    figures: dict[str, Any] = {}
    compared: dict[str, Outcomes] = {}
    if labelled := examples.keep(map(bool, examples.labels)):
        figures, compared = _label_scores(model, labelled, fold)
    if marked := examples.keep(spans is not None for spans in examples.spans):
        scores, outcomes = _phrase_scores(model, marked)
        figures, compared = figures | scores, compared | outcomes
    for key, value in (("count", len(examples)), ("skipped", examples.skipped.total())):
        figures.setdefault(key, value)
    return figures, compared
