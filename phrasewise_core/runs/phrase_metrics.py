"""How well predicted phrases, and their targets, match those that people marked."""

import bisect
import re
from collections.abc import Iterable, Sequence

import numpy as np

from phrasewise_core.protocols import KeyPhrase, Span
from phrasewise_core.runs.metrics import Outcomes

_WORD = re.compile(r"\S+")
_SIGNED = ("negative", "positive")


def _as_spans(phrases: Sequence[KeyPhrase]) -> list[Span]:
    """Key phrases as people's marks are written: one with two targets stands twice."""
    return [
        Span(phrase.start, phrase.end, phrase.label, (target.start, target.end) if target else None)
        for phrase in phrases
        for target in [phrase.target, *phrase.targets[1:]]
    ]


def _pairs(text: str, spans: Iterable[Span], targets: bool) -> set[tuple[int, str]]:
    """Each white-space word that a signed span touches (or that its target touches), with the sign."""
    words = [word.span() for word in _WORD.finditer(text)]
    starts, ends = [start for start, _ in words], [end for _, end in words]
    pairs = set()
    for span in spans:
        place = span.target if targets else (span.start, span.end)
        if place and span.label in _SIGNED:
            touched = range(bisect.bisect_right(ends, place[0]), bisect.bisect_left(starts, place[1]))
            pairs |= {(word, span.label) for word in touched}
    return pairs


def pair_outcomes(
    texts: Sequence[str], marked: Sequence[Sequence[Span]], predicted: Sequence[Sequence[KeyPhrase]], targets: bool
) -> Outcomes:
    """Compares people's spans with a model's key phrases, word by word.

    Args:
      texts: The texts.
      marked: For each text, the spans that people marked.
      predicted: For each text, the model's key phrases.
      targets: Whether to compare what the phrases are about, rather than the phrases themselves.

    Returns:
      One decision for each pair of a word and a sign that either side has. `gold` and `predicted`
      are 1 where that side has the pair.
    """
    rows = []
    for number, (text, spans, phrases) in enumerate(zip(texts, marked, predicted, strict=True)):
        gold, ours = _pairs(text, spans, targets), _pairs(text, _as_spans(phrases), targets)
        rows += [(number, pair in gold, pair in ours) for pair in sorted(gold | ours)]
    return Outcomes(*np.array(rows, np.int64).reshape(-1, 3).T)


def pair_f1(outcomes: Outcomes) -> float:
    """F1 from the counts summed over all texts: `phrase_f1`, or `target_f1`. It is 0 if neither side has a pair."""
    both = np.sum(outcomes.gold & outcomes.predicted)
    return float(2 * both / max(outcomes.gold.sum() + outcomes.predicted.sum(), 1))
