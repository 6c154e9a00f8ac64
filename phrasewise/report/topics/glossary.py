"""What one file's own words mean: which are things, which are events, and which belong together."""

import bisect
import enum
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from phrasewise.report.rows import Row
from phrasewise.report.topics.words import TOKEN, Role, Word, read_word

_NOUN_CUES = (Role.DETERMINER, Role.PREPOSITION, Role.OPINION)
_EDGE = Word("", "", Role.STOP)
_DOUBLED = re.compile(r"(.)\1")
_VOWELS = "aeiou"
# A shorter word is too often one letter from another word.
_SHORTEST_MISSPELT = 6


class Kind(enum.IntEnum):
    """What a term names. One of `UNKNOWN` kind is a topic only where the model gives it as a target."""

    THING = 0
    EVENT = 1
    UNKNOWN = 2


class Term(NamedTuple):
    """A word or a compound in a text that could be a topic.

    Attributes:
      key: The same for all its spellings and inflections.
      kind: Whether it is a thing or an event.
      start: Where it starts in the text.
      end: Where it ends.
      spelling: Its words in lower case.
    """

    key: str
    kind: Kind
    start: int
    end: int
    spelling: str


class _Uses:
    """How the sample uses each stem."""

    def __init__(self) -> None:
        self.all: Counter[str] = Counter()
        self.as_noun: Counter[str] = Counter()
        self.determined: Counter[str] = Counter()
        self.graded: Counter[str] = Counter()
        self.verbal: Counter[str] = Counter()
        self.past: Counter[str] = Counter()
        self.as_name: Counter[str] = Counter()
        self.as_target: Counter[str] = Counter()
        self.in_phrase: dict[int, Counter[str]] = {-1: Counter(), 1: Counter()}
        self.by_side: dict[int, Counter[str]] = {-1: Counter(), 0: Counter(), 1: Counter()}
        self.forms: Counter[Word] = Counter()
        self.pairs: Counter[tuple[Word, Word]] = Counter()
        self.handles: Counter[str] = Counter()
        self.rows = 0

    def add(self, row: Row) -> None:
        matches = list(TOKEN.finditer(row.text))
        words = [_EDGE, *(read_word(match[0]) for match in matches), _EDGE]
        self.rows += 1
        for before, word, after in zip(words, words[1:], words[2:], strict=False):
            if word.role > Role.ASPECT:
                if word.role is Role.HANDLE:
                    self.handles[word.form] += 1
                continue
            stem = word.stem
            self.forms[word] += 1
            self.by_side[row.side][stem] += 1
            if after.role <= Role.ASPECT or after.form in ("in", "out", "up", "off", "on"):
                self.pairs[word, after] += 1
            ends_noun = after.role is not Role.CONTENT or after.verbal or after.form.endswith("s")
            if before.role is Role.DEGREE:
                self.graded[stem] += 1
            elif before.role is Role.DETERMINER and ends_noun:
                self.determined[stem] += 1
            cued = before.role in _NOUN_CUES and not (word.verbal and before.role is not Role.DETERMINER)
            if (cued and ends_noun and not word.past) or after.form in ("is", "was", "are", "were"):
                self.as_noun[stem] += 1
            if word.capital and before.role not in (Role.STOP, Role.HANDLE):
                self.as_name[stem] += 1
        if row.phrases:
            self._add_phrases(row, [match.end() for match in matches], words[1:])

    def _add_phrases(self, row: Row, ends: list[int], words: Sequence[Word]) -> None:
        for start, end, side, target in row.phrases:
            inside = words[bisect.bisect_right(ends, start) : bisect.bisect_left(ends, end) + 1]
            about = (
                words[bisect.bisect_right(ends, target[0]) : bisect.bisect_left(ends, target[1]) + 1] if target else ()
            )
            self.in_phrase[side].update(word.stem for word in inside if word not in about)
            self.as_target.update(word.stem for word in about[-1:])

    def merge(self, same: dict[str, str]) -> None:
        """Counts each misspelt stem with the right one."""
        for word, count in self.forms.items():
            self.all[word.stem] += count
            self.verbal[word.stem] += count * word.verbal
            self.past[word.stem] += count * word.past
        for counts in [*vars(self).values(), *self.in_phrase.values(), *self.by_side.values()]:
            if isinstance(counts, Counter) and counts is not self.handles:
                for wrong in same.keys() & counts.keys():
                    counts[same[wrong]] += counts.pop(wrong)


