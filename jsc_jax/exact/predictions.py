"""What the exact JSC says of a text, made from the arrays of a whole batch only as far as it is read."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jsc_jax.exact.analysis import Analysis
from jsc_jax.exact.targets import Targets
from phrasewise_core.explain.pages import Drawable
from phrasewise_core.predict.batch import Batch, KeyPhraseColumns

_NAMES = ("neutral", "positive", "negative")  # By sign, so that -1 is the last.


@dataclasses.dataclass(frozen=True)
class Phrase:
    """A unit of the cut. `scores` is what it adds to each class's logit, and `score` that towards positive."""

    text: str
    start: int
    end: int
    label: str
    score: float
    scores: dict[str, float]


@dataclasses.dataclass(frozen=True)
class Prediction(Drawable):
    """`probabilities` is the softmax of `bias` plus the sum of the `scores` of all `phrases`."""

    bias: dict[str, float] = dataclasses.field(repr=False)
    _phrases: Callable[[], list[Phrase]] = dataclasses.field(repr=False, compare=False)

    @functools.cached_property
    def phrases(self) -> list[Phrase]:  # type: ignore[override]
        """Every unit of the cut, in order."""
        return self._phrases()

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"phrases": [dict(vars(phrase)) for phrase in self.phrases], "bias": self.bias}


def _cut_of(analysis: Analysis, row: int) -> list[Phrase]:
    """The units of one text."""
    words, (low, high) = analysis.windows.words, np.searchsorted(analysis.owners, [row, row + 1])
    first = low + np.flatnonzero(analysis.decoded.begins[low:high])
    sizes, origin = np.diff(first, append=high), int(words.origins[row])
    scores = analysis.unit_scores(first, sizes)
    polarity = (scores @ analysis.class_signs).round(4) + 0.0
    columns = words.starts[first], words.ends[first + sizes - 1], analysis.decoded.signs[first], polarity
    by_class = (dict(zip(analysis.classes, each, strict=True)) for each in scores.round(6).tolist())
    return [
        Phrase(words.joined[start:end], start - origin, end - origin, _NAMES[sign], score, shares)
        for start, end, sign, score, shares in zip(*(column.tolist() for column in columns), by_class, strict=True)
    ]


def as_batch(analysis: Analysis, targets: Targets, texts: Sequence[str]) -> Batch:
    """The results for an analysis of these texts, whose key phrases have these targets."""
    words, (first, sizes) = analysis.windows.words, analysis.key_phrases()

    def offsets(first: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        origins = words.origins[analysis.owners[first]]
        return words.starts[first] - origins, words.ends[first + sizes - 1] - origins

    scores = analysis.unit_scores(first, sizes) @ analysis.class_signs
    columns = KeyPhraseColumns(
        analysis.owners[first], *offsets(first, sizes), scores, targets.phrases, *offsets(targets.first, targets.sizes)
    )
    # Results outlive the batch, and need only a little of it.
    kept = dataclasses.replace(analysis, vectors_of=None)
    bias = dict(zip(analysis.classes, analysis.bias.tolist(), strict=True))

    def result(row: int, **fields: Any) -> Prediction:
        return Prediction(**fields, bias=bias, _phrases=functools.partial(_cut_of, kept, row))

    return Batch(texts, analysis.classes, analysis.probabilities(), columns, result)
