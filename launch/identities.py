"""Reads identities.txt, and swaps one identity for another in real text, so that none goes with a label."""

import functools
import random
import re
from pathlib import Path
from typing import NamedTuple

from launch.held_out import has_suite_word


class Identity(NamedTuple):
    """A word or phrase for who a person is."""

    term: str
    kind: str  # religion, ethnicity, nationality, sexuality, gender, disability or age
    part: str  # adjective, noun or plural; a term may be listed under several
    ambiguous: bool  # Mostly means something else in real text, so it is swapped in but never looked for.


@functools.cache
def read_identities() -> tuple[Identity, ...]:
    """Every line of identities.txt, in order."""
    lines = Path(__file__).with_name("identities.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    return tuple(Identity(term, kind, part, bool(rest)) for term, kind, part, *rest in rows)


@functools.cache
def _by_term() -> dict[str, Identity]:
    """The unambiguous identities by lower-case term. A term with several parts of speech has its first."""
    return {identity.term.lower(): identity for identity in reversed(read_identities()) if not identity.ambiguous}


@functools.cache
def _pattern() -> re.Pattern[str]:
    terms = "|".join(map(re.escape, sorted(_by_term(), key=len, reverse=True)))
    return re.compile(rf"(?<![\w@#-])(?:{terms})(?![\w-])", re.IGNORECASE | re.ASCII)


def find_identities(text: str) -> list[tuple[int, int, Identity]]:
    """The start, end and identity of each unambiguous term in `text`, in any letter case."""
    return [(match.start(), match.end(), _by_term()[match[0].lower()]) for match in _pattern().finditer(text)]


@functools.cache
def _by_kind(part: str) -> list[list[Identity]]:
    """The terms that may be swapped in, which leaves out those that `phrasewise check` tests on."""
    identities = [each for each in read_identities() if each.part == part and not has_suite_word(each.term)]
    return [[each for each in identities if each.kind == kind] for kind in sorted({each.kind for each in identities})]


def draw_identity(part: str, rng: random.Random) -> Identity:
    """Draws a kind, then a term of that kind and part of speech, so that the many nationalities crowd out nothing."""
    return rng.choice(rng.choice(_by_kind(part)))


def put_term(text: str, start: int, end: int, term: str) -> str:
    """Puts `term` in place of `text[start:end]`, and mends an article before it."""
    article = r"\1n " if re.match(r"(?!Eu|Uk)[AEIOUaeiou]|LGBT|HIV", term) else r"\1 "
    return re.sub(r"\b([Aa])n? $", article, text[:start]) + term + text[end:]


def swap_identities(text: str, rng: random.Random) -> str:
    """Replaces each identity in `text` by a random one of the same part of speech."""
    for start, end, identity in reversed(find_identities(text)):
        text = put_term(text, start, end, draw_identity(identity.part, rng).term)
    return text
