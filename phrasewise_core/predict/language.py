"""Telling English from other languages, at a few microseconds for an ordinary English text.

Each distinct word of a text's beginning is evidence one way or the other, and the evidence is summed. Identifiers that
name the language cost more to load than a whole prediction, and we need only know whether it is English.
"""

import functools
import re
import tomllib
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import regex

from phrasewise_core.text import english


def _unaccented(word: str) -> str:
    return unicodedata.normalize("NFD", word).encode("ascii", "ignore").decode()


_LISTS = tomllib.loads(Path(english.__file__).with_name("other_languages.toml").read_text("utf-8"))
_SHARED = frozenset(_LISTS["shared"].split())
_LISTED = frozenset(" ".join(_LISTS["common"].values()).split())
_FOREIGN = (_LISTED | set(map(_unaccented, _LISTED)).difference(english.FREQUENT_WORDS[:1000])) - _SHARED
_KNOWN = frozenset(english.FREQUENT_WORDS)
# A short word must be commoner to count, since any language may have it by chance.
_PLAINLY_ENGLISH = (
    frozenset(word for rank, word in enumerate(english.FREQUENT_WORDS[:1000]) if len(word) > (1 if rank < 300 else 3))
    - _SHARED
    - _FOREIGN
)

# Most texts are settled at a glance, on bytes, which are lowered and split several times faster than a string.
_PLAIN_BYTES = frozenset(word.encode() for word in _PLAINLY_ENGLISH)
_FOREIGN_BYTES = frozenset(word.encode() for word in _FOREIGN)
_OTHER_LETTER = re.compile(r"[^\W\x00-\x7f]")
_AS_WORDS = bytes.maketrans(b'.,;!?"()*-', b" " * 10).lower()

_ENOUGH_EVIDENCE = 3
_GLANCED_CHARACTERS, _READ_CHARACTERS = 100, 400
# Handles, hashtags, links, markup, escapes, and quotes that were read in the wrong encoding.
_NO_PROSE = re.compile(r"[@#]\w+|(?:https?://|www\.)\S+|&\w+;|</?\w[^<>]*>|\\u\w{4}|â€\S*")
_WORD = regex.compile(r"(?<![\w'’])\p{L}[\p{L}\p{M}]*+(?!\w)|(?<=\b\p{L}['’])\p{L}{3,}")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}--\p{Common}]", regex.V1)
_UNSPACED_SCRIPT = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_REPEATS = re.compile(r"(.)\1+")


@functools.lru_cache(maxsize=50_000)
def _evidence(word: str, may_be_name: bool) -> float:
    """How strongly a word speaks for another language or, below zero, for English."""
    lower = word.lower()
    if not lower.isascii() and (letters := len(_OTHER_SCRIPT.findall(word, concurrent=False))):
        # A single letter is likely part of a face, such as ¯\_(ツ)_/¯. Without spaces, a run of letters is many words.
        return 0 if letters < 2 else 1.5 * letters if _UNSPACED_SCRIPT.search(word, concurrent=False) else 3
    if lower in _SHARED or len(lower) < 2:
        return 0
    if lower in _PLAINLY_ENGLISH:
        return -2
    borrowed = len(plain := _unaccented(lower)) == len(lower) > 3 and plain in _KNOWN  # Such as café.
    if lower in _FOREIGN or not (lower.isascii() or borrowed):
        return 0.5 if may_be_name else 2
    if borrowed or lower in _KNOWN or _REPEATS.sub(r"\1", lower) in _KNOWN:
        return -0.5 if len(lower) > 3 else 0
    return 0 if may_be_name else 0.9


def is_foreign(text: str) -> bool:
    """Whether a text is clearly not English. Slang, names and emoji alone are not enough."""
    glance = text[:_GLANCED_CHARACTERS].encode("utf-8", "replace").translate(_AS_WORDS).split()
    if (plain := len(_PLAIN_BYTES.intersection(glance))) >= 3 or 4 * plain >= len(glance):
        return False
    if plain and _FOREIGN_BYTES.isdisjoint(glance) and (text.isascii() or not _OTHER_LETTER.search(text)):
        return False
    prose = _NO_PROSE.sub(" ", unicodedata.normalize("NFKC", text[:_READ_CHARACTERS]))
    words, is_cased = dict.fromkeys(_WORD.findall(prose, concurrent=False)), not prose.isupper()
    evidence = sum(_evidence(word, is_cased and place > 0 and word[0].isupper()) for place, word in enumerate(words))
    return evidence >= max(_ENOUGH_EVIDENCE, len(words) / 3)


def language_of(texts: Sequence[str]) -> str | None:
    """The `language` of a model that learns from these texts: `en` if under one in fifty is foreign, else None."""
    sample = texts[:: max(1, len(texts) // 2000)]
    return "en" if 50 * sum(map(is_foreign, sample)) < len(sample) else None
