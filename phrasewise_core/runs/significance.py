"""A paired bootstrap over texts and seeds."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

from phrasewise_core.runs.metrics import Outcomes

Metric = Callable[[Float[np.ndarray, "*batch gold predicted"]], Float[np.ndarray, "*batch"]]
_RESAMPLES = 2000


def paired_p_value(ours: Sequence[Outcomes], theirs: Sequence[Outcomes], metric: Metric, classes: int) -> float:
    """The two-sided p-value of the gap between two settings' mean scores, given one `Outcomes` for each seed.

    Both settings are scored on the same resampled texts, and each resamples its own seeds, so luck
    of either kind counts against the gap.
    """
    random = np.random.default_rng(0)
    texts = int(ours[0].text.max()) + 1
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
