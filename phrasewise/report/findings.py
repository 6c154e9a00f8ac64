"""Finding what sets a group apart and what changed over time, without reporting chance.

Both work on a table of counts: for each group or period, how many of its rows have each *feature*, which is a class,
a complaint or a praise. Every gap is judged by Fisher's exact test, and the bar is set for the whole search, so a
file whose groups or dates were dealt at random seldom shows anything at all.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

# A bound on the chance that a search of a random file finds anything.
_CHANCE = 0.025
# In a large file even a trifling gap is beyond chance. One that is reported is at least this ratio or this wide.
_LEAST_RATIO, _LEAST_GAP = 1.5, 0.03
# A feature that more rows have than this gets no greater part of `_CHANCE`.
_COMMON = 0.05


class Finding(NamedTuple):
    """A feature whose `share` in a group, or from a period on, is not its share `elsewhere`. `place` says which."""

    place: int
    feature: int
    share: float
    elsewhere: float


class Counts(NamedTuple):
    """How many rows of each part of a file have each feature, and how many rows each part has.

    `repeats` is the number of rows that come from one writer, who may say the same in each. It divides the evidence.
    """

    hits: Int[np.ndarray, "parts features"]
    sizes: Int[np.ndarray, "parts"]
    repeats: float = 1.0


def _log_tails(inside: np.ndarray, rows: np.ndarray, hits: np.ndarray, total: int) -> np.ndarray:
    """The log of the chance that `rows` of `total` rows, drawn at random, hold `inside` or more of all the `hits`.

    The hypergeometric terms fall ever faster, so a geometric series bounds the tail, and closely where it is small.
    """
    log_factorial = np.r_[0, np.log(np.arange(1, total + 1)).cumsum()]

    def log_choose(among: np.ndarray | int, chosen: np.ndarray) -> np.ndarray:
        return log_factorial[among] - log_factorial[chosen] - log_factorial[among - chosen]

    first = log_choose(hits, inside) + log_choose(total - hits, rows - inside) - log_choose(total, rows)
    ratio = (hits - inside) * (rows - inside) / ((inside + 1.0) * (total - hits - rows + inside + 1))
    return np.minimum(first - np.log(np.maximum(1 - ratio, 1e-300)), 0)


def _excess(parts: Counts, whole: Counts, chance: float) -> tuple[Float[np.ndarray, "parts features"], ...]:
    """How clearly each part has more than its share of each feature, with that share and the other rows' share.

    Clearness is minus log p, or 0 where chance may explain the gap. `chance` is divided among the tests (Bonferroni)
    by weights that favour those with many rows to go on, since the others could hardly show anything.
    """
    rows, hits, total = parts.sizes[:, None], whole.hits.sum(axis=0)[None], int(whole.sizes.sum())
    clearness = -_log_tails(parts.hits, rows, hits, total) / whole.repeats
    weights = np.minimum(hits / total, _COMMON) * np.minimum(rows, total - rows) + 1e-12
    share, elsewhere = parts.hits / np.maximum(rows, 1), (hits - parts.hits) / np.maximum(total - rows, 1)
    matters = (share >= _LEAST_RATIO * elsewhere) | (share >= elsewhere + _LEAST_GAP)
    return clearness * (matters & (clearness >= np.log(weights.sum() / weights / chance))), share, elsewhere


def apart(groups: Counts) -> list[Finding]:
    """The features that a group has more often than all other rows, the clearest first."""
    clearness, share, elsewhere = _excess(groups, groups, _CHANCE)
    places = sorted(map(tuple, np.argwhere(clearness).tolist()), key=lambda place: -clearness[place])
    return [Finding(place[0], place[1], float(share[place]), float(elsewhere[place])) for place in places]


def changes(periods: Counts) -> list[Finding]:
    """The features whose share rose or fell, the clearest first, each from the period at which that is clearest."""
    if not len(cuts := np.flatnonzero(periods.sizes)[1:]):
        return []
    before, earlier = periods.hits.cumsum(axis=0)[cuts - 1], periods.sizes.cumsum()[cuts - 1]
    sides = Counts(np.r_[periods.hits.sum(axis=0) - before, before], np.r_[periods.sizes.sum() - earlier, earlier])
    # Neighbouring cuts are much the same test. `launch/report_study.py changes` checks this allowance for that.
    clearness, share, elsewhere = _excess(sides, periods, _CHANCE * len(cuts) ** 0.3)
    best, peaks = clearness.argmax(axis=0) % len(cuts), clearness.max(axis=0)
    features = np.argsort(-peaks, kind="stable")[: np.count_nonzero(peaks)].tolist()
    return [Finding(int(cuts[best[n]]), n, float(share[best[n], n]), float(elsewhere[best[n], n])) for n in features]
