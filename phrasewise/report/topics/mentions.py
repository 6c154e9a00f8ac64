"""Which topics one row complains about or praises."""

import bisect
import math
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from phrasewise.report.rows import Phrase, Row
from phrasewise.report.topics.glossary import Glossary, Kind, Term

# How many tokens may lie between a key phrase and the thing that it is taken to be about.
_REACH = 8
# The most topics that a row is given from outside its key phrases.
_MOST_INFERRED = 3
# How often a file must use a word for its habits there to mean something.
_ESTABLISHED = 3
# The share of a term's uses from which its being in negative phrases, or its lean to negative rows, is a habit.
_TYPICAL = 0.35
_START, _END = operator.attrgetter("start"), operator.attrgetter("end")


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

    @property
    def is_bare(self) -> bool:
        """Whether the key phrase is no more than the topic's own words."""
        return self.phrase is not None and self.term.start <= self.phrase[0] and self.phrase[1] <= self.term.end


def _within(terms: Sequence[Term], start: int, end: int) -> Sequence[Term]:
    """The terms that touch a stretch of the text."""
    return terms[bisect.bisect_right(terms, start, key=_END) : bisect.bisect_left(terms, end, key=_START)]


def _head(terms: Sequence[Term], glossary: Glossary) -> Term:
    """The term that a target such as "fish in the tacos" is named for: the last noun of its first run of words.

    A noun that the file hardly uses otherwise gives way to a common one before it, as in "price tag", or else is
    kept together with the word before it, as in "dim sum".
    """
    run = [terms[0]]
    for term in terms[1:]:
        if term.start > run[-1].end + 1:
            break
        run.append(term)
    head = max(reversed(run), key=lambda term: (" " in term.key, term.kind is Kind.THING))
    if head is run[0] or " " in head.spelling or glossary.uses(head.key) >= _ESTABLISHED:
        return head
    before = run[run.index(head) - 1]
    if before.kind is Kind.THING and glossary.uses(before.key) >= _ESTABLISHED:
        return before
    key, spelling = f"{before.key} {head.key}", f"{before.spelling} {head.spelling}"
    return head._replace(key=key, start=before.start, spelling=spelling)


def _nearest(terms: Sequence[Term], text: str, start: int, end: int) -> Term | None:
    """The thing that a stretch of text most likely speaks of: the one it stands before, else the closest."""

    def distance(term: Term) -> float:
        gap = text[end : term.start] if term.start >= end else text[term.end : start]
        if any(mark in gap for mark in ".!?\n") or " but " in gap:
            return math.inf
        words = len(gap.split())
        return words + 3 * (gap.count(",") + gap.count(" and ")) + (term.start >= end) * (1 if words else -1)

    near = [term for term in _within(terms, start - 100, end + 100) if term.kind is Kind.THING]
    best = min(near, key=distance, default=None)
    return best if best and distance(best) <= _REACH else None


def _of_phrase(phrase: Phrase, terms: Sequence[Term], text: str, glossary: Glossary) -> Iterator[Mention]:
    """A key phrase's thing, which is its target, else in it, else near it; and the event that the phrase names."""
    start, end, side, target = phrase
    inside = _within(terms, start, end)
    about = _within(terms, *target) if target else []
    things = [term for term in inside if term.kind is Kind.THING]
    thing = _head(about or things, glossary) if about or things else None
    stated = thing is not None
    if not thing and not target:
        thing = _nearest(terms, text, start, end)
    if thing:
        yield Mention(side, thing, None, phrase, stated)
    for term in inside:
        if term in about or (thing and (thing.start <= term.start < thing.end or glossary.uses(term.key) < 2)):
            continue
        if term.kind is Kind.EVENT and glossary.leaning(term.key, side) > -0.1 and _is_its_own(term, side, glossary):
            yield Mention(side, term, thing and thing.key, phrase, True)
        elif term.kind is Kind.THING and side < 0 and glossary.marked(term.key, side) >= _TYPICAL:
            yield Mention(side, term, None, phrase, True)


