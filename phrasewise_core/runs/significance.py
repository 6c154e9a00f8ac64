"""Whether the gap between two settings is more than luck: a paired bootstrap over texts and seeds."""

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
    """The two-sided p-value of the gap between two settings' mean scores, given one `Outcomes` for each seed.

    Both settings are scored on the same resampled texts, and each resamples its own seeds, so luck
    of either kind counts against the gap.
    """
    random = np.random.default_rng(0)
    texts = max(int(found.text.max(initial=0)) for found in [*ours, *theirs]) + 1
    weights = random.multinomial(texts, np.full(texts, 1 / texts), _RESAMPLES).astype(np.float32)

    def resampled(seeds: Sequence[Outcomes]) -> Float[np.ndarray, "resamples"]:
        scores = []
        for found in seeds:
            cells = np.bincount(
                (found.text * classes + found.gold) * classes + found.predicted, minlength=texts * classes**2
            )
            scores.append(metric((weights @ cells.reshape(texts, -1).astype(np.float32)).reshape(-1, classes, classes)))
        return np.take_along_axis(np.array(scores), random.integers(len(seeds), size=(len(seeds), _RESAMPLES)), 0).mean(
            axis=0
        )

    gaps = resampled(ours) - resampled(theirs)
    return min(1.0, 2 * (int(min((gaps <= 1e-9).sum(), (gaps >= -1e-9).sum())) + 1) / (_RESAMPLES + 1))
