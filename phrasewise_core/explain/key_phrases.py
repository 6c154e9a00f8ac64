"""The rules that turn any model's scored spans into key phrases: the few that a person would underline."""

import bisect
import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

from phrasewise_core.protocols import KeyPhrase, Target
from phrasewise_core.text.english import CONJUNCTIONS, STOP_WORDS, is_negator
from phrasewise_core.text.tokens import is_picture, tokenise

# A text may have this many key phrases, and one more for every so many tokens.
_FEWEST, _TOKENS_PER_PHRASE = 3, 12
# The most words between a negator and what it negates.
_REACH = 3

_PUNCTUATION, _CONJUNCTION, _FUNCTION, _NEGATOR, _CONTENT = range(5)


class Scored(NamedTuple):
    """A stretch of a text with a model's signed score for it and, where it knows one, its target's start and end."""

    start: int
    end: int
    score: float
    target: tuple[int, int] | None = None


@functools.lru_cache(maxsize=50_000)
def _kind(token: str) -> int:
    """What a token is. Emoticons and emoji count as content; handles, links and numbers as function words."""
    if is_picture(token):
        return _CONTENT
    word = token.lower()
    if not any(map(str.isalnum, word)):
        return _PUNCTUATION
    if is_negator(word.removeprefix("#")):
        return _NEGATOR
    if word in CONJUNCTIONS:
        return _CONJUNCTION
    nameless = word.startswith(("@", "http://", "https://", "www.")) or not any(map(str.isalpha, word))
    return _FUNCTION if nameless or word.partition("'")[0] in STOP_WORDS else _CONTENT


def _with_negation(kinds: list[int], first: int, last: int) -> tuple[int, int]:
    """Widens tokens `first` to `last` to take in what their last negator negates, and a negator that governs them."""
    ending = next((kind for kind in reversed(kinds[first : last + 1]) if kind >= _NEGATOR), None)
    if ending == _NEGATOR:
        for place in range(last + 1, min(last + _REACH + 2, len(kinds))):
            if kinds[place] <= _CONJUNCTION:
                break
            if kinds[place] == _CONTENT:
                last = place
                break
    if kinds[first] not in (_NEGATOR, _CONJUNCTION) and ending is not None:
        for place in range(first - 1, max(first - _REACH - 2, -1), -1):
            if kinds[place] <= _CONJUNCTION or kinds[place:first].count(_CONTENT) > 1:
                break
            if kinds[place] == _NEGATOR:
                return place, last
    return first, last


def _joined(left: Scored, right: Scored) -> Scored:
    target = max(left, right, key=lambda each: (each.target is not None, abs(each.score))).target
    return Scored(min(left.start, right.start), max(left.end, right.end), left.score + right.score, target)


def select(
    text: str,
    spans: Iterable[Scored | tuple[int, int, float]],
    threshold: float = 0.0,
    tidy: bool = False,
    rescore: Callable[[int, int], float] | None = None,
    negated_threshold: float | None = None,
) -> list[KeyPhrase]:
    """Chooses a text's key phrases among the spans that a model scored.

    Each span grows to whole words and loses the punctuation at its ends. A negator and what it negates become one
    phrase, and spans that then overlap are joined, with the sum of their scores. A phrase needs a content word, an
    emoticon or an emoji. Only the strongest few are kept.

    Args:
      text: The text.
      spans: Start, end, signed score and optionally the target's start and end. They may come in any order.
      threshold: A phrase's score must be further from zero than this.
      tidy: For a model whose units are not what people mark: also drops the function words at a phrase's ends, and
        joins neighbours of the same sign.
      rescore: Gives the score of a phrase with a negator from its start and end, in place of the sum.
      negated_threshold: Replaces `threshold` for a phrase with a negator, since *not bad* is milder than *good*.

    Returns:
      The key phrases, in the text's order and never overlapping.
    """
    if not (spans := [Scored(*span) for span in spans]):
        return []
    tokens = tokenise(text)
    starts, ends = [token.start for token in tokens], [token.end for token in tokens]
    kinds, weakest = [_kind(token.text) for token in tokens], _NEGATOR if tidy else _CONJUNCTION
    widened = []  # From here on, `start` and `end` are the first and the last token.
    for start, end, score, target in spans:
        touched = range(bisect.bisect_right(ends, start), bisect.bisect_left(starts, end))
        if inside := [place for place in touched if kinds[place] >= weakest]:
            widened.append(Scored(*_with_negation(kinds, inside[0], inside[-1]), score, target))
    groups: list[Scored] = []
    for span in sorted(widened, key=lambda span: span.start):
        if groups and span.start <= groups[-1].end + (tidy and span.score * groups[-1].score > 0):
            span = _joined(groups.pop(), span)
        groups.append(span)
    phrases = []
    for first, last, score, target in groups:
        start, end, held = starts[first], ends[last], kinds[first : last + 1]
        if _CONTENT not in held:
            continue
        score = round(float(rescore(start, end) if rescore and _NEGATOR in held else score), 4)
        if abs(score) > (negated_threshold if negated_threshold is not None and _NEGATOR in held else threshold):
            about = [Target(text[target[0] : target[1]], *target)] if target else []
            phrases.append(
                KeyPhrase(text[start:end], start, end, "positive" if score > 0 else "negative", score, about)
            )
    if len(phrases) > (most := _FEWEST + len(tokens) // _TOKENS_PER_PHRASE):
        phrases = sorted(sorted(phrases, key=lambda phrase: -abs(phrase.score))[:most], key=lambda phrase: phrase.start)
    return phrases
