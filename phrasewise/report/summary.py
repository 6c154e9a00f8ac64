"""Everything that a report says, worked out from the analysed rows as plain values."""

import dataclasses
import functools
import math
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from phrasewise.report import labelling
from phrasewise.report.dates import Periods
from phrasewise.report.rows import RowStore
from phrasewise.report.shares import Estimator, Shares
from phrasewise.report.topics.ranking import Mentions, Topics
from phrasewise_core.text import labels

SIDES = {"complaints": -1, "praise": 1}

_TOPICS, _TOPICS_OF_A_PART = 30, 10
# A topic sets a group apart only with this many rows, and at this many times its rate elsewhere.
_FEWEST_ROWS, _LEAST_RATIO = 3, 1.5


def _surprise(inside: int, rows: int, outside: int, others: int) -> float:
    """The z-score of the gap between two shares of rows, by the G-test."""
    both = (inside + outside) / (rows + others)
    cells = [(inside, rows * both), (rows - inside, rows * (1 - both))]
    cells += [(outside, others * both), (others - outside, others * (1 - both))]
    return math.sqrt(max(0, 2 * sum(seen * math.log(seen / expected) for seen, expected in cells if seen)))


@dataclasses.dataclass
class Summary:
    """A file's analysed rows, and the parts of the report that follow from them.

    Attributes:
      name: The file's name, or "" for rows from Python.
      classes: The report's classes.
      rows: The rows that have a text.
      blank: How many rows have none.
      probabilities: The model's probabilities.
      predicted: The model's class for each row.
      sampled: People's class for each row of a random sample, by the row's index.
      picked: The same for labelled rows that were not drawn at random.
      group_by: The name of the groups' column, if there is one.
      group_names: The groups.
      group_numbers: Each row's group.
      periods: The steps of time, if the rows have dates.
    """

    name: str
    classes: Sequence[str]
    rows: RowStore
    blank: int
    probabilities: Float[np.ndarray, "rows classes"]
    predicted: Int[np.ndarray, "rows"]
    sampled: dict[int, int]
    picked: dict[int, int]
    group_by: str | None
    group_names: list[str]
    group_numbers: Int[np.ndarray, "rows"]
    periods: Periods | None

    def __post_init__(self) -> None:
        self.topics = Topics(self.rows)
        self._estimator = Estimator(self.probabilities, self.predicted, self.sampled, self.picked)

    @functools.cached_property
    def overall(self) -> dict[str, Any]:
        """The count, labels, shares, complaints and praise of the whole file."""
        [(_, whole, _)] = self._parts(np.zeros(len(self.rows), int), [0], 1, _TOPICS)
        return whole

    @property
    def basis(self) -> dict[str, Any]:
        """Whose shares these are, and how many labelled rows stand behind them."""
        agreed = [self.predicted[index] == number for index, number in self.sampled.items()]
        return {
            "corrected": bool(self.sampled),
            "sampled": len(self.sampled),
            "not_at_random": len(self.picked),
            "agreement": float(np.mean(agreed)) if agreed else None,
        }

    def _parts(
        self, strata: Int[np.ndarray, "rows"], order: Sequence[int], count: int, topics: int
    ) -> Iterator[tuple[int, dict[str, Any], Mentions]]:
        """For each stratum in `order`: its number, its summary with so many `topics` a side, and its mentions."""
        width = len(self.classes)
        counts = np.bincount((strata + 1) * width + self.predicted, minlength=(count + 1) * width).reshape(-1, width)
        shares, mentions = self._estimator.shares(strata, count), self.topics.split(strata, count)
        for number in order:
            tally = counts[number + 1].tolist()
            part = {
                "count": sum(tally),
                "labels": dict(zip(self.classes, tally, strict=True)),
                "shares": shares.of(number, self.classes),
                "sampled": int(shares.sampled[number]),
            }
            part |= {name: self.topics.summarise(mentions[number], side, topics) for name, side in SIDES.items()}
            yield number, part, mentions[number]

    def groups(self, most: int | None = None) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each group's name and summary, the largest first. They are made one at a time, as there may be very many."""
        count = len(self.group_names)
        if not count:
            return
        order = np.argsort(-np.bincount(self.group_numbers), kind="stable")[:most].tolist()
        own, rest = (self._estimator.shares(self.group_numbers, count, rest) for rest in (False, True))
        totals = {side: dict(self.topics.counts(self.topics.mentions, side)) for side in SIDES.values()}
        for number, part, mentions in self._parts(self.group_numbers, order, count, _TOPICS_OF_A_PART):
            apart = [*self._shares_apart(own, rest, number), *self._topics_apart(mentions, part["count"], totals)]
            yield self.group_names[number], part | {"apart": apart if count > 1 else []}

    def _shares_apart(self, own: Shares, rest: Shares, group: int) -> Iterator[dict[str, Any]]:
        """The classes whose share in a group is above that in the other rows, by Newcombe's interval for the gap."""
        inside, outside = own.estimate[group], rest.estimate[group]
        margins = np.hypot(inside - own.low[group], rest.high[group] - outside)
        for number in np.flatnonzero(inside - outside > margins).tolist():
            shares = {"share": float(inside[number]), "elsewhere": float(outside[number])}
            yield {"kind": "label", "name": self.classes[number], **shares}

    def _topics_apart(self, mentions: Mentions, rows: int, totals: dict[int, dict[int, int]]) -> list[dict[str, Any]]:
        """The topics that a group raises more than other rows do, at the 5% level over all those that it raises."""
        others = len(self.rows) - rows
        if rows < _FEWEST_ROWS or not others:
            return []
        tested = [
            (kind, side, topic, count)
            for kind, side in (("complaint", -1), ("praise", 1))
            for topic, count in self.topics.counts(mentions, side)
            if count >= _FEWEST_ROWS
        ]
        bar = statistics.NormalDist().inv_cdf(1 - 0.025 / max(len(tested), 1))
        found = []
        for kind, side, topic, count in tested:
            outside = totals[side][topic] - count
            if count / rows >= _LEAST_RATIO * outside / others and (z := _surprise(count, rows, outside, others)) > bar:
                shares = {"share": count / rows, "elsewhere": outside / others}
                found.append((z, {"kind": kind, "name": self.topics.name(side, topic), **shares}))
        return [entry for _, entry in sorted(found, key=lambda pair: -pair[0])[:5]]

    def over_time(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each period's name and summary, the earliest first. One without rows has a count of 0."""
        if self.periods:
            names = self.periods.names
            for number, part, _ in self._parts(self.periods.numbers, range(len(names)), len(names), 3):
                yield names[number], part

    @property
    def undated(self) -> int:
        return int((self.periods.numbers < 0).sum()) if self.periods else 0

    def leading_share(self, strata: Int[np.ndarray, "rows"], count: int) -> tuple[str, list[dict[str, float]]]:
        """The name and the strata's shares of what charts follow: all negative classes, or else the first class."""
        negative = np.array([labels.sign(name) < 0 for name in self.classes])
        chosen = negative if negative.any() else np.arange(len(self.classes)) == 0
        name = "negative" if negative.any() else self.classes[0]
        shares = self._estimator.merged(np.stack([chosen, ~chosen], axis=1)).shares(strata, count)
        return name, [shares.of(number, ["chosen", "other"])["chosen"] for number in range(count)]

    @functools.cached_property
    def _least_sure(self) -> list[int]:
        return labelling.least_sure(self.probabilities, self.rows, self.sampled | self.picked)

    def least_sure(self) -> list[dict[str, Any]]:
        """The rows without a label from people that the model is least sure of, with what it says of each."""
        return [
            {
                "row": (row := self.rows[index]).number,
                "text": row.text,
                "label": self.classes[self.predicted[index]],
                "probabilities": dict(zip(self.classes, self.probabilities[index].tolist(), strict=True)),
            }
            for index in self._least_sure
        ]

    def to_label(self) -> Iterator[Sequence[Any]]:
        """A header and the rows to ask people about. The model's own label stands last, away from theirs."""
        yield labelling.COLUMNS
        drawn = labelling.at_random(len(self.rows), self.sampled | self.picked)
        for index in dict.fromkeys([*self._least_sure, *drawn]):
            row, chosen = self.rows[index], labelling.LEAST_SURE if index in self._least_sure else labelling.AT_RANDOM
            yield row.number, row.text, "", chosen, self.classes[self.predicted[index]]
