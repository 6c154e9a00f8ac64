"""Cutting a text into words, and what general English says of each: its stem and its role."""

import enum
import functools
import re
import tomllib
import unicodedata
from importlib import resources
from typing import NamedTuple

import Stemmer

# Links, addresses and escapes are taken whole, so that no part of one is read as a word.
TOKEN = re.compile(
    r"(?i:https?://|www\.)\S+|&#?\w{1,8};|\\u[0-9a-f]{4}|[@#]?\w++(?:(?:['’`´@-]|\.(?=com|org|net|co\b))\w++)*+"
    r"|[.!?\n]++|[^\w\s\"'’“”*$£€%]"
)
_APOSTROPHES = str.maketrans("’`´", "'''")
_STRETCHED = re.compile(r"(.)\1\1+")
_BRITISH = re.compile(r"(?<=...)(?:our(?=s?$|ed$|ing$|ite)|is(?=e[ds]?$|ing$|ation))")
_PLURAL_ACRONYM = re.compile(r"^([^\Waeiouy]{3,}|tv|pc|cd)s$")
_LONGEST_WORD = 30


class Role(enum.IntEnum):
    """What a word can do in a topic. The first three can be part of one."""

    CONTENT = 0
    VAGUE = 1
    ASPECT = 2
    OPINION = 3
    DETERMINER = 4
    PREPOSITION = 5
    DEGREE = 6
    GRAMMAR = 7
    HANDLE = 8
    CONTRAST = 9
    STOP = 10


class Word(NamedTuple):
    """A token in general English.

    Attributes:
      form: The token in lower case, without `#` or a possessive ending.
      stem: What its inflections and its British and American spellings share.
      role: What it can do in a topic.
      verbal: Whether it has the shape of a participle or a past tense, as *leaking* and *broken* have.
      past: Whether that shape is a past one.
      capital: Whether it is written as a name is.
    """

    form: str
    stem: str
    role: Role
    verbal: bool = False
    past: bool = False
    capital: bool = False


_ENGLISH = tomllib.loads(resources.files(__package__).joinpath("english.toml").read_text("utf-8"))
_STEMMER = Stemmer.Stemmer("english", 0)


def _stem(form: str) -> str:
    plain = _ENGLISH["irregular"].get(form, form).replace("-", "")
    plain = _PLURAL_ACRONYM.sub(r"\1", plain)
    return _STEMMER.stemWord(_BRITISH.sub(lambda match: "or" if match[0] == "our" else "iz", plain))


_BY_FORM = {
    form: role
    for name, role in [
        ("opinions", Role.OPINION),
        ("grammar", Role.GRAMMAR),
        ("time", Role.GRAMMAR),
        ("determiners", Role.DETERMINER),
        ("prepositions", Role.PREPOSITION),
        ("degrees", Role.DEGREE),
        ("contrasts", Role.CONTRAST),
    ]
    for form in _ENGLISH["forms"][name].split()
}
_BY_STEM = {
    _stem(form): role
    for name, role in [
        ("feelings", Role.OPINION),
        ("light_verbs", Role.GRAMMAR),
        ("vague", Role.VAGUE),
        ("aspects", Role.ASPECT),
    ]
    for form in _ENGLISH["stems"][name].split()
}


def _role(form: str, stem: str) -> Role:
    for spelling in (form, _STRETCHED.sub(r"\1", form), form.replace("-", "")):
        if spelling in _BY_FORM:
            return _BY_FORM[spelling]
    letters = form.replace("-", "")
    # "ps4" may be a topic, but not "2hrs" or a booking's code.
    nameless = not letters.removesuffix(letters[-1:] * letters[-1:].isdigit()).isalpha()
    if nameless or not 2 + letters.isascii() <= len(letters) <= _LONGEST_WORD and letters not in ("tv", "pc", "ad"):
        return Role.GRAMMAR
    if form.endswith("ly") and (
        _BY_FORM.get(form[:-2]) or form.endswith(("ally", "ably", "ibly", "ely", "tly", "gly"))
    ):
        return Role.GRAMMAR
    if all(part in _BY_FORM for part in form.split("-")):
        return Role.GRAMMAR
    return _BY_STEM.get(stem, Role.CONTENT)


@functools.lru_cache(maxsize=200_000)
def read_word(token: str) -> Word:
    """Describes one match of `TOKEN`."""
    if token[0] == "@" and len(token) > 1:
        return Word(token[1:].casefold(), "", Role.HANDLE)
    if not token.lstrip("#")[:1].isalnum():
        return Word(token, "", Role.STOP if token[0] in ".!?\n" else Role.GRAMMAR)
    form = unicodedata.normalize("NFKC", token.translate(_APOSTROPHES)).lower().lstrip("#").removesuffix("'s")
    form = _STRETCHED.sub(r"\1\1", form) if form.isalpha() and _STRETCHED.sub(r"\1", form) not in _BY_FORM else form
    stem = _stem(form)
    regular = form.endswith(("ed", "ing")) and stem != form.replace("-", "") and not form.endswith("eed")
    verbal = regular or (form in _ENGLISH["irregular"] and not form.endswith(("y", "s", "ren")))
    return Word(form, stem, _role(form, stem), verbal, verbal and form[-3:] != "ing", token.lstrip("#")[0].isupper())
