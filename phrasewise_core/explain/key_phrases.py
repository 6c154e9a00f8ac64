"""The rules that turn the papers' models' scored spans into key phrases: the few that a person would underline."""

import bisect
import functools
from collections.abc import Callable, Sequence

from phrasewise_core.protocols import KeyPhrase
from phrasewise_core.text.english import CONJUNCTIONS, STOP_WORDS, is_negator
from phrasewise_core.text.tokens import is_picture, tokenise

# A text may have this many key phrases, and one more for every so many tokens.
_FEWEST, _TOKENS_PER_PHRASE = 3, 12
# The most words between a negator and what it negates.
_REACH = 3

_PUNCTUATION, _CONJUNCTION, _FUNCTION, _NEGATOR, _CONTENT = range(5)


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


def select(
    text: str,
    spans: Sequence[tuple[int, int, float]],
    threshold: float = 0.0,
    rescore: Callable[[int, int], float] | None = None,
    negated_threshold: float | None = None,
) -> list[KeyPhrase]:
    """Chooses a text's key phrases among the spans that a model scored.

    Each span grows to whole words and loses the punctuation and function words at its ends. A negator and what it
    negates become one phrase. Spans that then overlap, or are neighbours of one sign, are joined with the sum of their
    scores. A phrase needs a content word, an emoticon or an emoji. Only the strongest few are kept.

    Args:
      text: The text.
      spans: Each one's start, end and signed score. They may come in any order.
      threshold: A phrase's score must be further from zero than this.
      rescore: Gives the score of a phrase with a negator from its start and end, in place of the sum.
      negated_threshold: Replaces `threshold` for a phrase with a negator, since *not bad* is milder than *good*.

    Returns:
      The key phrases, in the text's order and never overlapping.
    """
    if not spans:
        return []
    tokens = tokenise(text)
    starts, ends = [token.start for token in tokens], [token.end for token in tokens]
    kinds = [_kind(token.text) for token in tokens]
    widened = []  # Each span's first token, last token and score.
    for start, end, score in spans:
        touched = range(bisect.bisect_right(ends, start), bisect.bisect_left(starts, end))
        if inside := [place for place in touched if kinds[place] >= _NEGATOR]:
            widened.append((*_with_negation(kinds, inside[0], inside[-1]), score))
    joined: list[tuple[int, int, float]] = []
    for first, last, score in sorted(widened, key=lambda span: span[0]):
        if joined and first <= joined[-1][1] + (score * joined[-1][2] > 0):
            first, earlier_last, earlier_score = joined.pop()
            last, score = max(earlier_last, last), earlier_score + score
        joined.append((first, last, score))
    phrases = []
    for first, last, score in joined:
        start, end, held = starts[first], ends[last], kinds[first : last + 1]
        if _CONTENT not in held:
            continue
        score = round(float(rescore(start, end) if rescore and _NEGATOR in held else score), 4)
        if abs(score) > (negated_threshold if negated_threshold is not None and _NEGATOR in held else threshold):
            phrases.append(KeyPhrase(text[start:end], start, end, "positive" if score > 0 else "negative", score))
    if len(phrases) > (most := _FEWEST + len(tokens) // _TOKENS_PER_PHRASE):
        phrases = sorted(sorted(phrases, key=lambda phrase: -abs(phrase.score))[:most], key=lambda phrase: phrase.start)
    return phrases
