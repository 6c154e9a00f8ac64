"""Which topics one row complains about or praises."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from phrasewise.report.rows import Phrase, Row
from phrasewise.report.topics.glossary import Glossary, Kind, Term

# How many tokens may lie between a key phrase and the thing that it is taken to be about.
_REACH = 8
# The most things, and the most events, that a row is given from outside its key phrases.
_MOST_INFERRED = 2
# An event is a complaint wherever it occurs if this much of its use is in negative phrases, or leans to negative rows.
_TYPICAL = 0.35


class Mention(NamedTuple):
    """One row's complaint or praise about one topic.

    Attributes:
      side: -1 for a complaint and 1 for praise.
      term: The topic as the text has it.
      thing: For an event, the key of the thing that it happened to, if the text says.
      phrase: The key phrase that speaks of it, if there is one.
      stated: Whether the topic is that phrase's target or lies in it, rather than being inferred.
    """

    side: int
    term: Term
    thing: str | None
    phrase: Phrase | None
    stated: bool


def _within(terms: Sequence[Term], start: int, end: int) -> list[Term]:
    return [term for term in terms if term.start < end and term.end > start]


def _head(terms: Sequence[Term]) -> Term:
    """The term that a target such as "fish in the tacos" is named for: the last noun of its first run of words."""
    run = [terms[0]]
    for term in terms[1:]:
        if term.start > run[-1].end + 1:
            break
        run.append(term)
    return max(reversed(run), key=lambda term: (" " in term.key, term.kind is Kind.THING))


def _nearest(terms: Sequence[Term], text: str, start: int, end: int) -> Term | None:
    """The thing that a stretch of text most likely speaks of: the one it stands before, else the closest."""

    def distance(term: Term) -> float:
        gap = text[end : term.start] if term.start >= end else text[term.end : start]
        if any(mark in gap for mark in ".!?\n") or " but " in gap:
            return math.inf
        words = len(gap.split())
        return words + 3 * (gap.count(",") + gap.count(" and ")) + (term.start >= end) * (1 if words else -1)

    near = [term for term in terms if term.kind is Kind.THING and term.start - end > -80 and term.end - start < 200]
    best = min(near, key=distance, default=None)
    return best if best and distance(best) <= _REACH else None


def _of_phrase(phrase: Phrase, terms: Sequence[Term], text: str, glossary: Glossary) -> Iterator[Mention]:
    """A key phrase's thing, which is its target, else in it, else near it; and the event that the phrase names."""
    start, end, side, target = phrase
    inside = _within(terms, start, end)
    about = _within(terms, *target) if target else []
    things = [term for term in inside if term.kind is Kind.THING]
    thing = _head(about) if about else _head(things) if things else None
    stated = thing is not None
    if not thing and not target:
        thing = _nearest(terms, text, start, end)
    if thing:
        yield Mention(side, thing, None, phrase, stated)
    for term in inside:
        if term is thing or term in about:
            continue
        if term.kind is Kind.EVENT and glossary.leaning(term.key, side) > -0.1 and _is_its_own(term, side, glossary):
            yield Mention(side, term, thing and thing.key, phrase, True)
        elif term.kind is Kind.THING and side < 0 and glossary.marked(term.key, side) >= _TYPICAL:
            yield Mention(side, term, None, phrase, True)


def _is_its_own(term: Term, side: int, glossary: Glossary) -> bool:
    """Whether a verb carries this side's sentiment itself, and does not just stand in phrases that do."""
    return glossary.marked(term.key, side) >= max(0.2, glossary.marked(term.key, -side))


def _inferred(row: Row, terms: Sequence[Term], found: Sequence[Mention], glossary: Glossary) -> Iterator[Mention]:
    """What else a text offers, where its key phrases gave no thing or no event on the side of its label."""
    side = row.side
    others = {mention.term for mention in found if mention.side != side}
    kinds = {mention.term.kind is Kind.EVENT for mention in found if mention.side == side}
    free = {term.key: term for term in reversed(terms) if term not in others}.values()
    own = [phrase for phrase in row.phrases if phrase[2] == side]

    def weight(term: Term) -> float:
        key = term.key
        pull = glossary.targeted(key) + glossary.marked(key, side) + max(glossary.leaning(key, side), 0) / 2
        return (0.1 + pull) * math.log(1 + glossary.uses(key))

    def mention(term: Term, thing: Term | None) -> Mention:
        phrase = min(own, key=lambda phrase: abs(phrase[0] - term.start), default=None)
        return Mention(side, term, thing and thing.key, phrase if not kinds or term.kind is Kind.THING else None, False)

    if False not in kinds:
        things = [term for term in free if term.kind is Kind.THING and glossary.leaning(term.key, side) > -0.5]
        things.sort(key=weight, reverse=True)
        for term in things[: _MOST_INFERRED if side < 0 else 1]:
            if weight(term) >= weight(things[0]) / 2:
                yield mention(term, None)
    if True not in kinds and side < 0:
        events = [
            term
            for term in free
            if term.kind is Kind.EVENT
            and (
                glossary.marked(term.key, side) >= _TYPICAL
                or (glossary.leaning(term.key, side) >= 1.5 * _TYPICAL and not kinds and glossary.uses(term.key) > 2)
            )
        ]
        for term in sorted(events, key=weight, reverse=True)[:_MOST_INFERRED]:
            yield mention(term, _nearest(terms, row.text, term.start, term.end))


def find_mentions(row: Row, glossary: Glossary) -> list[Mention]:
    """A row's complaints and praise.

    Praise in a negative row is taken for sarcasm, unless the row sets it against a complaint about something else.
    """
    if not (row.side or row.phrases):
        return []
    terms, contrast = glossary.terms(row.text)
    if not terms:
        return []
    found = [mention for phrase in row.phrases for mention in _of_phrase(phrase, terms, row.text, glossary)]
    if row.side < 0:
        faults = {mention.term.key for mention in found if mention.side < 0}
        two_sided = contrast or any(side < 0 and target for _, _, side, target in row.phrases)
        found = [each for each in found if each.side < 0 or (two_sided and each.term.key not in faults)]
    if row.side:
        found += _inferred(row, terms, found, glossary)
    return found
