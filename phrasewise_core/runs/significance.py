"""Whether the gap between two settings or models is more than luck: a paired bootstrap over texts and seeds."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

from phrasewise_core.runs import metrics
from phrasewise_core.runs.metrics import Outcomes

Metric = Callable[[Float[np.ndarray, "*batch gold predicted"]], Float[np.ndarray, "*batch"]]
_RESAMPLES = 2000
# The outcomes of these list the items, such as marked words, that people or the model found: 1 for a side that did.
_FOUND_ITEMS = ("phrase_f1", "target_f1")


def compare(name: str, ours: Sequence[Outcomes], theirs: Sequence[Outcomes], classes: int) -> float | None:
    """Tests the gap between two settings in a metric of `results.json`.

    Args:
      name: The metric's name, which says how outcomes are scored.
      ours: One setting's outcomes, for each seed.
      theirs: The other's.
      classes: The number of classes.

    Returns:
      The p-value, or None if a side has no outcomes or the two were not scored on the same data.
    """
    if not (ours and theirs and len(ours[0].gold) and len(theirs[0].gold)):
        return None
    if name.endswith(_FOUND_ITEMS):
        same = np.array_equal(*(side.text[side.gold == 1] for side in (ours[0], theirs[0])))
        return paired_p_value(ours, theirs, lambda counts: metrics.f1(counts)[..., 1], 2) if same else None
    if not np.array_equal(ours[0].gold, theirs[0].gold):
        return None
    metric = metrics.accuracy if "accuracy" in name else metrics.semeval_f1 if "semeval" in name else metrics.macro_f1
    return paired_p_value(ours, theirs, metric, classes)


def paired_p_value(ours: Sequence[Outcomes], theirs: Sequence[Outcomes], metric: Metric, classes: int) -> float:
    """The two-sided p-value of the gap between two settings' mean scores, given one `Outcomes` for each seed."""
    gaps = _resampled_gaps(ours, theirs, metric, classes)
    return min(1.0, 2 * (int(min((gaps <= 1e-9).sum(), (gaps >= -1e-9).sum())) + 1) / (_RESAMPLES + 1))


def paired_interval(ours: Outcomes, theirs: Outcomes, metric: Metric, classes: int) -> tuple[float, float]:
    """The 95% interval of one model's score less another's on the same texts."""
    low, high = np.quantile(_resampled_gaps([ours], [theirs], metric, classes), [0.025, 0.975]).tolist()
    return low, high


def _resampled_gaps(
    ours: Sequence[Outcomes], theirs: Sequence[Outcomes], metric: Metric, classes: int
) -> Float[np.ndarray, "resamples"]:
    """The gap between two sides' mean scores, on each resample.

    Both sides are scored on the same resampled texts, and each resamples its own seeds, so luck of either kind
    counts against the gap.
    """
    random, runs = np.random.default_rng(0), [*ours, *theirs]
    texts = max(int(run.text.max(initial=0)) for run in runs) + 1
    counts = np.zeros((texts, len(runs), classes, classes), np.float32)
    for place, run in enumerate(runs):
        np.add.at(counts[:, place], run, 1)
    # Texts with the same counts are drawn as one kind, so that memory does not grow with their number.
    kinds, sizes = np.unique(counts.reshape(texts, -1), axis=0, return_counts=True)
    drawn = random.multinomial(texts, sizes / texts, _RESAMPLES).astype(np.float32)
    scores = metric((drawn @ kinds).reshape(_RESAMPLES, *counts.shape[1:]).astype(np.float64))
    first, second = (
        np.take_along_axis(side, random.integers(side.shape[1], size=side.shape), 1).mean(axis=1)
        for side in np.split(scores, [len(ours)], axis=1)
    )
    return first - second
