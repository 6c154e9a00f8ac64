"""Counting each topic's rows, and choosing its name, its phrases and its quotes."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasewise.report.rows import Rows
from phrasewise.report.topics import grouping
from phrasewise.report.topics.mentions import Mentions
from phrasewise.report.topics.terms import INSIDE, NEARBY, TARGET, Terms
from phrasewise_core.io.console import log

SIDES = {"complaints": -1, "praise": 1}
# In the place of a topic, this stands for a verdict on the thing itself.
_OVERALL = -1
_FIELDS = ("row", "side", "topic", "term", "start", "end", "wording", "merit")
_SAMPLE_CHARACTERS, _PHRASES, _ALSO = 300_000, 5, 10
# A phrase is faint below this share of the mean strength.
_FAINT = 0.35
# Where a row both faults and praises a topic, the phrases that agree with the whole text weigh up to this much more.
_LEAN = 0.3
# A quote may fall this far short of its topic's best.
_MERIT_RANGE = 170


def mean_rating(ratings: Float[np.ndarray, "rows"] | None, rows: Int[np.ndarray, "some"]) -> dict[str, float | None]:
    """The field `rating` for some rows, if the file has ratings. It is None if these have none."""
    if ratings is None:
        return {}
    given = ratings[rows][np.isfinite(ratings[rows])]
    return {"rating": float(given.mean()) if len(given) else None}


def _by_count(values: Int[np.ndarray, "items"], most: int | None = None) -> list[int]:
    """The different values, the commonest first."""
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[np.argsort(-counts, kind="stable")[:most]].tolist()


class Topics:
    """Every complaint and praise in a file, as compact records from which any subset of rows can be summarised.

    Attributes:
      mentions: One record for each row and topic, in the order of the rows. A row that both faults and praises a
        topic counts on the side of its stronger phrases.
      names: For each side, each topic's name by its number.
    """

    def __init__(self, rows: Rows, phrases: Mentions, named: Mapping[str, Sequence[str]]) -> None:
        self._rows, self._wordings = rows, list(phrases.wordings)
        step = 1 + int(phrases.column("length").sum()) // _SAMPLE_CHARACTERS
        terms = Terms(phrases, map(rows.__getitem__, range(0, len(rows), step)), [*itertools.chain(*named.values())])
        links, topics = grouping.assign(terms, [len(examples) for examples in named.values()])
        self._terms = terms.names
        signs = np.sign(phrases.column("score")[links["phrase"]])
        own = dict(enumerate(named, len(terms.names)))
        self.names = {side: _names(terms, links, topics, signs == side) | own for side in SIDES.values()}
        merits = _merits(phrases, terms, links, topics)
        for side, names in self.names.items():
            is_name = np.fromiter(map(set(names.values()).__contains__, terms.names), bool)
            merits += 120 * (signs == side) * is_name[links["term"]]
        self.mentions = _one_for_each_row(phrases, links, topics, merits)
        if unfound := [name for topic, name in own.items() if topic not in self.mentions["topic"]]:
            log.warning(f"No row faults or praises {unfound[:10]}. If some should, give --topics more words for it.")

    def commonest(self, side: int, most: int) -> list[tuple[str, Int[np.ndarray, "some"]]]:
        """The name and the rows of each of the commonest topics on one side."""
        return [(name, own["row"]) for name, own in self._ranked(self.mentions, side, most)]

    def by_row(self, side: int) -> Iterator[list[str]]:
        """The topics of each row on one side."""
        own = self.mentions[(self.mentions["side"] == side) & (self.mentions["topic"] != _OVERALL)]
        names = map(self.names[side].__getitem__, own["topic"].tolist())
        return (list(itertools.islice(names, n)) for n in np.bincount(own["row"], minlength=len(self._rows)).tolist())

    def _ranked(self, mentions: np.ndarray, side: int, most: int) -> Iterator[tuple[str, np.ndarray]]:
        """The commonest topics of one side among some mentions, each with its own. The user's follow at any rank."""
        places = np.flatnonzero((mentions["side"] == side) & (mentions["topic"] != _OVERALL))
        topics = mentions["topic"][places]
        for rank, topic in enumerate(_by_count(topics)):
            if rank < most or topic >= len(self._terms):
                yield self.names[side][topic], mentions[places[topics == topic]]

    def summarise(
        self, mentions: np.ndarray, most: int, quotes: int, ratings: Float[np.ndarray, "rows"] | None
    ) -> dict[str, Any]:
        """The fields `overall`, `complaints` and `praise` for some of `self.mentions`, with `most` topics a side."""
        verdicts = mentions["side"][mentions["topic"] == _OVERALL]
        overall = {"negative": int((verdicts < 0).sum()), "positive": int((verdicts > 0).sum())}
        return {"overall": overall} | {
            title: [
                {"topic": name, "count": len(own), **mean_rating(ratings, own["row"])}
                | (self._evidence(name, own, quotes) if quotes else {})
                for name, own in self._ranked(mentions, side, most)
            ]
            for title, side in SIDES.items()
        }

    def _evidence(self, name: str, mentions: np.ndarray, quotes: int) -> dict[str, Any]:
        """A topic's other words, its commonest phrases, and its best quotes, with different phrases where it can."""
        words = (self._terms[term] for term in _by_count(mentions["term"], _ALSO + 1))
        good = mentions[mentions["merit"] >= mentions["merit"].max() - _MERIT_RANGE]
        best = good[np.argsort(-good["merit"], kind="stable")[: 10 * quotes]].tolist()
        seen, ranked = Counter[int](), dict[int, tuple[int, ...]]()
        for row, _, _, term, start, end, wording, merit in best:
            ranked.setdefault(self._rows.fingerprints[row], (50 * seen[wording] - merit, row, term, start, end))
            seen[wording] += 1
        wordings = [self._wordings[wording] for wording in _by_count(good["wording"], 3 * _PHRASES)]
        folded = [wording.lower() for wording in wordings]
        return {
            "also": [word for word in words if word != name.lower()][:_ALSO],
            "phrases": [each for n, each in enumerate(wordings) if folded[n] not in folded[:n]][:_PHRASES],
            "examples": [
                {"row": int(self._rows.numbers[row]), "text": self._rows[row], "start": start, "end": end}
                | {"word": self._terms[term]}
                for _, row, term, start, end in sorted(ranked.values())[:quotes]
            ],
        }


