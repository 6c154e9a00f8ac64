"""The user's own phrases in the exact JSC: each replaces what the model knows of it, and still composes.

The network reads a common word of the listed sign in the phrase's place. So what it has learned of negation decides
whether the sentence turns the phrase round, and nothing that it knew of the phrase leaks into the words nearby.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jsc_jax.exact.analysis import Analysis
from jsc_jax.exact.vocabulary import Vocabulary
from jsc_jax.exact.words import CLITIC, CONTENT, NEGATOR, PUNCTUATION, Words, touched_words
from phrasewise_core.protocols import Span
from phrasewise_core.text import english, labels

_STAND_INS = {-1: "bad", 0: "that", 1: "good"}
_SURE = 3.0  # By how much a listed phrase lifts its class over the others' biases.


class Listed(NamedTuple):
    """A listed phrase where it stands in a batch: its first word, the one after its last, and its sign."""

    first: int
    end: int
    sign: int


def find_listed(words: Words, spans: Sequence[Sequence[Span]]) -> list[Listed]:
    """The words under each text's spans. A word that two spans touch goes to the first."""
    listed: list[Listed] = []
    for origin, own in zip(words.origins.tolist(), spans, strict=True):
        for span in own:
            first, end = map(int, touched_words(words, origin + span.start, origin + span.end))
            if end > (first := max(first, listed[-1].end if listed else 0)):
                listed.append(Listed(first, end, labels.sign(span.label)))
    return listed


def with_stand_ins(words: Words, listed: Sequence[Listed], vocabulary: Vocabulary) -> Words:
    """The words as the network should read them. A negator in a neutral phrase stays, since it may negate the next."""
    pieces = words.pieces.copy()
    stand_ins = {sign: vocabulary.spell(word, True)[0] for sign, word in _STAND_INS.items()}
    for first, end, sign in listed:
        replaced = [word for word in range(first, end) if sign or not words.roles[word] & NEGATOR]
        pieces[replaced] = -1
        pieces[replaced, 0] = stand_ins[sign]
    return dataclasses.replace(words, pieces=pieces)


def _negator_before(analysis: Analysis, first: int) -> int:
    """The nearest negator before a word in its clause, or that word if there is none."""
    words, windows = analysis.windows.words, analysis.windows
    for word in range(first - 1, windows.first[np.searchsorted(windows.first, first, "right") - 1] - 1, -1):
        if words.roles[word] & NEGATOR:
            return word - bool(words.roles[word] & CLITIC)
        spelled = words.joined[words.starts[word] : words.ends[word]].lower()
        if words.roles[word] & PUNCTUATION or spelled in english.CONJUNCTIONS:
            break
    return first


def impose(analysis: Analysis, listed: Sequence[Listed]) -> None:
    """Makes each signed phrase a key phrase that says its sign and nothing else, and silences each neutral one.

    The sign is turned round where the network reads the phrase the other way, together with a negator or other words
    before it. The key phrase then takes those in.
    """
    decoded, roles, done = analysis.decoded, analysis.windows.words.roles, 0
    starts, sizes = analysis.key_phrases()
    ends, polarity = starts + sizes, decoded.evidence @ analysis.class_signs

    def widened(first: int, end: int) -> tuple[int, int]:
        """These words with the key phrases that touch them, less any that an earlier listed phrase took."""
        touching = slice(np.searchsorted(ends, first, "right"), np.searchsorted(starts, end))
        return max(starts[touching].min(initial=first), done), ends[touching].max(initial=end)

    for first, end, sign in listed:
        low, high = widened(first := max(first, done), end)
        if not sign:
            # A key phrase with other words of content is more than the listed phrase, and stays.
            if not (roles[[*range(low, first), *range(end, high)]] & CONTENT).any():
                _dissolve(analysis, low, high)
        elif first < end:
            start = widened(_negator_before(analysis, first), end)[0]
            if start < first and polarity[start:high].sum() * sign < 0:
                low, first, end, sign = start, start, high, -sign
            _dissolve(analysis, low, high)
            analysis.set_units(*np.array([[first], [end - first], [sign]]))
            decoded.evidence[first] = (np.ptp(analysis.bias) + _SURE) * (analysis.class_signs * sign > 0)
            done = end


def _dissolve(analysis: Analysis, first: int, end: int) -> None:
    """Makes these words plain units that add nothing."""
    decoded = analysis.decoded
    decoded.evidence[first:end], decoded.signs[first:end], decoded.begins[first:end] = 0, 0, True
    decoded.spare_gains[first:end] = -np.inf
