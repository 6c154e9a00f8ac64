"""Merging near-duplicate topics, counting their rows, and choosing their phrases and quotes."""

import array
import itertools
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from jaxtyping import Int

from phrasewise.report.rows import Row, RowStore
from phrasewise.report.topics.glossary import Glossary, Kind
from phrasewise.report.topics.mentions import Mention, find_mentions
from phrasewise.report.topics.words import read_word

# The glossary is learned from about this much text, spread evenly over the file.
_SAMPLE_CHARACTERS = 1_500_000
_PHRASES, _EXAMPLES = 5, 3
_SAID_ELSEWHERE = -1
_FIELDS = ["row", "side", "topic", "thing", "spelling", "start", "end", "wording", "merit"]
_MENTION = np.dtype([(name, np.int32) for name in _FIELDS])
_WORDS_BEFORE = re.compile(r"(?:(?<!\S)[\w'’]+ ){1,2}$")
_WORDS_AFTER = re.compile(r"(?: (?!and\b|but\b)[\w'’]+(?![:/\w])){1,3}(?<!\b\w)(?<!\b\w\w)(?<! the)(?<! for)\b")

Mentions = np.ndarray[tuple[int], np.dtype[np.void]]


def _marked(text: str, mention: Mention) -> tuple[int, int]:
    """What a quote marks: the key phrase or, where there is none, the topic with the words around it."""
    if mention.phrase:
        return mention.phrase[0], mention.phrase[1]
    start, end = mention.term.start, mention.term.end
    before, after = _WORDS_BEFORE.search(text, max(0, start - 30), start), _WORDS_AFTER.match(text, end)
    return before.start() if before else start, after.end() if after else end


def _merit(row: Row, mention: Mention) -> int:
    """How well a row would serve as a quote: the topic is stated, the label agrees, and it reads at a glance."""
    length = min(len(row.text), 60) - max(len(row.text) - 160, 0) // 4
    agrees = (row.side == mention.side) * (700 + round(100 * row.confidence))
    telling = bool(mention.phrase) and (mention.term.kind is Kind.EVENT or not mention.is_bare)
    return 200 * mention.stated + 400 * telling + agrees + max(length, -150)


def _usual_things(things: Counter[int], mentions: int) -> dict[int, int]:
    """The one or two things that an event mostly happens to, with their counts, or none if it happens to many."""
    for most in (1, 2):
        usual = dict(things.most_common(most))
        if sum(usual.values()) >= max(0.6 * things.total(), 0.4 * mentions) and min(usual.values()) > most:
            return usual
    return {}


def _without_echoes(found: Mentions, events: set[int]) -> Mentions:
    """Drops an event that is hardly ever named without a commoner one, as *fell* in "slipped and fell"."""
    faults = found[(found["side"] < 0) & np.isin(found["topic"], list(events))]
    common = Counter(faults["topic"].tolist()).most_common(50)
    rows = {topic: set(faults["row"][faults["topic"] == topic].tolist()) for topic, count in common if count >= 5}
    pairs = itertools.combinations(rows, 2)
    echoes = [rare for usual, rare in pairs if len(rows[rare] & rows[usual]) >= 0.8 * len(rows[rare])]
    return found[(found["side"] > 0) | ~np.isin(found["topic"], echoes)]


def _numbering() -> defaultdict[Any, int]:
    """A mapping that gives each new key the next number."""
    numbers: defaultdict[Any, int] = defaultdict()
    numbers.default_factory = numbers.__len__
    return numbers


