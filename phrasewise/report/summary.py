"""Everything that a report says, worked out from the scored rows as plain values."""

import dataclasses
import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasewise.report import findings, labelling
from phrasewise.report.dates import Periods
from phrasewise.report.rows import Column, Rows
from phrasewise.report.shares import Estimator
from phrasewise.report.topics.ranking import SIDES, Topics, mean_rating

_TOPICS, _TOPICS_OF_A_GROUP, _TOPICS_OF_A_PERIOD = 30, 10, 3
# How far the search for findings goes: topics on each side, and the largest groups.
_SEARCHED_TOPICS, _SEARCHED_GROUPS = 100, 2000
_MOST_APART, _MOST_AT_RANDOM = 8, 200


@dataclasses.dataclass
class Summary:
    """A file's scored rows, and the parts of the report that follow from them.

    A *stratum* is a set of rows, such as a group or a period. An array of strata has -1 for a row that is in none.

    Attributes:
      name: The file's name, or "" for rows from Python.
      classes: The report's classes.
      rows: The texts.
      probabilities: The model's probabilities, which are 0 for an unscored row.
      predicted: The model's class for each row, or -1.
      unscored: How many rows have no answer, by reason.
      topics: What each row complains about and praises.
      sampled: People's class for each row of a random sample, by the row's index.
      picked: The same for labelled rows that were not drawn at random.
      group_by: The name of the groups' column, if there is one.
      group_column: The groups.
      periods: The steps of time, if the rows have dates.
      ratings: Each row's rating or NaN, if the rows have ratings.
    """

    name: str
    classes: Sequence[str]
    rows: Rows
    probabilities: Float[np.ndarray, "rows classes"]
    predicted: Int[np.ndarray, "rows"]
    unscored: Counter[str]
    topics: Topics
    sampled: dict[int, int]
    picked: dict[int, int]
    group_by: str | None
    group_column: Column | None
    periods: Periods | None
    ratings: Float[np.ndarray, "rows"] | None

    def __post_init__(self) -> None:
        self.scored: Bool[np.ndarray, "rows"] = self.predicted >= 0
        self.estimator = Estimator(self.probabilities, self.predicted, self.sampled, self.picked)

    def whole(self, quotes: int = 3) -> dict[str, Any]:
        """The count, labels, shares, complaints and praise of the whole file, with so many `quotes` for a topic."""
        return next(self._parts(self.scored - 1, [0], _TOPICS, quotes))

    @property
    def duplicates(self) -> int:
        """How many scored rows repeat an earlier text."""
        return int((np.diff(np.sort(self.rows.fingerprints[self.scored])) == 0).sum())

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
        self, strata: Int[np.ndarray, "rows"], order: Sequence[int], topics: int, quotes: int
    ) -> Iterator[dict[str, Any]]:
        """The summary of each stratum in `order`, with so many `topics` a side."""
        count = max([int(strata.max()), *order]) + 1
        shares, members = self.estimator.shares(strata, count), _split(strata, count)
        mentions = _split(strata[self.topics.mentions["row"]], count)
        for number in order:
            rows, own = members[number], self.topics.mentions[mentions[number]]
            tally = np.bincount(self.predicted[rows], minlength=len(self.classes)).tolist()
            yield {
                "count": len(rows),
                "labels": dict(zip(self.classes, tally, strict=True)),
                "shares": shares.of(number, self.classes),
                "sampled": int(shares.sampled[number]),
                **mean_rating(self.ratings, rows),
                **self.topics.summarise(own, topics, quotes, self.ratings),
            }

    @functools.cached_property
    def _features(self) -> list[tuple[str, str, Int[np.ndarray, "some"]]]:
        """The kind, the name and the rows of each class and each common topic."""
        features = [("label", name, np.flatnonzero(self.predicted == n)) for n, name in enumerate(self.classes)]
        for kind, side in zip(("complaint", "praise"), SIDES.values(), strict=True):
            features += [(kind, *topic) for topic in self.topics.commonest(side, _SEARCHED_TOPICS)]
        return features

    def _counts(self, strata: Int[np.ndarray, "rows"]) -> findings.Counts:
        sizes = np.bincount(strata + 1)
        hits = [np.bincount(strata[rows] + 1, minlength=len(sizes))[1:] for _, _, rows in self._features]
        pairs = np.sort((self.rows.numbers * len(sizes) + strata)[strata >= 0])
        return findings.Counts(np.stack(hits, axis=1), sizes[1:], len(pairs) / (1 + np.count_nonzero(np.diff(pairs))))

    def _checked(self, finding: findings.Finding, inside: np.ndarray, strata: np.ndarray) -> list[float]:
        """A finding's two shares. Given labels, a class has its corrected ones, or none unless they confirm the gap."""
        if not (self.sampled and (number := finding.feature) < len(self.classes)):
            return [finding.share, finding.elsewhere]
        shares = self.estimator.shares(np.where(strata < 0, -1, ~inside), 2)
        estimate, low, high = (bound[:, number] for bound in shares[:3])
        upper = int(finding.share < finding.elsewhere)
        margin = np.hypot(estimate[upper] - low[upper], high[1 - upper] - estimate[1 - upper])  # Newcombe's.
        return estimate.tolist() if estimate[upper] - estimate[1 - upper] > margin else []

    @functools.cached_property
    def group_strata(self) -> tuple[list[str], Int[np.ndarray, "rows"]]:
        """The groups that have a scored row, the largest first, and each row's place among them."""
        if self.group_column is None:
            return [], np.full(len(self.rows), -1)
        sizes = np.bincount(self.group_column.numbers, self.scored)
        order = np.argsort(-sizes, kind="stable")
        names = [self.group_column.values[number] for number in order[: np.count_nonzero(sizes)]]
        return names, np.where(self.scored, order.argsort()[self.group_column.numbers], -1)

    def groups(self, most: int | None = None, quotes: int = 3) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each group's name and summary, the largest first. They are made one at a time, as there may be very many."""
        names, strata = self.group_strata
        apart = defaultdict(list)
        for finding in findings.apart(self._counts(np.minimum(strata, _SEARCHED_GROUPS))) if names else ():
            if finding.place < _SEARCHED_GROUPS and (shares := self._checked(finding, strata == finding.place, strata)):
                kind, name, _ = self._features[finding.feature]
                apart[finding.place].append({"kind": kind, "name": name, "share": shares[0], "elsewhere": shares[1]})
        for number, part in enumerate(self._parts(strata, range(len(names))[:most], _TOPICS_OF_A_GROUP, quotes)):
            yield names[number], part | {"apart": apart[number][:_MOST_APART]}

    def over_time(self, quotes: int = 3) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each period's name and summary, the earliest first. One without rows has a count of 0."""
        if self.periods:
            parts = self._parts(self.periods.numbers, range(len(self.periods.names)), _TOPICS_OF_A_PERIOD, quotes)
            yield from zip(self.periods.names, parts, strict=True)

    @functools.cached_property
    def changes(self) -> list[tuple[dict[str, Any], list[float]]]:
        """Each class or topic that rose or fell, the clearest first, with its share in every period."""
        if not self.periods:
            return []
        strata, changes = self.periods.numbers, []
        counts = self._counts(strata)
        trends = counts.hits / np.maximum(counts.sizes, 1)[:, None]
        trends[:, : len(self.classes)] = self.estimator.shares(strata, len(trends)).estimate
        for finding in findings.changes(counts):
            if shares := self._checked(finding, strata >= finding.place, strata):
                kind, name, _ = self._features[finding.feature]
                change = {"kind": kind, "name": name, "period": self.periods.names[finding.place]}
                trend = trends[:, finding.feature].tolist()
                changes.append((change | {"before": shares[1], "after": shares[0]}, trend))
        return changes

    @property
    def undated(self) -> int:
        return int((self.periods.numbers[self.scored] < 0).sum()) if self.periods else 0

    @functools.cached_property
    def _least_sure(self) -> list[int]:
        return labelling.least_sure(self.probabilities, self.rows, self.sampled | self.picked)

    def least_sure(self) -> list[dict[str, Any]]:
        """The rows without a label from people that the model is least sure of, with what it says of each."""
        return [
            {
                "row": int(self.rows.numbers[index]),
                "text": self.rows[index],
                "label": self.classes[self.predicted[index]],
                "probabilities": dict(zip(self.classes, self.probabilities[index].tolist(), strict=True)),
            }
            for index in self._least_sure
        ]

    def to_label(self) -> Iterator[Sequence[Any]]:
        """A header and the rows to ask people about. The model's own label stands away from theirs."""
        yield labelling.COLUMNS
        # In this order, any first part of the random rows is a random sample too.
        shuffled, known = np.random.default_rng(0).permutation(np.flatnonzero(self.scored)), self.sampled | self.picked
        drawn = itertools.islice((index for index in map(int, shuffled) if index not in known), _MOST_AT_RANDOM)
        for index in dict.fromkeys([*self._least_sure, *drawn]):
            chosen = labelling.LEAST_SURE if index in self._least_sure else labelling.AT_RANDOM
            yield int(self.rows.numbers[index]), self.rows[index], "", chosen, self.classes[self.predicted[index]]


def _split(strata: Int[np.ndarray, "items"], count: int) -> list[Int[np.ndarray, "some"]]:
    """The indices of each stratum's items."""
    order = np.argsort(strata, kind="stable")
    return np.split(order, np.searchsorted(strata[order], np.arange(count)))[1:]
