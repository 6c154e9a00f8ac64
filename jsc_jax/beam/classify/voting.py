"""The top K candidates' vote (§4.3), and probabilities that agree with it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from phrasewise_core.text import ragged

_GAP = 1e-4


class Ballot(NamedTuple):
    """Each text's share of the votes, and its voters' mean margin, for each class."""

    shares: Float[np.ndarray, "texts classes"]
    margins: Float[np.ndarray, "texts classes"]

    @classmethod
    def of(cls, margins: Float[np.ndarray, "voters classes"], voters: Int[np.ndarray, "texts"]) -> "Ballot":
        """Counts the votes. `voters` says how many consecutive rows of `margins` belong to each text."""
        votes = np.eye(margins.shape[1])[margins.argmax(axis=1)]
        first = ragged.starts(voters)
        return cls(*(np.add.reduceat(each, first, dtype=np.float64) / voters[:, None] for each in (votes, margins)))

    @property
    def winners(self) -> Int[np.ndarray, "texts"]:
        """Each text's class with the most votes. A tie goes to the larger margin."""
        return np.where(self.shares == self.shares.max(axis=1, keepdims=True), self.margins, -np.inf).argmax(axis=1)

    def probabilities(self, calibration: tuple[float, float]) -> Float[np.ndarray, "texts classes"]:
        """A softmax of the shares and the margins, weighted by the two numbers of `calibration`.

        A class that would be likelier than the winner is brought just below it, so the vote is never contradicted.
        """
        logits = calibration[0] * self.shares + calibration[1] * self.margins
        winner = np.arange(len(logits)), self.winners
        own = logits[winner]
        logits = np.minimum(logits, own[:, None] - _GAP)
        logits[winner] = own
        odds = np.exp(logits - own[:, None])
        return odds / odds.sum(axis=1, keepdims=True)


def calibrate(ballot: Ballot, gold: Int[np.ndarray, "texts"]) -> tuple[tuple[float, float], float]:
    """Fits the `calibration` of `Ballot.probabilities` to the `gold` classes, and returns it with its log loss.

    Platt's soft targets keep a small, easy dev split from giving certainty.
    """
    from scipy.optimize import minimize

    classes = ballot.shares.shape[1]
    targets = (np.eye(classes)[gold] * len(gold) + 1) / (len(gold) + classes)

    def loss(weights: np.ndarray) -> float:
        return -float(np.sum(targets * np.log(ballot.probabilities((weights[0], weights[1])) + 1e-300))) / len(gold)

    optimum = minimize(loss, [0.1, 1.0], method="Nelder-Mead", bounds=[(0, 10), (0.05, 20)])
    return (round(float(optimum.x[0]), 3), round(float(optimum.x[1]), 3)), float(optimum.fun)