def _names(terms: Terms, links: np.ndarray, topics: np.ndarray, own: Bool[np.ndarray, "links"]) -> dict[int, str]:
    """Names each topic for the commonest word in one side's `own` links.

    A thing that is often a target, on either side, has the better claim: *price* rather than *expensive*.
    """
    term, size = links["term"][topics != _OVERALL], len(terms.names)
    uses, total = np.bincount(term, own[topics != _OVERALL], size), np.bincount(term, minlength=size)
    aimed = np.bincount(links["term"], links["place"] == TARGET, size) * np.where(terms.thing, 1, 0.5)
    owners = np.zeros(size, int)
    owners[term] = topics[topics != _OVERALL]
    claims = uses + 5 * np.clip(aimed - 1, 0, 3 * uses) + aimed / (total + 1)
    order = np.argsort(claims * [0.7 if " " in name else 1 for name in terms.names], kind="stable")
    return {int(owners[each]): terms.names[each] for each in order[uses[order] > 0]}


def _merits(phrases: Mentions, terms: Terms, links: np.ndarray, topics: Int[np.ndarray, "links"]) -> np.ndarray:
    """How well each link would serve as a quote.

    Its term is the topic's usual one and stands by the phrase. The whole text agrees with the phrase, which is short,
    strong and mostly of that sign, and the text reads at a glance.
    """
    phrase, term, place = links["phrase"], links["term"], links["place"]
    rows, scores, wordings = phrases.column("row")[phrase], phrases.column("score"), phrases.column("wording")
    uses = np.bincount(term, minlength=len(terms.names))
    most = np.zeros(topics.max(initial=0) + 2)
    np.maximum.at(most, topics, uses[term])
    near = np.select([place == TARGET, place == INSIDE], [300 - 6 * np.clip(links["gap"] - 12, 0, 50), 240], 100)
    near -= 60 * (np.bincount(phrase, topics != _OVERALL)[phrase] > 1)
    near -= 4 * np.clip((phrases.column("end") - phrases.column("start"))[phrase] - 18, 0, 30)
    agreement = phrases.column("polarity")[rows] * np.sign(scores[phrase])
    strength = np.abs(scores[phrase]) / (np.abs(scores[phrase]) + np.abs(scores).mean() if len(scores) else 1)
    habit = (np.bincount(wordings, np.sign(scores)) / (np.bincount(wordings) + 1))[wordings[phrase]]
    length = phrases.column("length")[rows]
    glance = np.minimum(length, 60) - 25 * np.log2(np.maximum(length, 160) / 160)
    typical = (uses[term] / most[topics]) ** 0.5
    return near + 200 * agreement + 500 * strength + 100 * habit * np.sign(scores[phrase]) + 200 * typical + glance


def _one_for_each_row(phrases: Mentions, links: np.ndarray, topics: np.ndarray, merits: np.ndarray) -> np.ndarray:
    """Keeps the best link of each row and topic, on the side to which their phrases add up."""
    bare = np.flatnonzero(np.bincount(links["phrase"], minlength=len(phrases.column("row"))) == 0)
    phrase, topics = np.r_[links["phrase"], bare], np.r_[topics, np.full(len(bare), _OVERALL)]
    terms, places, merits = (np.r_[column, np.zeros_like(bare)] for column in (links["term"], links["place"], merits))
    rows, scores = phrases.column("row")[phrase], phrases.column("score")[phrase]
    _, pairs = np.unique(rows.astype(np.int64) * (topics.max(initial=0) + 2) + topics, return_inverse=True)
    polarity = phrases.column("polarity")[rows]
    sides = np.where(np.bincount(pairs, scores + _LEAN * polarity * np.abs(scores))[pairs] > 0, 1, -1)
    order = np.lexsort((-merits, sides * scores <= 0, pairs))
    best = order[np.diff(pairs[order], prepend=-1) > 0]
    # Against the lean of the whole text, a phrase counts only if it is not faint and plainly names its topic.
    clear = np.abs(np.bincount(pairs, scores))[pairs] * len(scores) >= _FAINT * np.abs(scores).sum()
    best = best[((sides * polarity > 0) | (clear & (places != NEARBY) & (topics != _OVERALL)))[best]]
    columns = (rows, sides, topics, terms, *(phrases.column(name)[phrase] for name in _FIELDS[4:7]), merits)
    return np.asarray(np.rec.fromarrays([each[best] for each in columns], [(name, np.int32) for name in _FIELDS]))
