"""Edits of a text that leave its label as it is, so that the model learns what does not decide one."""

import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

from launch import identities
from launch.default_model.records import Record
from launch.held_out import has_suite_word
from phrasewise_core.protocols import Span
from phrasewise_core.text import english

_WORD = re.compile(r"[A-Za-z]+(?:-[A-Za-z]+)*")
_PREDICATE = re.compile(r"\b(?:very|too|quite|extremely|rather|incredibly|utterly|somewhat|fairly) ([a-z]{3,})\b")
_VERB = re.compile(r"\b(is|was|are|were) (?:(?:very|so|really|too|quite|pretty|extremely|super) )?$")
_NEGATORS = (" not", " not", "n't", "n't", " never", " not at all", " not too", "n't that", " not in the least")
_STATEMENT = re.compile(
    r"((?:The|This|That|These|Those|Their|Our|My|It|They)(?: (?!and|but|that|which)\w+){0,2}?) "
    r"(is|was|are|were|(?:look|feel|smell|sound|taste|work|fit)s?)( [\w ]+)([.!]*)"
)
_DOUBTS = ["don't think", "wouldn't say", "can't say", "do not feel", "never felt", "can't honestly claim"]
_DOUBTS += ["didn't think", "cannot pretend", "am not convinced", "don't believe", "would never say", "doubt"]
_BELIEFS = ("think", "would say", "have to say", "do feel", "always felt", "can't deny", "won't lie,", "am convinced")
_MENTIONS = ("I ordered", "We tried", "A word about", "Then there's", "Got", "I chose", "We went for", "Now for")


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


def statement(record: Record) -> re.Match[str] | None:
    """The subject, verb, rest and final mark of a short statement whose verdict follows its verb, with no negator."""
    match = _STATEMENT.fullmatch(record.text)
    if not match or _in_a_phrase(record, 0, match.end(2)) or any(map(english.is_negator, record.text.split())):
        return None
    return match


def _opened(record: Record, opening: str) -> Record:
    return replaced(replaced(record, 0, 1, record.text[0].lower()), 0, 0, f"{opening} ")


def as_question(record: Record) -> Record:
    """A short statement as the negative question that expects a yes. Any other text stays as it is."""
    if not (match := statement(record)):
        return record
    record, verb = replaced(record, *match.span(4), "?"), match[2]
    if verb in ("is", "was", "are", "were"):
        record, opening = replaced(record, match.end(1), match.end(2), ""), verb.title()
    else:
        record = replaced(record, *match.span(2), verb.removesuffix("s"))
        opening = "Does" if verb.endswith("s") else "Do"
    return _opened(record, f"{opening}n't")


def _in_a_phrase(record: Record, start: int, end: int) -> bool:
    return any(span.start < end and start < span.end for span in record.spans or ())


class Editor:
    """Swaps identities, names, targets and adjectives for others of their kind, and adds negators and targets.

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
        self._common_adjectives = {
            sign: [word for word in words if graded[word] > 5] for sign, words in self._adjectives.items()
        }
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

    def negated(self, record: Record) -> Record:
        """A negator and an adjective of the other sign, in the place of an adjective that is a phrase by itself."""
        for span in sorted(record.spans or (), key=lambda span: -span.start):
            before, _, word = record.text[: span.end].rpartition(" ")
            if word in self._graded and (verb := _VERB.search(f"{before} ")) and span.start > verb.end(1):
                sign = -self._signs[word]
                common = self._random.random() < 0.7
                other = self._random.choice(self._common_adjectives[sign] if common else self._adjectives[sign])
                words = f"{self._random.choice(_NEGATORS)} {other}"
                start = verb.start() if words.startswith("n't") else verb.end(1) + 1
                same = (each._replace(start=start) if each[:2] == span[:2] else each for each in record.spans or ())
                words = (verb[1] + words)[start - verb.start() :]
                return replaced(record._replace(spans=tuple(same)), start, span.end, words)
        return record

    def listed(self, record: Record) -> Record:
        """A second target beside one that opens its clause."""
        for span in record.spans or ():
            start, end = span.target or (0, 0)
            verb = re.match(" (is|was|are|were) ", record.text[end:])
            if not verb or not span.target or _in_a_phrase(record, start, end + verb.end(1)):
                continue
            link = self._random.choice((" and ", " and the ")) if start else " and "
            other, plural = self._random.choice(self._targets), "are" if verb[1] in ("is", "are") else "were"
            record = replaced(record, end, end + verb.end(1), f"{link}{other} {plural}")
            second, spans = (end + len(link), end + len(link + other)), record.spans or ()
            copies = (each._replace(target=second) for each in spans if each.target == span.target)
            return record._replace(spans=(*spans, *copies))
        return record

    def reported(self, record: Record) -> Record:
        """A statement as something that the writer believes or, with its sign turned round, doubts."""
        spans, draw = record.spans or (), self._random
        if not statement(record) or record.label not in ("negative", "positive") or len({*spans}) != 1:
            return record
        doubts = draw.random() < 0.7
        verb = draw.choice(_DOUBTS if doubts else _BELIEFS)
        record = _opened(record, f"I {verb}{draw.choice(('', '', ' that'))}")
        if not doubts:
            return record
        label = "negative" if record.label == "positive" else "positive"
        turned = (each._replace(label=label) for each in record.spans or ())
        return Record(record.text, label, (Span(2, 2 + len(verb), label), *turned))

    def with_pronoun(self, record: Record) -> Record:
        """A statement whose subject stands in a sentence of its own."""
        match = statement(record)
        if not match or " " not in match[1]:
            return record
        pronoun = "It" if match[2].endswith("s") else "They"
        return _opened(replaced(record, match.end(1), match.end(1), f". {pronoun}"), self._random.choice(_MENTIONS))

    def strangers(self, record: Record) -> Record:
        """Rare names in the place of identities, so that a people which the model has not met is no complaint."""
        places = (each[:2] for each in identities.find_identities(record.text) if not _in_a_phrase(record, *each[:2]))
        return self._swap(record, places, lambda _: self._random.choice(self._name_list))


def _unseen(words: Iterable[str]) -> list[str]:
    return sorted(word for word in words if not has_suite_word(word))
