import re

import pytest

from phrasewise import models
from phrasewise_core.protocols import KeyPhrase, Prediction, Target


class Scripted:
    """A model that says what a test tells it to.

    `write("- The {soup} was [-cold]")` returns the plain text, for which it then gives that label, phrase and target.
    The first character is the label: `-`, `0`, `+`, or `?` for a negative one that it is unsure of.
    """

    labels = ("negative", "neutral", "positive")

    def __init__(self):
        self.answers = {}

    def write(self, marked):
        text, spans, target = "", [], None
        for piece in re.split(r"(\[[-+].*?\]|\{.*?\})", marked[2:]):
            start = len(text)
            if piece.startswith(("[-", "[+")):
                text += piece[2:-1]
                spans.append((piece[2:-1], start, len(text), piece[1]))
            elif piece.startswith("{"):
                text += piece[1:-1]
                spans.append(Target(piece[1:-1], start, len(text)))
            else:
                text += piece
        phrases = []
        for span in spans:
            if isinstance(span, Target):
                target = span
            else:
                label, score = ("negative", -1.0) if span[3] == "-" else ("positive", 1.0)
                phrases.append(KeyPhrase(*span[:3], label, score, target))
        shares = {"-": (0.9, 0.06, 0.04), "0": (0.04, 0.9, 0.06), "+": (0.04, 0.06, 0.9), "?": (0.4, 0.35, 0.25)}[
            marked[0]
        ]
        label = self.labels[shares.index(max(shares))]
        self.answers[text] = Prediction(text, label, dict(zip(self.labels, shares, strict=True)), key_phrases=phrases)
        return text

    def predict_stream(self, texts):
        return (self.answers[text] for text in texts)


@pytest.fixture
def scripted(monkeypatch):
    """A `Scripted` model, which is also what every command loads."""
    model = Scripted()
    monkeypatch.setattr(models, "load", lambda *_, **__: model)
    return model
