import numpy as np
import pytest
from scipy import stats

from launch.report_study import simulate
from phrasewise.report.shares import Estimator


@pytest.fixture(scope="module")
def biased():
    """Probabilities, true classes and groups. The model misses many negative rows, but only in the last group."""
    chance = np.random.default_rng(1)
    groups = chance.choice(3, 20_000, p=[0.6, 0.1, 0.3])
    gold = np.where(groups == 2, chance.choice(3, 20_000, p=[0.8, 0.15, 0.05]), chance.choice(3, 20_000))
    seen = np.where((groups == 2) & (gold == 0) & (chance.random(20_000) < 0.25), 1, gold)
    odds = np.exp(3 * np.eye(3)[seen] + chance.normal(size=(20_000, 3)))
    return odds / odds.sum(axis=1, keepdims=True), gold, groups


@pytest.mark.parametrize("labelled", [40, 300])
def test_corrected_intervals_cover_the_truth_in_the_file_and_in_each_group(biased, labelled):
    for mean, worst, _ in simulate(*biased, rows=1500, labelled=labelled, draws=500).values():
        assert 0.94 <= mean <= 0.995
        assert worst >= 0.92


def test_the_models_own_intervals_do_not_cover_and_labels_alone_are_wider(biased):
    assert simulate(*biased, rows=1500, labelled=0, draws=50)["groups"][1] < 0.1
    blind = simulate(np.full_like(biased[0], 1 / 3), *biased[1:], rows=1500, labelled=300, draws=50)
    assert simulate(*biased, rows=1500, labelled=300, draws=50)["whole file"][2] < 0.8 * blind["whole file"][2]


@pytest.mark.parametrize("labelled", [False, True])
def test_with_no_labels_or_all_of_them_the_interval_is_wilsons(biased, labelled):
    probabilities, gold, _ = (values[:80] for values in biased)
    estimator = Estimator(probabilities, probabilities.argmax(axis=1), dict(enumerate(gold)) if labelled else {}, {})
    count = int(((gold if labelled else probabilities.argmax(axis=1)) == 0).sum())
    share = estimator.shares(np.zeros(80, int), 1).of(0, "abc")["a"]
    assert list(share.values()) == pytest.approx(
        [count / 80, *stats.binomtest(count, 80).proportion_ci(0.95, "wilson")]
    )


def test_a_group_without_labels_could_have_any_share(biased):
    probabilities, gold, _ = (values[:80] for values in biased)
    estimator = Estimator(probabilities, probabilities.argmax(axis=1), dict(enumerate(gold[:40])), {})
    shares = estimator.shares(np.arange(80) // 40, 2)
    assert (shares.high[1] - shares.low[1]).tolist() == pytest.approx([1, 1, 1])
    assert shares.estimate.sum(axis=1) == pytest.approx([1, 1])
