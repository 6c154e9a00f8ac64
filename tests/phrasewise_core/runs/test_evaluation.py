import numpy as np
import pytest

from phrasewise_core.data.examples import Examples
from phrasewise_core.protocols import KeyPhrase, Prediction, Span, Target
from phrasewise_core.runs.evaluation import evaluate
from phrasewise_core.text.labels import FIVE


class Digits:
    """Takes a text's first character for its class's number, and marks its second word as about its third."""

    labels = FIVE

    def classify(self, texts):
        yield np.eye(5)[[int(text[0]) for text in texts]]

    def predict_stream(self, texts, screen):
        key = [KeyPhrase("bad", 2, 5, "negative", -1.0, [Target("tea", 6, 9)])]
        return (Prediction(text, "negative", {}, key_phrases=key) for text in texts)


def test_classes_fold_to_the_files():
    three = Examples("f", list("01234"), ["negative", "negative", "neutral", "neutral", "positive"], [0] * 5)
    found, _ = evaluate(Digits(), three, fold=True)
    assert (found["accuracy"], found["confusion"]) == (0.8, [[2, 0, 0], [0, 1, 1], [0, 0, 1]])
    five = Examples("f", list("00"), ["very negative", "negative"], [0] * 2)
    assert evaluate(Digits(), five, fold=True)[0]["accuracy"] == 0.5


@pytest.mark.parametrize("labels", [["", "", "negative"], ["", "", ""]])
def test_phrases_are_scored_on_the_marked_rows_and_labels_on_the_labelled(labels):
    spans = [(Span(2, 9, "negative", (6, 9)),), (), None]
    found, _ = evaluate(Digits(), Examples("f", ["1 bad tea"] * 3, labels, [0] * 3, spans=spans), fold=True)
    assert (found["phrase_f1"], found["target_f1"], found["marked_count"]) == (2 / 4, 2 / 3, 2)
    assert found.get("accuracy") == (1.0 if any(labels) else None)


def test_target_f1_is_absent_where_nobody_marked_a_target():
    scores, outcomes = evaluate(Digits(), Examples("f", ["1 bad tea"], [""], [0], spans=[(Span(2, 5, "negative"),)]))
    assert scores["phrase_f1"] == 1 and "target_f1" not in scores | outcomes
