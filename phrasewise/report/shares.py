"""Each class's share of some rows with a 95% interval, and its correction from rows that people labelled."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

Z = 1.959964
# A small group's estimate moves by its own labels as if this many more of them had agreed with the other groups'.
_CAUTION = 5


class Shares(NamedTuple):
    """Estimates with their intervals, and how many randomly chosen labelled rows stand behind each stratum's."""

    estimate: Float[np.ndarray, "strata classes"]
    low: Float[np.ndarray, "strata classes"]
    high: Float[np.ndarray, "strata classes"]
    sampled: Int[np.ndarray, "strata"]

    def of(self, stratum: int, classes: Sequence[str]) -> dict[str, dict[str, float]]:
        """One stratum's shares, as the report's JSON has them."""
        bounds = {bound: getattr(self, bound)[stratum].tolist() for bound in self._fields[:3]}
        return {name: {bound: own[number] for bound, own in bounds.items()} for number, name in enumerate(classes)}


def wilson(
    share: Float[np.ndarray, "..."], rows: Float[np.ndarray, "..."]
) -> tuple[Float[np.ndarray, "..."], Float[np.ndarray, "..."]]:
    """Wilson's 95% interval for a share of so many rows. With no rows it runs from 0 to 1."""
    centre = (rows * share + Z**2 / 2) / (rows + Z**2)
    half = Z * np.sqrt(rows * share * (1 - share) + Z**2 / 4) / (rows + Z**2)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def _as_shares(values: Float[np.ndarray, "strata classes"]) -> Float[np.ndarray, "strata classes"]:
    values = np.clip(values, 0, None)
    return values / np.maximum(values.sum(axis=1, keepdims=True), 1e-12)


class Estimator:
    """Estimates shares in any subset of rows: the model's own or, given a random sample of labels, corrected ones.

    The correction is prediction-powered inference with a fitted linear map. The sample's labels are regressed on the
    model's probabilities, which gives every row an expected label. A stratum's share is the mean of those, plus the
    mean error that they make on its own sampled rows. Its interval is Wilson's, for the number of rows that a plain
    sample would need to be as precise, so it holds however the model's errors differ between strata.
    """

    def __init__(
        self,
        probabilities: Float[np.ndarray, "rows classes"],
        predicted: Int[np.ndarray, "rows"],
        sampled: Mapping[int, int],
        picked: Mapping[int, int],
    ) -> None:
        """Fits the correction.

        Args:
          probabilities: The model's probabilities.
          predicted: The model's class for each row.
          sampled: People's class for each row of a random sample.
          picked: People's class for rows that were chosen in some other way. Each stands for itself alone.
        """
        rows, classes = probabilities.shape
        one_hot = np.eye(classes)
        self._sampled = np.fromiter(sampled, int, len(sampled))
        self._values, self._errors = one_hot[predicted], np.zeros((0, classes))
        if sampled:
            inputs, gold = probabilities[self._sampled].astype(float), one_hot[list(sampled.values())]
            # One imagined row of each class, on which the model is right, keeps a small sample's fit tame.
            inverse = np.linalg.inv(inputs.T @ inputs + one_hot)
            self._values = probabilities @ (inverse @ (inputs.T @ gold + one_hot))
            # Each error is that of a fit without its own row.
            leverage = ((inputs @ inverse) * inputs).sum(axis=1, keepdims=True)
            self._errors = (gold - self._values[self._sampled]) / (1 - leverage)
        known = {**sampled, **picked}
        self._values[list(known)] = one_hot[list(known.values())]
        self._unknown: Bool[np.ndarray, "rows"] = np.ones(rows, bool)
        self._unknown[list(known)] = False

    def shares(self, strata: Int[np.ndarray, "rows"], count: int) -> Shares:
        """The shares in each of `count` strata. Stratum -1 is left out."""

        def sums(values: Float[np.ndarray, "some columns"], numbers: Int[np.ndarray, "some"]) -> np.ndarray:
            return np.stack([np.bincount(numbers + 1, column, count + 1)[1:] for column in values.T], axis=1)

        rows, unknown = np.hsplit(sums(np.stack([np.ones(len(strata)), self._unknown], axis=1), strata), 2)
        totals, some = sums(self._values, strata), np.maximum(rows, 1)
        if not len(self._sampled):
            return Shares(totals / some, *wilson(totals / some, rows), np.zeros(count, int))
        own = strata[self._sampled]
        sampled, errors = sums(np.ones((len(own), 1)), own), sums(self._errors, own)
        few = np.maximum(sampled, 1)
        centre = _as_shares(totals + unknown * errors / few)
        estimate = _as_shares(totals + unknown * errors / (sampled + _CAUTION))
        # The share of the labels' variance that the model leaves unexplained. Two imagined misses keep a small
        # sample that happens to show none from promising too much.
        scatter = sums(self._errors**2, own) - errors**2 / few
        unexplained = (scatter + 2) / ((few - 1) * centre * (1 - centre) + 2)
        effective = rows / (1 + unexplained * unknown / few) * ((sampled > 0) | (unknown == 0))
        low, high = wilson(centre, effective)
        return Shares(estimate, np.minimum(low, estimate), np.maximum(high, estimate), sampled[:, 0].astype(int))
