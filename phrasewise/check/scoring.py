"""Runs the suite on a model with two, three or five classes, and counts what passes."""

import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

from phrasewise.check.suite import Case, cases, texts_and_words
from phrasewise_core.errors import UserError
from phrasewise_core.predict.model import Model
from phrasewise_core.protocols import Prediction
from phrasewise_core.text import labels

# How far the polarity may move between two texts that should be read alike.
_TOLERANCE = 0.2
# A model without a neutral class is taken to say neutral when neither side has two thirds of the probability.
_UNDECIDED = 1 / 3
_FAILURES_SHOWN = 5


class _Answer(NamedTuple):
    """What a model said of a text: one of the three sides, its `polarity`, and its key phrases' labels."""

    side: str
    polarity: float
    phrases: frozenset[str]


# Each rule sees the answer to a case's text, and the answer to the text beside it.
RULES: dict[str, Callable[[_Answer, _Answer], bool]] = {
    "positive": lambda own, _: own.side == "positive",
    "negative": lambda own, _: own.side == "negative",
    "neutral": lambda own, _: own.side == "neutral",
    "not positive": lambda own, _: own.side != "positive",
    "not negative": lambda own, _: own.side != "negative",
    "the same label": lambda own, other: own.side == other.side,
    "the same": lambda own, other: own.side == other.side and abs(own.polarity - other.polarity) <= _TOLERANCE,
    "no less positive": lambda own, other: own.side == "positive" and own.polarity >= other.polarity - _TOLERANCE,
    "no less negative": lambda own, other: own.side == "negative" and own.polarity <= other.polarity + _TOLERANCE,
    "a positive phrase": lambda own, _: own.phrases == {"positive"},
    "a negative phrase": lambda own, _: own.phrases == {"negative"},
    "no positive phrase": lambda own, _: "positive" not in own.phrases,
    "no negative phrase": lambda own, _: "negative" not in own.phrases,
    "no phrase": lambda own, _: not own.phrases,
}


def _answer(result: Prediction) -> _Answer:
    undecided = "neutral" not in result.probabilities and abs(result.polarity) < _UNDECIDED
    side = "neutral" if undecided else labels.STANDARD[3][labels.sign(result.label) + 1]
    return _Answer(side, result.polarity, frozenset(phrase.label for phrase in result.key_phrases))


def _described(result: Prediction) -> dict[str, Any]:
    answer = _answer(result)
    phrases = [{"text": phrase.text, "label": phrase.label} for phrase in result.key_phrases]
    return {"text": result.text, "label": answer.side, "lean": round(answer.polarity, 3), "key_phrases": phrases}


def _capability(group: list[Case], results: dict[str, Prediction]) -> dict[str, Any]:
    """One capability's entry in the output, given the result for every text."""
    failed = [
        case
        for case in group
        if not RULES[case.expected](_answer(results[case.text]), _answer(results[case.beside or case.text]))
    ]
    # Even steps show failures of different frames, where the first few would all be of one.
    shown = failed[:: max(1, len(failed) // _FAILURES_SHOWN)][:_FAILURES_SHOWN]
    failures = [
        _described(results[case.text])
        | {"expected": case.expected}
        | ({"beside": _described(results[case.beside])} if case.beside else {})
        for case in shown
    ]
    passed = len(group) - len(failed)
    return {"pass_rate": passed / len(group), "passed": passed, "count": len(group), "failures": failures}


def run_suite(model: Model) -> dict[str, Any]:
    """Asks a model about every case.

    Returns:
      The object that `phrasewise check` prints: `pass_rate`, which is the mean over capabilities, and for each of
      the `capabilities` its own `pass_rate`, `passed`, `count` and a few `failures`.

    Raises:
      UserError: The model has classes of the user's own in place of negative and positive.
    """
    if not {-1, 1} <= set(map(labels.sign, model.labels)):
        raise UserError(
            f"The suite is about negative and positive texts, but this model's classes are {', '.join(model.labels)}. "
            "Choose another with --model."
        )
    texts, _ = texts_and_words()
    results = dict(zip(texts, model.predict_stream(texts, screen=False), strict=True))
    capabilities = {name: _capability(group, results) for name, group in cases().items()}
    return {
        "pass_rate": statistics.fmean(each["pass_rate"] for each in capabilities.values()),
        "count": sum(each["count"] for each in capabilities.values()),
        "labels": list(model.labels),
        "capabilities": capabilities,
    }
