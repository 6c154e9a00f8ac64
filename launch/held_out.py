"""What no bundled model may train on: the sentences that we show or test on, and near copies of them.

These are held_out.txt, the example file and `phrasewise check`'s suite. A sentence is a near copy of one of them if

- it is the same but for one word,
- their words of content are mostly the same, or
- it holds all of that one's words of content, where those are three or more.
"""

import csv
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from phrasewise.check.suite import texts_and_words
from phrasewise_core.text import english

_ROOT = Path(__file__).parents[1]
_SENTENCE_END, _WORD = re.compile(r"[.!?\n]+"), re.compile(r"[a-z]+")
_CONTRACTIONS = re.compile(r"\b(?:can'?t|cannot|won't)\b|n't\b|'m\b")
_SPELLED_OUT = {"n't": " not", "'m": " am", "won't": "will not"}
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s)$")
_MOSTLY = 2 / 3  # Dice's coefficient, at which two of three words agree.


def _sentences(text: str) -> Iterator[tuple[str, ...]]:
    plain = re.sub("[’`´]", "'", text.lower())
    plain = _CONTRACTIONS.sub(lambda match: _SPELLED_OUT.get(match[0], "can not"), plain)
    return (words for sentence in _SENTENCE_END.split(plain) if (words := tuple(_WORD.findall(sentence))))


@functools.cache
def _stem(word: str) -> str:
    return "" if word in english.STOP_WORDS else _ENDING.sub("", word)


def _content(words: tuple[str, ...]) -> frozenset[str]:
    return frozenset(filter(None, map(_stem, words)))


def _gapped(words: tuple[str, ...]) -> list[tuple[str, ...]]:
    """The sentence with each word in turn left blank. One of two words is no likeness."""
    return [(*words[:place], "", *words[place + 1 :]) for place in range(len(words))] if len(words) > 2 else []


def shown_texts() -> list[str]:
    """Every text that is held out."""
    listed = (_ROOT / "launch" / "held_out.txt").read_text("utf-8").splitlines()[1:]
    with open(_ROOT / "examples" / "customers.csv", encoding="utf-8", newline="") as stream:
        examples = [max(row, key=len) for row in csv.reader(stream)][1:]
    return [*listed, *examples, *texts_and_words()[0]]


@functools.cache
def _index() -> tuple[set[tuple[str, ...]], set[int], dict[str, list[frozenset[str]]]]:
    """The held-out sentences with a blank, their lengths, and their sets of content words under each of those."""
    sentences = {words for text in shown_texts() for words in _sentences(text)}
    by_word = defaultdict(list)
    for content in set(map(_content, sentences)):
        for word in content if len(content) > 1 else ():
            by_word[word].append(content)
    return {each for words in sentences for each in _gapped(words)}, set(map(len, sentences)), dict(by_word)


def is_held_out(text: str) -> bool:
    """Whether any sentence of a text is one that we show or test on, or a near copy of one."""
    gapped, lengths, by_word = _index()
    for words in _sentences(text):
        if len(words) in lengths and not gapped.isdisjoint(_gapped(words)):
            return True
        content = _content(words)
        for shown, shared in Counter([each for word in content for each in by_word.get(word, ())]).items():
            if shared > 1 and (2 * shared >= _MOSTLY * (len(content) + len(shown)) or shared == len(shown) > 2):
                return True
    return False


@functools.cache
def _suite_words() -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(map(re.escape, texts_and_words()[1]))})\b")


def has_suite_word(text: str) -> bool:
    """Whether a text uses one of the words that fill `check`'s frames. None that we write or swap in may."""
    return bool(_suite_words().search(text.lower()))