class Topics:
    """Every complaint and praise in a file, as compact records from which any subset of rows can be summarised.

    Attributes:
      mentions: One record for each row, side and topic, in the order of the rows.
    """

    def __init__(self, rows: RowStore) -> None:
        self._rows = rows
        glossary = Glossary(rows.sample(_SAMPLE_CHARACTERS))
        keys, spellings, events = _numbering(), _numbering(), set()
        records = array.array("i")
        for number, row in enumerate(rows):
            for mention in find_mentions(row, glossary):
                term, (start, end) = mention.term, _marked(row.text, mention)
                wording = zlib.crc32(row.text[start:end].lower().encode(errors="replace")) >> 1
                thing = keys[mention.thing] if mention.thing else -1
                records.extend((number, mention.side, keys[term.key], thing, spellings[term.spelling], start, end))
                records.extend((wording, _merit(row, mention)))
                if term.kind is Kind.EVENT:
                    events.add(keys[term.key])
        self._keys, self._spellings = list(keys), list(spellings)
        found = np.frombuffer(records, _MENTION).copy()
        self._names = self._commonest_spellings(found, events)
        self._merge_heads(found, keys)
        found = self._pair_events(_without_echoes(found, events), events)
        found = found[np.lexsort((-found["merit"], found["topic"], found["side"], found["row"]))]
        identity = found[["row", "side", "topic"]]
        self.mentions: Mentions = found[np.r_[True, identity[1:] != identity[:-1]][: len(found)]]

    def _commonest_spellings(self, found: Mentions, events: set[int]) -> dict[tuple[int, int], str]:
        """Each topic's name, by side and number. An event reads best in a past form, so those count thrice."""
        counts = Counter(zip(*(found[name].tolist() for name in ("topic", "spelling")), strict=True))
        for topic, spelling in counts:
            if topic in events and read_word(self._spellings[spelling]).past:
                counts[topic, spelling] *= 3
        names = {topic: self._spellings[spelling] for (topic, spelling), _ in reversed(counts.most_common())}
        return {(side, topic): name for topic, name in names.items() for side in (-1, 1)}

    def _merge_heads(self, found: Mentions, keys: dict[str, int]) -> None:
        """Counts "service" as "customer service" where that is what the file mostly calls it."""
        counts = np.bincount(found["topic"], minlength=len(keys))
        by_head = defaultdict(list)
        for key, number in keys.items():
            if " " in key:
                by_head[key.rpartition(" ")[2]].append(number)
        same = np.append(np.arange(len(keys)), -1)
        for head, compounds in by_head.items():
            best = max(compounds, key=counts.__getitem__)
            if head in keys and counts[best] >= 0.4 * (counts[keys[head]] + counts[compounds].sum()):
                same[keys[head]] = best
        found["topic"], found["thing"] = same[found["topic"]], same[found["thing"]]

    def _pair_events(self, found: Mentions, events: set[int]) -> Mentions:
        """Names an event for the thing that it mostly happens to, as in "parcel lost".

        Its mentions with another thing then count for that thing alone. A thing of which little else is said gives
        way to the pair, so that the two do not stand side by side.
        """
        kept = np.ones(len(found), bool)
        for side in (-1, 1):
            places = np.flatnonzero(found["side"] == side)
            topics, things = found["topic"][places], found["thing"][places]
            counts = np.bincount(topics, minlength=len(self._keys))
            common = [topic for topic in np.argsort(-counts, kind="stable")[:200].tolist() if counts[topic] > 1]
            for event in filter(events.__contains__, common):
                named = things[(topics == event) & (things >= 0)].tolist()
                listed = Counter(thing for thing in named if thing not in events and counts[thing])
                usual = _usual_things(listed, int(counts[event]))
                if not usual:
                    continue
                subject = " or ".join(self._names[side, thing] for thing in usual)
                self._names[side, event] = f"{subject} {self._names[side, event]}"
                kept[places[(topics == event) & (things >= 0) & ~np.isin(things, list(usual))]] = False
                shared = np.isin(found["row"][places], found["row"][places[topics == event]])
                for thing, together in usual.items():
                    kept[places[topics == thing]] &= together < 0.8 * counts[thing]
                    # The thing's own phrases and quotes should show what else is said of it.
                    found["wording"][places[(topics == thing) & shared]] = _SAID_ELSEWHERE
        return found[kept]

    def name(self, side: int, topic: int) -> str:
        """What a topic is called."""
        return self._names[side, topic]

    def counts(self, mentions: Mentions, side: int) -> list[tuple[int, int]]:
        """Each topic of one side with its count of rows, the most frequent first."""
        counts = Counter(mentions["topic"][mentions["side"] == side].tolist())
        return sorted(counts.items(), key=lambda pair: (-pair[1], self._names[side, pair[0]]))

    def summarise(self, mentions: Mentions, side: int, most: int) -> list[dict[str, Any]]:
        """The commonest topics of one side among some of `self.mentions`, as the report's JSON has them."""
        mentions = mentions[mentions["side"] == side]
        return [
            {"topic": self._names[side, topic], "count": count, **self._evidence(mentions[mentions["topic"] == topic])}
            for topic, count in self.counts(mentions, side)[:most]
        ]

    def _evidence(self, mentions: Mentions) -> dict[str, Any]:
        """A topic's commonest phrases, and quotes that show different ones."""
        own = mentions["wording"] != _SAID_ELSEWHERE
        mentions = mentions[own] if own.any() else mentions
        wordings = mentions["wording"].tolist()
        order = np.argsort(-mentions["merit"], kind="stable").tolist()
        best = {wordings[place]: place for place in reversed(order)}
        counts = Counter(wordings[place] for place in order)
        typical = [best[wording] for wording, _ in counts.most_common(_PHRASES)]
        quotes = self._quotes(mentions, [*typical, *order[:_EXAMPLES]])
        examples = {quote["text"]: quote for quote in reversed(quotes)}
        return {
            "phrases": [quote["text"][quote["start"] : quote["end"]] for quote in quotes[: len(typical)]],
            "examples": [quote for quote in quotes if examples[quote["text"]] is quote][:_EXAMPLES],
        }

    def _quotes(self, mentions: Mentions, places: Iterable[int]) -> list[dict[str, Any]]:
        chosen = (mentions[place].item() for place in dict.fromkeys(places))
        return [
            {"row": (row := self._rows[index]).number, "text": row.text, "start": start, "end": end}
            for index, _, _, _, _, start, end, _, _ in chosen
        ]

    def split(self, strata: Int[np.ndarray, "rows"], count: int) -> "list[Mentions]":
        """The mentions of each stratum of rows, such as a group. Rows of stratum -1 are in none."""
        numbers = strata[self.mentions["row"]]
        order = np.argsort(numbers, kind="stable")
        return np.split(self.mentions[order], np.searchsorted(numbers[order], np.arange(count)))[1:]
