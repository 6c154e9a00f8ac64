"""The score by which JSC's training chooses a round."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from phrasewise_core.runs import metrics
from phrasewise_core.text import labels


def selection_score(gold: Int[np.ndarray, "n"], predicted: Int[np.ndarray, "n"], classes: Sequence[str]) -> float:
    """The score that picks the best round on dev: SemEval's F1 for its three classes, and otherwise macro-F1."""
    metric = metrics.semeval_f1 if tuple(classes) == labels.STANDARD[3] else metrics.macro_f1
    return float(metric(metrics.confusion(gold, predicted, len(classes))))
