import numpy as np
import pytest
from sklearn import metrics as reference

from phrasewise_core.runs import metrics
from phrasewise_core.runs.metrics import Outcomes
from phrasewise_core.runs.significance import paired_p_value


def test_scores_equal_scikit_learn():
    gold, predicted = np.random.default_rng(0).integers(3, size=(2, 200))
    counts = metrics.confusion(gold, predicted, 3)
    assert counts.tolist() == reference.confusion_matrix(gold, predicted).tolist()
    assert metrics.macro_f1(counts) == pytest.approx(reference.f1_score(gold, predicted, average="macro"))
    assert metrics.semeval_f1(counts) == pytest.approx(
        reference.f1_score(gold, predicted, labels=[0, 2], average="macro")
    )


def test_calibration_error():
    assert metrics.calibration_error(np.array([0, 0, 0, 1]), np.tile([0.95, 0.05], (4, 1))) == pytest.approx(0.2)


def test_the_bootstrap_tells_a_gain_from_luck():
    def system(wrong):
        predicted = np.zeros(500, int)
        predicted[wrong] = 1
        return [Outcomes(np.arange(500), np.zeros(500, int), predicted)]

    assert paired_p_value(system(slice(50)), system(slice(80)), metrics.accuracy, 2) < 0.01
    assert paired_p_value(system(slice(50)), system(slice(50, 103)), metrics.accuracy, 2) > 0.5
