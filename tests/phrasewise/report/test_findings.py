import numpy as np
import pytest
from scipy import stats

from phrasewise.report import findings

# Three classes, and a long tail of topics.
RATES = np.r_[0.3, 0.2, 0.5, 0.2 / np.arange(1, 121)]


def counts(chance, parts, size, rates=RATES):
    return findings.Counts(chance.binomial(size, np.broadcast_to(rates, (parts, len(RATES)))), np.full(parts, size))


@pytest.mark.parametrize(("parts", "size"), [(2, 600), (5, 40), (12, 2000), (40, 30)])
@pytest.mark.parametrize("search", [findings.apart, findings.changes])
def test_a_random_file_shows_something_at_most_once_in_twenty(search, parts, size):
    chance = np.random.default_rng(0)
    assert np.mean([bool(search(counts(chance, parts, size))) for _ in range(200)]) <= 0.05


@pytest.mark.parametrize(("before", "after"), [(0.02, 0.08), (0.08, 0.02)])
def test_a_topic_that_moves_between_2_and_8_percent_of_600_rows_a_quarter_is_found(before, after):
    chance, rates = np.random.default_rng(0), np.tile(RATES, (4, 1))
    rates[:, 9] = before, before, after, after
    firsts = [findings.changes(counts(chance, 4, 600, rates))[0] for _ in range(20)]
    assert {(first.place, first.feature) for first in firsts} == {(2, 9)}
    assert np.mean([first[2:] for first in firsts], axis=0) == pytest.approx([after, before], abs=0.005)


def test_the_tail_is_a_close_bound_on_fishers():
    inside, rows, hits = np.array([[30, 9, 4], [300, 40, 4], [50, 30, 6]])
    exact = stats.hypergeom.logsf(inside - 1, 1000, hits, rows)
    excess = findings._log_tails(inside, rows, hits, 1000) - exact
    assert excess.min() > -1e-9 and excess.max() < 0.05


def test_a_trifling_gap_in_a_huge_file_is_no_finding():
    assert not findings.apart(findings.Counts(np.array([[300_000], [310_000]]), np.full(2, 1_000_000)))
