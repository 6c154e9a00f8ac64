"""What JSC says of a text."""

import bisect
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jsc_jax.beam.classify.pipeline import Pipeline, Vote
from jsc_jax.beam.explain.unit_effects import run_effects, unit_effects
from jsc_jax.beam.segment.beam import Candidates
from phrasewise_core.explain import key_phrases, pages
from phrasewise_core.protocols import KeyPhrase
from phrasewise_core.text import labels, ragged
from phrasewise_core.text.english import is_negator
from phrasewise_core.text.tokens import phrase_words

# A unit whose score is nearer to zero than this is neutral.
NEUTRAL_BAND = 0.15
# The score that a key phrase needs, and how much more as its text becomes certainly neutral. Negation weakens a
# phrase, so that has a bound of its own. All were chosen on the dev splits of the marked phrases.
KEY_SCORE, KEY_SCORE_IF_NEUTRAL, KEY_SCORE_WHEN_NEGATED = 0.4, 2.0, 0.25


@dataclasses.dataclass(frozen=True)
class Phrase:
    """A word or phrase of the cut that is shown. `score` is how much the margin falls when it is deleted."""

    text: str
    start: int
    end: int
    label: str
    score: float


@dataclasses.dataclass(frozen=True)
class Candidate:
    """One way to cut the text that took part in the vote, with the ranker's score and the class it voted for."""

    units: list[str]
    score: float
    vote: str


@dataclasses.dataclass(frozen=True)
class Prediction(pages.Drawable):
    """JSC's result for one text.

    Attributes:
      phrases: The units of the best-ranked cut among those that voted for `label`.
      candidates: Every cut that voted, best-ranked first.
    """

    phrases: list[Phrase]
    candidates: list[Candidate]

    def to_dict(self) -> dict[str, Any]:
        """The record that `--format=jsonl` writes."""
        phrases, candidates = ([dict(vars(each)) for each in parts] for parts in (self.phrases, self.candidates))
        return super().to_dict() | {"phrases": phrases, "candidates": candidates}

    def _analysis_html(self) -> str:
        return pages.fragment(Path(__file__).parent / "templates" / "candidates.html", result=self)


def polarity_axis(classes: Sequence[str]) -> Float[np.ndarray, "classes"] | None:
    """The weights that turn the classes' margins into one signed score.

    The score is towards positive or, with two classes of other names, towards the second. With more there is none.
    """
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


def _agreeing(vote: Vote, winners: Int[np.ndarray, "texts"]) -> Int[np.ndarray, "texts"]:
    """Each text's best-ranked voter among those that voted for its label."""
    owners = vote.voters.texts
    dissents = vote.margins.argmax(axis=1) != winners[owners]
    return np.lexsort((dissents, owners))[ragged.starts(np.bincount(owners))]


def _key_units(result: Prediction, rescore: Callable[[int, int], float]) -> list[KeyPhrase]:
    spans = [
        (unit.start, unit.end, unit.score)
        for unit in result.phrases
        if abs(unit.score) > KEY_SCORE
        or (unit.label != "neutral" and any(map(is_negator, phrase_words(unit.text, "tweet"))))
    ]
    threshold = KEY_SCORE + KEY_SCORE_IF_NEUTRAL * result.probabilities.get("neutral", 0.0)
    return key_phrases.select(result.text, spans, threshold, rescore=rescore, negated_threshold=KEY_SCORE_WHEN_NEGATED)


def _add_key_phrases(
    pipeline: Pipeline, best: Candidates, results: Sequence[Prediction], axis: Float[np.ndarray, "classes"]
) -> None:
    """Fills in each result's key phrases. Those with a negator are found first, and then scored in one batch."""
    runs: dict[tuple[int, int, int], tuple[int, int]] = {}
    offsets = ragged.starts(best.counts).tolist()

    def note(number: int, start: int, end: int) -> float:
        units = results[number].phrases
        low = bisect.bisect_right(units, start, key=lambda unit: unit.end)
        high = bisect.bisect_left(units, end, key=lambda unit: unit.start)
        runs[number, start, end] = offsets[number] + min(low, high - 1), offsets[number] + high
        return 0.0

    for number, result in enumerate(results):
        result.key_phrases[:] = _key_units(result, functools.partial(note, number))
    if runs:
        effects = run_effects(pipeline, best, *np.array(list(runs.values())).T) @ axis
        scores = dict(zip(runs, effects.tolist(), strict=True))
        for number in {number for number, _, _ in runs}:
            rescore = functools.partial(lambda *place: scores[place], number)
            results[number].key_phrases[:] = _key_units(results[number], rescore)


def explain(
    pipeline: Pipeline, vote: Vote, probabilities: Float[np.ndarray, "texts classes"], classes: Sequence[str]
) -> list[Prediction]:
    """Turns a batch's vote into a result for each text, with the effect of each unit of the cut that is shown."""
    voters, winners = vote.voters, probabilities.argmax(axis=1)
    shown = _agreeing(vote, winners)
    best = voters.select(shown)
    judged = _judge(unit_effects(pipeline, best), np.repeat(winners, best.counts), classes)
    votes = vote.margins.argmax(axis=1).tolist()
    ballots = enumerate(zip(voters.places(), vote.scores.tolist(), votes, strict=True))
    results = []
    for text, count, chosen, winner, shares in zip(
        voters.lattice.strings,
        np.bincount(voters.texts).tolist(),
        shown.tolist(),
        winners.tolist(),
        probabilities.tolist(),
        strict=True,
    ):
        phrases, candidates = [], []
        for voter, (places, score, choice) in itertools.islice(ballots, count):
            if places:
                candidates.append(
                    Candidate([text[start:end] for start, end in places], round(score, 4), classes[choice])
                )
            if voter == chosen:
                phrases = [Phrase(text[start:end], start, end, *next(judged)) for start, end in places]
        results.append(Prediction(text, classes[winner], dict(zip(classes, shares, strict=True)), phrases, candidates))
    if (axis := polarity_axis(classes)) is not None and {-1, 1} <= set(map(labels.sign, classes)):
        _add_key_phrases(pipeline, best, results, axis)
    return results