def _slips(form: str) -> Iterator[str]:
    """Ways to misspell a word that seldom make another: a letter dropped, two swapped, or a wrong vowel."""
    form = _DOUBLED.sub(r"\1", form)
    yield form
    for at in range(1, len(form) - 1):
        yield form[:at] + form[at + 1 :]
        yield form[:at] + form[at + 1] + form[at] + form[at + 2 :]
        if form[at] in _VOWELS and len(form) > _SHORTEST_MISSPELT:
            yield from (form[:at] + vowel + form[at + 1 :] for vowel in _VOWELS)


def _misspellings(forms: Counter[Word]) -> dict[str, str]:
    """Maps the stem of each rare word that is one slip from a much commoner word to that word's stem."""
    stems: Counter[str] = Counter()
    for word, count in forms.items():
        stems[word.stem] += count
    long = [word for word, _ in forms.most_common() if len(word.form) >= _SHORTEST_MISSPELT]
    slips = {slip: word.stem for word in reversed(long[:1000]) if stems[word.stem] >= 3 for slip in _slips(word.form)}
    same = {}
    for word in long:
        right = slips.get(_DOUBLED.sub(r"\1", word.form))
        if right and stems[right] >= 3 * stems[word.stem]:
            same[word.stem] = right
    return {wrong: right for wrong, right in same.items() if right not in same}