def _is_its_own(term: Term, side: int, glossary: Glossary) -> bool:
    """Whether a verb carries this side's sentiment itself, and does not just stand in phrases that do."""
    least = 0.2 if side < 0 else 0.7  # What went well is nearly always said of a thing.
    return glossary.marked(term.key, side) >= max(least, glossary.marked(term.key, -side))


def _is_typical(term: Term, glossary: Glossary) -> bool:
    """Whether the file complains of a term so regularly that a negative row which names it does so too."""
    marked, leaning = glossary.marked(term.key, -1), glossary.leaning(term.key, -1)
    if term.kind is Kind.EVENT:
        uses = glossary.uses(term.key)
        return (marked >= _TYPICAL and uses > 1) or (min(2 * marked, leaning) >= _TYPICAL and uses > _ESTABLISHED)
    noticed = marked + glossary.targeted(term.key) >= _TYPICAL
    return term.kind is Kind.THING and noticed and leaning >= _TYPICAL and glossary.uses(term.key) > _ESTABLISHED


def _inferred(row: Row, terms: Sequence[Term], found: Sequence[Mention], glossary: Glossary) -> Iterator[Mention]:
    """What else a text offers on the side of its label.

    That is its likeliest thing where no key phrase gave one and, in a negative row, the file's typical complaints.
    """
    side = row.side
    said = [mention.term for mention in found if mention.side == side]
    taken = {mention.term.key for mention in found}
    free = {term.key: term for term in reversed(terms) if term.key not in taken}.values()
    loose = [phrase for phrase in row.phrases if phrase[2] == side and not phrase[3]]

    def weight(term: Term) -> float:
        key = term.key
        pull = glossary.targeted(key) + glossary.marked(key, side) + max(glossary.leaning(key, side), 0) / 2
        return (0.1 + pull) * math.log(1 + glossary.uses(key))

    chosen = [term for term in free if side < 0 and _is_typical(term, glossary)]
    if all(term.kind is Kind.EVENT for term in [*said, *chosen]):
        things = [term for term in free if term.kind is Kind.THING and glossary.leaning(term.key, side) > -0.5]
        chosen += sorted(things, key=weight)[-1:]
    if side < 0 and not said:
        events = [term for term in free if term.kind is Kind.EVENT and glossary.uses(term.key) >= _ESTABLISHED]
        chosen += [term for term in events if glossary.leaning(term.key, side) >= 0.5 and term not in chosen]
    for term in sorted(chosen, key=weight, reverse=True)[:_MOST_INFERRED]:
        if term.kind is Kind.EVENT:
            thing = _nearest(terms, row.text, term.start, term.end)
            yield Mention(side, term, thing and thing.key, None, False)
        else:
            phrase = min(loose, key=lambda phrase: abs(phrase[0] - term.start), default=None)
            yield Mention(side, term, None, phrase, False)


def _is_sincere(praise: Mention, faults: Sequence[Mention], contrast: bool, glossary: Glossary) -> bool:
    """Whether praise in a negative row is no sarcasm: it is set against a complaint about something else."""
    if any(fault.term.key == praise.term.key for fault in faults):
        return False
    aimed = praise.stated and any(fault.stated and fault.term.kind is not Kind.EVENT for fault in faults)
    return contrast or (aimed and glossary.leaning(praise.term.key, 1) > 0)


def find_mentions(row: Row, glossary: Glossary) -> list[Mention]:
    """A row's complaints and praise. A topic may be among them more than once."""
    if not (row.side or row.phrases):
        return []
    terms, contrast = glossary.terms(row.text)
    if not terms:
        return []
    found = [mention for phrase in row.phrases for mention in _of_phrase(phrase, terms, row.text, glossary)]
    if row.side < 0:
        faults = [mention for mention in found if mention.side < 0]
        found = [each for each in found if each.side < 0 or _is_sincere(each, faults, contrast, glossary)]
    elif row.side > 0 and not contrast:
        # A fault in a pleased text is believed only where the model says what it is about.
        found = [each for each in found if each.side > 0 or (each.phrase and each.phrase[3])]
    if row.side:
        found += _inferred(row, terms, found, glossary)
    return found
