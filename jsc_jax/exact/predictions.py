"""What the exact JSC says of a text, made from the arrays of a whole batch only as far as it is read."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jsc_jax.exact.decoding import Reading
from jsc_jax.exact.words import Words, touched_words
from phrasewise_core.explain.pages import Drawable
from phrasewise_core.predict.batch import Batch, KeyPhraseColumns
from phrasewise_core.protocols import Span
from phrasewise_core.text import labels, ragged

_NAMES = ("neutral", "positive", "negative")  # By sign, so that -1 is the last.
_SURE = 3.0  # By how much a span that the user marks lifts its class over the others' biases.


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

    _analysis: "Analysis" = dataclasses.field(repr=False, compare=False)
    _number: int = dataclasses.field(repr=False, compare=False)

    @property
    def bias(self) -> dict[str, float]:
        return dict(zip(self.probabilities, self._analysis.bias.tolist(), strict=True))

    @functools.cached_property
    def phrases(self) -> list[Phrase]:  # type: ignore[override]
        """Every unit of the cut, in order."""
        return self._analysis.phrases(self._number)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"phrases": [dict(vars(phrase)) for phrase in self.phrases], "bias": self.bias}


@dataclasses.dataclass(frozen=True, eq=False)
class Analysis:
    """The model's reading of a batch of texts, with all their words end to end."""

    classes: tuple[str, ...]
    bias: Float[np.ndarray, "classes"]
    words: Words
    reading: Reading

    @functools.cached_property
    def _axis(self) -> Float[np.ndarray, "classes"]:
        return np.array([labels.sign(name) for name in self.classes], float)

    @functools.cached_property
    def _first_words(self) -> list[int]:
        return [0, *np.cumsum(self.words.counts).tolist()]

    def probabilities(self) -> Float[np.ndarray, "texts classes"]:
        owners, count = ragged.owners(self.words.counts), len(self.words.counts)
        logits = self.bias + np.stack([np.bincount(owners, each, count) for each in self.reading.evidence.T], axis=1)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds[self.words.counts == 0] = labels.blank_probabilities(self.classes)
        return odds / odds.sum(axis=1, keepdims=True)

    def impose(self, spans: Sequence[Sequence[Span]]) -> None:
        """Makes each span one unit that says its label and nothing else. The lattice must have left its words plain."""
        reading, lift = self.reading, np.ptp(self.bias) + _SURE
        for origin, span in (
            (origin, span) for origin, own in zip(self.words.origins, spans, strict=True) for span in own
        ):
            first, end = touched_words(self.words, origin + span.start, origin + span.end)
            if end > first:
                sign = labels.sign(span.label)
                reading.evidence[first:end] = reading.sizes[first:end] = reading.signs[first:end] = 0
                reading.evidence[first] = lift * (self._axis * sign > 0)
                reading.sizes[first], reading.signs[first] = end - first, sign
                if first <= first + reading.target_offsets[first] < end:
                    reading.target_sizes[first] = 0

    def _unit_scores(self, first: np.ndarray) -> Float[np.ndarray, "units classes"]:
        sizes = self.reading.sizes[first].astype(np.int64)
        evidence = self.reading.evidence[ragged.ranges(first, sizes)].astype(float)
        return np.add.reduceat(evidence, ragged.starts(sizes)) if len(first) else evidence

    def phrases(self, number: int) -> list[Phrase]:
        words, origin, (low, high) = self.words, self.words.origins[number], self._first_words[number : number + 2]
        first = low + np.flatnonzero(self.reading.sizes[low:high])
        scores = self._unit_scores(first)
        starts, ends = words.starts[first] - origin, words.ends[first + self.reading.sizes[first] - 1] - origin
        columns = starts, ends, self.reading.signs[first], (scores @ self._axis).round(4) + 0.0, scores.round(6)
        return [
            Phrase(
                words.joined[origin + start : origin + end],
                *(start, end, _NAMES[sign], score),
                dict(zip(self.classes, each, strict=True)),
            )
            for start, end, sign, score, each in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def batch(self, texts: Sequence[str]) -> Batch:
        words, reading = self.words, self.reading
        first = np.flatnonzero(reading.signs)
        owners = np.searchsorted(self._first_words, first, "right") - 1
        last, sizes = first + reading.sizes[first] - 1, reading.target_sizes[first]
        target = np.where(sizes > 0, first + reading.target_offsets[first], first)
        places = words.starts[first], words.ends[last], words.starts[target], words.ends[target + sizes - 1]
        scores = (self._unit_scores(first) @ self._axis).round(4)
        starts, ends, lows, highs = (each - words.origins[owners] for each in places)
        aimed = np.flatnonzero(sizes)
        key_phrases = KeyPhraseColumns(owners, starts, ends, scores, aimed, lows[aimed], highs[aimed])
        return Batch(texts, self.classes, self.probabilities(), key_phrases, self._result)

    def _result(self, row: int, **fields: Any) -> Prediction:
        return Prediction(**fields, _analysis=self, _number=row)
