"""Overruling a model that cannot be told what a phrase means: it reads the text without it, and we add the rest."""

import bisect
import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from phrasewise_core.predict.batch import Batch, KeyPhraseColumns
from phrasewise_core.protocols import KeyPhrase, Span
from phrasewise_core.text import english, labels
from phrasewise_core.text.tokens import normalise, tokenise

# A listed phrase multiplies the odds of its side by e to this power, which is also its score.
STRENGTH = 3.0
# The most words between a negator and the listed phrase that it turns round.
_REACH = 3
_OPPOSITE = {"negative": "positive", "neutral": "neutral", "positive": "negative"}
_LIGHT_WORDS = english.STOP_WORDS | english.FILLERS


def _negates(word: str) -> bool:
    return english.is_negator(word) or word in english.NEAR_NEGATORS


def _in_context(text: str, spans: Sequence[Span]) -> list[Span]:
    """What the listed phrases mean where they stand.

    One that follows a negator takes it in, and gets the opposite label. Only stop words may stand between them or,
    for praise, one other word: "didn't find it helpful" denies the praise, but "don't like being on hold" still
    complains. A negator that is listed as neutral is dropped where a word follows, since it still negates that word.
    """
    tokens = tokenise(text) if spans else []
    words, ends = [normalise(token.text) for token in tokens], [token.end for token in tokens]
    composed: list[Span] = []
    for span in spans:
        first, after = bisect.bisect_right(ends, span.start), bisect.bisect_left(ends, span.end) + 1
        if span.label == "neutral" and all(map(_negates, words[first:after])) and "".join(words[after:][:1]).isalpha():
            continue
        others = int(span.label == "positive")
        for place in range(first - 1, max(first - _REACH - 2, -1), -1):
            word, is_taken = words[place], composed and tokens[place].start < composed[-1].end
            if is_taken or word in english.CONJUNCTIONS or not word[:1].isalnum():
                break
            if _negates(word):
                span = Span(tokens[place].start, span.end, _OPPOSITE[span.label])
                break
            if (others := others - (word not in _LIGHT_WORDS)) < 0:
                break
        composed.append(span)
    return composed


def _blanked(text: str, spans: Sequence[Span]) -> str:
    """The text with spaces in place of the spans, so that every other word keeps its offset."""
    characters = list(text)
    for span in spans:
        characters[span.start : span.end] = " " * (span.end - span.start)
    return "".join(characters)


def _shifted(probabilities: Mapping[str, float], spans: Sequence[Span]) -> dict[str, float]:
    """Adds the listed phrases' evidence to the probabilities of the rest of the text.

    A text with a positive or negative phrase is no longer neutral, so nine tenths of neutral's probability go to
    those phrases' classes. Each phrase then raises the odds of its side.
    """
    signs = [labels.sign(span.label) for span in spans if span.label != "neutral"]
    shares = dict(probabilities)
    if not signs:
        return shares
    if "neutral" in shares:
        for sign in signs:
            side = [name for name in shares if labels.sign(name) == sign]
            shares[min(side, key=len)] += 0.9 * probabilities["neutral"] / len(signs)
        shares["neutral"] *= 0.1
    lead = max(-10, min(10, sum(signs)))
    odds = {name: share * math.exp(STRENGTH * max(0, lead * labels.sign(name))) for name, share in shares.items()}
    return {name: each / sum(odds.values()) for name, each in odds.items()}


def overrule(score: Callable[[Sequence[str]], Batch], texts: Sequence[str], spans: Sequence[Sequence[Span]]) -> Batch:
    """Scores texts with a model's step, and corrects the probabilities and key phrases of those that have spans."""
    spans = list(map(_in_context, texts, spans))
    whole, rows = score(texts), [row for row, own in enumerate(spans) if own]
    if not rows:
        return whole
    probabilities, key_phrases = np.array(whole.probabilities, float), [result.key_phrases for result in whole]
    for row, rest in zip(rows, score([_blanked(texts[row], spans[row]) for row in rows]), strict=True):
        text = texts[row]
        probabilities[row] = list(_shifted(rest.probabilities, spans[row]).values())
        phrases = [phrase for phrase in rest.key_phrases if text[phrase.start : phrase.end] == phrase.text]
        for start, end, label, *_ in spans[row]:
            if label != "neutral":
                phrases.append(KeyPhrase(text[start:end], start, end, label, STRENGTH * labels.sign(label)))
        key_phrases[row] = sorted(phrases, key=lambda phrase: phrase.start)
    return dataclasses.replace(whole, probabilities=probabilities, key_phrases=KeyPhraseColumns.of(key_phrases))
