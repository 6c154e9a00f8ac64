"""What JSC says of a text."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jsc_jax.classify.pipeline import Pipeline, Verdict
from jsc_jax.explain.unit_effects import unit_effects
from phrasewise_core.pretrain.phrase_table import MAX_PHRASE_WORDS
from phrasewise_core.text import labels, ragged
from phrasewise_core.text.tokens import tokenise

NEUTRAL_BAND = 0.15


@dataclasses.dataclass(frozen=True)
class Phrase:
    """A unit of the best segmentation. `score` is how much the margin falls without it."""

    text: str
    start: int
    end: int
    label: str
    score: float


@dataclasses.dataclass(frozen=True)
class Candidate:
    """A segmentation that voted, with the ranker's score."""

    units: list[str]
    score: float
    vote: str


@dataclasses.dataclass(frozen=True)
class Prediction:
    text: str
    label: str
    probabilities: dict[str, float]
    phrases: list[Phrase]
    candidates: list[Candidate]

    def to_dict(self) -> dict[str, Any]:
        """The record that `--format=jsonl` writes."""
        return vars(self) | {
            name: [dict(vars(each)) for each in vars(self)[name]] for name in ("phrases", "candidates")
        }

    def _repr_html_(self) -> str:
        from jsc_jax.explain.pictures import page

        return "".join(page([self], whole=False))


def polarity_axis(classes: Sequence[str]) -> Float[np.ndarray, "classes"] | None:
    """Turns margins into one signed number: towards positive or, of two classes with other names, the second."""
    signs = np.array([labels.sign(name) for name in classes], float)
    if {-1, 1} <= set(signs):
        return signs / 2 / np.where(signs > 0, (signs > 0).sum(), (signs < 0).sum())
    if len(classes) == 2:
        return np.array([0.5, -0.5] if signs[0] > signs[1] else [-0.5, 0.5])
    return None


def _judge(effects: np.ndarray, winners: np.ndarray, classes: Sequence[str]) -> Iterator[tuple[str, float]]:
    """Each unit's label and score. Without an axis, the score is its support for the text's own class."""
    axis = polarity_axis(classes)
    if axis is None:
        scores = effects[np.arange(len(effects)), winners] - effects.mean(axis=1)
        names = np.array(classes, object)[effects.argmax(axis=1)]
    else:
        scores = effects @ axis
        poles = labels.STANDARD[2] if len(classes) > 2 else [classes[end] for end in axis.argsort().tolist()]
        names = np.array(poles, object)[(scores > 0).astype(int)]
    scores = scores.round(4) + 0.0
    return zip(np.where(np.abs(scores) < NEUTRAL_BAND, "neutral", names).tolist(), scores.tolist(), strict=True)


def explain(
    pipeline: Pipeline, verdict: Verdict, probabilities: Float[np.ndarray, "texts classes"], classes: Sequence[str]
) -> Iterator[Prediction]:
    voters, winners = verdict.voters, probabilities.argmax(axis=1)
    voter_counts = np.bincount(voters.texts)
    best = voters.select(ragged.starts(voter_counts))
    judged = _judge(unit_effects(pipeline, best), np.repeat(winners, best.counts), classes)
    first, extra = np.divmod(voters.cells, MAX_PHRASE_WORDS)
    first = ragged.positions(voters.lattice.texts.lengths)[first]
    spans = zip(first.tolist(), (first + extra).tolist(), strict=True)
    ballots = zip(voters.counts.tolist(), verdict.scores.tolist(), verdict.margins.argmax(axis=1).tolist(), strict=True)
    for text, count, winner, shares in zip(
        voters.lattice.strings, voter_counts.tolist(), winners.tolist(), probabilities.tolist(), strict=True
    ):
        tokens, phrases, candidates = tokenise(text), [], []  # type: ignore[var-annotated]
        for units, score, vote in itertools.islice(ballots, count):
            places = [(tokens[low].start, tokens[high].end) for low, high in itertools.islice(spans, units)]
            if tokens:
                candidates.append(Candidate([text[start:end] for start, end in places], round(score, 4), classes[vote]))
            phrases = phrases or [Phrase(text[start:end], start, end, *next(judged)) for start, end in places]
        yield Prediction(text, classes[winner], dict(zip(classes, shares, strict=True)), phrases, candidates)
