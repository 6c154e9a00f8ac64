"""What a model is reminded of while it learns from a user's rows, so that it keeps what those rows don't teach."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jsc_jax.exact.model import Model
from jsc_jax.exact.train.annotations import Annotation
from jsc_jax.exact.train.teachers import soft_annotations
from phrasewise_core.text import labels, ragged

# Model-written texts of every class, on many subjects.
_TEXTS = Path(__file__).with_name("rehearsal.txt")
_FEWEST = 200


def _own_answers(model: Model, texts: Sequence[str]) -> list[Annotation]:
    batches = ragged.text_batches(texts, model.batch_characters)
    return [answer for batch in batches for answer in soft_annotations(model, batch)]


def missing_classes(model: Model, annotations: Sequence[Annotation]) -> list[Annotation]:
    """Texts that the model gives a class that no annotation has, with its own answers.

    Without them, rows that are all negative or positive would teach it that nothing is neutral.
    """
    taught = np.any([each.probabilities for each in annotations if each.probabilities], axis=0)
    if taught.all() or not taught.any():
        return []
    answers = _own_answers(model, _TEXTS.read_text("utf-8").splitlines())
    missing = [each for each in answers if not taught[np.argmax(each.probabilities or [0])]]
    count = max(_FEWEST, len(annotations) // 3) if missing else 0
    return [missing[place % len(missing)] for place in range(count)]


def with_own_marks(model: Model, annotations: Sequence[Annotation]) -> list[Annotation]:
    """Gives unmarked rows that the model gets right its own marks, so that it keeps its key phrases and targets."""
    if not any(map(labels.sign, model.labels)):
        return list(annotations)  # Such classes have no key phrases, and marking none would silence every unit.
    return [
        given._replace(marks=own.marks)
        if given.marks is None and given.probabilities and given.probabilities[int(np.argmax(own.probabilities or [0]))]
        else given
        for given, own in zip(annotations, _own_answers(model, [each.text for each in annotations]), strict=True)
    ]
