import dataclasses
import re

import numpy as np
import pytest

from phrasewise import models
from phrasewise_core.predict.batch import Batch, KeyPhraseColumns
from phrasewise_core.predict.model import Model
from phrasewise_core.protocols import KeyPhrase, Target

SHARES = {"-": (0.9, 0.06, 0.04), "0": (0.04, 0.9, 0.06), "+": (0.04, 0.06, 0.9), "?": (0.4, 0.35, 0.25)}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Scripted(Model):
    """A model that says what a test tells it to.

    `write("- The {soup} was [-cold]")` returns the plain text, for which it then gives that label and phrase. The
    first character is the label: `-`, `0`, `+`, or `?` for a negative one that it is unsure of. A phrase's targets are
    those that stand between it and the phrase or the full stop before it.
    """

    answers: dict = dataclasses.field(default_factory=dict)

    def write(self, marked):
        text, phrases, targets = "", [], []
        for piece in re.split(r"(\[[-+].*?\]|\{.*?\})", marked[2:]):
            if piece.startswith(("[-", "[+")):
                label, score = ("negative", -1.0) if piece[1] == "-" else ("positive", 1.0)
                phrases.append(KeyPhrase(piece := piece[2:-1], len(text), len(text + piece), label, score, targets))
                targets = []
            elif piece.startswith("{"):
                targets.append(Target(piece := piece[1:-1], len(text), len(text + piece)))
            elif ". " in piece:
                targets = []
            text += piece
        self.answers[text] = SHARES[marked[0]], phrases
        return text

    def score_batch(self, texts, explain):
        shares, phrases = zip(
            *(self.answers.get(text, (np.eye(len(self.labels))[0], [])) for text in texts), strict=True
        )
        return Batch(texts, self.labels, np.array(shares), KeyPhraseColumns.of(phrases))

    def save(self, folder):
        raise NotImplementedError


@pytest.fixture
def scripted(monkeypatch):
    """A `Scripted` model, which is also what every command loads."""
    model = Scripted(("negative", "neutral", "positive"), language="en")
    monkeypatch.setattr(models, "load", lambda *_, **__: model)
    return model
