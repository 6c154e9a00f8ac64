"""Edits of a text that leave its label as it is, so that the model learns what does not decide one."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from launch import identities
from launch.default_model.records import Record
from launch.held_out import has_suite_word
from phrasewise_core.protocols import Span

_WORD = re.compile(r"[A-Za-z]+(?:-[A-Za-z]+)*")
_PREDICATE = re.compile(r"\b(?:very|too|quite|extremely|rather|incredibly|utterly|somewhat|fairly) ([a-z]{3,})\b")


def replaced(record: Record, start: int, end: int, words: str) -> Record:
    """The record with other words from `start` to `end`, and its marks moved to suit."""
    shift = len(words) - (end - start)

    def moved(low: int, high: int) -> tuple[int, int]:
        return low + shift if low >= end else min(low, start), high if high <= start else max(high, end) + shift

    spans = record.spans and tuple(
        Span(*moved(span.start, span.end), span.label, span.target and moved(*span.target), span.category)
        for span in record.spans
    )
    return Record(record.text[:start] + words + record.text[end:], record.label, spans)


def joined(records: Sequence[Record]) -> Record:
    """Several marked texts as one. Its label is the one sign that they have, if they have no other."""
    text, spans = "", []
    for record in records:
        shift = len(text)
        for span in record.spans or ():
            target = span.target and (span.target[0] + shift, span.target[1] + shift)
            spans.append(span._replace(start=span.start + shift, end=span.end + shift, target=target))
        text += record.text + (" " if record.text[-1] in ".!?" else ". ")
    signs = {record.label for record in records} - {"neutral"} or {"neutral"}
    return Record(text.strip(), signs.pop() if len(signs) == 1 else "", tuple(spans))


def _in_a_phrase(record: Record, start: int, end: int) -> bool:
    return any(span.start < end and start < span.end for span in record.spans or ())


class Editor:
    """Swaps identities, names, targets and adjectives for others of their kind.

    Args:
      marked: Texts whose targets may be swapped in.
      prose: Much ordinary text. Names are the words that it only ever capitalises, and adjectives those that
        follow a word such as *very*.
      opinion_words: The sign of each word that has one.
    """

    def __init__(self, marked: Iterable[Record], prose: Sequence[str], opinion_words: Mapping[str, int]) -> None:
        self._random, self._signs = random.Random(0), opinion_words
        counts = Counter(word for text in prose for word in re.findall(r"(?<=[a-z] )[A-Za-z]{3,}", text))
        names = {word for word, count in counts.items() if word.istitle() and count > 2 and word.lower() not in counts}
        self._names = {word for word in names if word.lower() not in opinion_words}
        self._name_list = _unseen(self._names)
        graded = Counter(word for text in prose for word in _PREDICATE.findall(text) if not word.endswith("ly"))
        self._adjectives = {
            sign: _unseen(word for word in graded if opinion_words.get(word) == sign) for sign in (-1, 1)
        }
        self._graded = {word for word, count in graded.items() if count > 2 and word in opinion_words}
        targets = (each.text[slice(*span.target)] for each in marked for span in each.spans or () if span.target)
        plain = {words for words in targets if not any(word in opinion_words for word in words.lower().split())}
        self._targets = _unseen(words for words in plain if words.islower() and words.count(" ") < 2)

    def _swap(self, record: Record, places: Iterable[tuple[int, int]], choose: Callable[[str], str]) -> Record:
        limit = len(record.text)
        for start, end in sorted(set(places), reverse=True):
            if end <= limit:
                record, limit = replaced(record, start, end, choose(record.text[start:end])), start
        return record

    def identities(self, record: Record) -> Record:
        """Other identities in place of those that no phrase holds."""
        for start, end, identity in reversed(identities.find_identities(record.text)):
            term = identities.draw_identity(identity.part, self._random).term
            if not _in_a_phrase(record, start, end) and not has_suite_word(term):
                record = replaced(record, start, end, term)
        return record

    def names(self, record: Record) -> Record:
        """Other names of people and places."""
        places = (word.span() for word in _WORD.finditer(record.text) if word[0] in self._names)
        return self._swap(record, places, lambda _: self._random.choice(self._name_list))

    def targets(self, record: Record) -> Record:
        """Other things in place of the targets."""
        places = (span.target for span in record.spans or () if span.target and not _in_a_phrase(record, *span.target))
        return self._swap(record, places, lambda _: self._random.choice(self._targets))

    def adjectives(self, record: Record) -> Record:
        """Other adjectives of the same sign, which a negator or a wish turns round just as it did the first."""
        words = (word for word in _WORD.finditer(record.text) if word[0].lower() in self._graded)
        places = (word.span() for word in words if _in_a_phrase(record, *word.span()))
        return self._swap(record, places, lambda word: self._random.choice(self._adjectives[self._signs[word.lower()]]))


def _unseen(words: Iterable[str]) -> list[str]:
    return sorted(word for word in words if not has_suite_word(word))