class Glossary:
    """The terms of one file, learned from a sample of its rows."""

    def __init__(self, sample: Iterable[Row]) -> None:
        uses = self._uses = _Uses()
        # A text that is posted many times would make a compound of any two of its words.
        for row in {row.text: row for row in sample}.values():
            uses.add(row)
        self._same = _misspellings(uses.forms)
        uses.merge(self._same)
        self._companies = [name for name, count in uses.handles.items() if count >= max(2, uses.rows / 100)]
        self._company_stems = {read_word(name).stem for name in self._companies}
        self._kinds: dict[str, Kind | None] = {}
        self._compounds: dict[tuple[str, str], str] = {}
        self._join_split_words()
        self._find_compounds()
        words = sum(uses.all.values())
        self._usual = {side: sum(counts.values()) / max(1, words) for side, counts in uses.by_side.items()}

    def _stem(self, word: Word) -> str:
        return self._same.get(word.stem, word.stem)

    def _kind(self, stem: str) -> Kind | None:
        """What a stem names, or None for what is never a topic: an adjective, or the company that is addressed."""
        if stem not in self._kinds:
            self._kinds[stem] = self._judge(stem)
        return self._kinds[stem]

    def _judge(self, stem: str) -> Kind | None:
        uses = self._uses
        total, targets, nouns = uses.all[stem], uses.as_target[stem], uses.as_noun[stem]
        common = uses.determined[stem] >= 0.2 * total
        named = uses.as_name[stem] > 0.25 * total and not common
        # "Acme" is the company where rows are addressed to @Acme, or to @AcmeHelp if it is written as a name.
        if (stem in self._company_stems and not common) or (named and any(stem in name for name in self._companies)):
            return None
        verbal = uses.verbal[stem]
        if uses.past[stem] > 0.4 * total or (verbal > 0.3 * total and targets <= 0.3 * total and nouns <= 0.5 * total):
            return Kind.EVENT if uses.graded[stem] <= 0.3 * total else None
        if uses.graded[stem] > max(nouns, 0.1 * total):
            return None
        marked = uses.in_phrase[-1][stem] + uses.in_phrase[1][stem]
        if verbal and marked > 0.5 * total and targets <= 0.3 * total:
            return Kind.EVENT
        if targets > 0.15 * total or (nouns > 0.15 * total and not (named and total > 1)):
            return Kind.THING
        return Kind.EVENT if verbal else Kind.UNKNOWN

    def _join_split_words(self) -> None:
        """Reads "web site" as "website" and "log in" as "login", where the file has both."""
        uses = self._uses
        written: Counter[str] = Counter()
        for word, count in uses.forms.items():
            written[word.form.replace("-", "")] += count
        for (first, second), count in uses.pairs.items():
            joined = first.form + second.form
            if written[joined] >= count / 10:
                key = self._stem(read_word(joined))
                if second.role > Role.ASPECT or written[joined] >= count:
                    self._compounds[self._stem(first), self._stem(second)] = key
                    self._kinds[key] = Kind.THING

    def _find_compounds(self) -> None:
        """Finds the pairs of nouns that are used as one word, such as "customer service"."""
        uses = self._uses
        counts: Counter[tuple[str, str]] = Counter()
        sources: dict[tuple[str, str], list[tuple[Word, Word]]] = defaultdict(list)
        for (first, second), count in uses.pairs.items():
            pair = self._stem(first), self._stem(second)
            if second.role <= Role.ASPECT and not (first.past or second.past) and pair[0] != pair[1]:
                counts[pair] += count
                sources[pair].append((first, second))
        for pair, count in counts.items():
            first, second = sources[pair][0]
            if (
                count < max(2, uses.rows / 2000)
                or pair in self._compounds
                or Role.CONTENT not in (first.role, second.role)
            ):
                continue
            if second.role is Role.ASPECT:
                if self._kind(pair[0]) is not None:
                    self._compounds[pair] = pair[0]
            elif self._is_compound(pair, count, second.role is Role.VAGUE):
                key = self._compounds[pair] = " ".join(pair)
                self._kinds[key] = Kind.THING
                self._count_as(key, pair, count)
                for one, two in sources[pair]:  # The hashtag of a compound has no space.
                    self._same[read_word(one.form + two.form).stem] = key

    def _is_compound(self, pair: tuple[str, str], count: int, vague_head: bool) -> bool:
        uses = self._uses
        first, head = map(self._kind, pair)
        if first is None or head is None or head is Kind.EVENT:
            return False
        if vague_head or head is Kind.UNKNOWN:
            return count >= 0.3 * uses.all[pair[0]] and (vague_head or first is not Kind.THING or count > 2)
        return count >= 0.15 * uses.all[pair[1]] or (count >= 0.6 * uses.all[pair[0]] and count > 2)

    def _count_as(self, key: str, pair: tuple[str, str], count: int) -> None:
        """Gives a compound the habits of whichever of its words it mostly accounts for."""
        uses = self._uses
        source = min(pair, key=uses.all.__getitem__)
        for counts in (uses.as_target, *uses.in_phrase.values(), *uses.by_side.values()):
            counts[key] = round(counts[source] * count / uses.all[source])
        uses.as_target[key] = round(uses.as_target[pair[1]] * count / uses.all[pair[1]])
        uses.all[key] = count

    def uses(self, key: str) -> int:
        """How often the sample has a term."""
        return self._uses.all[key]

    def marked(self, key: str, side: int) -> float:
        """The share of a term's uses that lie in a key phrase of this side."""
        return self._uses.in_phrase[side][key] / (self._uses.all[key] + 1)

    def targeted(self, key: str) -> float:
        """The share of a term's uses that are a key phrase's target."""
        return self._uses.as_target[key] / (self._uses.all[key] + 1)

    def leaning(self, key: str, side: int) -> float:
        """0 for a term that is as common in rows of this side as elsewhere, 1 for one found only there."""
        usual = self._usual[side]
        share = (self._uses.by_side[side][key] + usual) / (self._uses.all[key] + 1)
        return (share - usual) / max(1 - usual, 0.1)

    def terms(self, text: str) -> tuple[list[Term], bool]:
        """A text's possible topics in order, and whether it has a word of contrast such as *but*."""
        matches = list(TOKEN.finditer(text))
        words = [read_word(match[0]) for match in matches]
        words.append(_EDGE)
        same, compounds = self._same, self._compounds
        terms, taken = [], -1
        content, last, kinds = Role.CONTENT, Role.ASPECT, self._kinds  # This loop is most of a report's own time.
        for place, word in enumerate(words):
            role = word.role
            if role > last or place == taken:
                continue
            after, stem = words[place + 1], same.get(word.stem, word.stem)
            key = compounds.get((stem, same.get(after.stem, after.stem)))
            if key and not (after.past or word.past and " " in key) and not self._yields(key, after, words[place + 2]):
                taken, spelling = place + 1, f"{word.form} {after.form}"
            elif role is content:
                key, spelling = stem, word.form
            else:
                continue
            if (kind := kinds[key] if key in kinds else self._kind(key)) is not None:
                start, end = matches[place].start(), matches[max(place, taken)].end()
                terms.append(Term(key, kind, start, end, spelling))
        return terms, Role.CONTRAST in [word.role for word in words]

    def _yields(self, key: str, second: Word, third: Word) -> bool:
        """Whether a compound's second word belongs to a commoner compound with the word after it."""
        rival = self._compounds.get((self._stem(second), self._stem(third)))
        return rival is not None and " " in rival and self.uses(rival) > self.uses(key)
