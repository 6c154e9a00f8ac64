"""The steps of a prediction: propose candidates, rank them, classify the best few, and let those vote."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt64

from jsc_jax.beam.classify.neural_classifier import NeuralClassifier
from jsc_jax.beam.classify.voting import Ballot
from jsc_jax.beam.features import builtin
from jsc_jax.beam.features.blocks import Block
from jsc_jax.beam.features.linear import Features
from jsc_jax.beam.features.pooling import pool
from jsc_jax.beam.features.tables import FeatureTables
from jsc_jax.beam.segment.beam import Candidates, beam_search

RANKERS = ("learned", "random", "fewest_units", "most_phrases")
NO_KEYS = np.zeros(0, np.uint64)


class CandidateBatch(NamedTuple):
    """Some texts' candidates and features: all that is known of them before any weight is applied.

    Attributes:
      candidates: The beam's cuts.
      grid: The numbers of each text's candidates, padded with -1.
      for_ranker: The ranker's features.
      for_classifier: The SVM's features.
    """

    candidates: Candidates
    grid: Int[np.ndarray, "texts beam"]
    for_ranker: Features
    for_classifier: Features


class Vote(NamedTuple):
    """How a batch's labels came about.

    Attributes:
      voters: The candidates that voted, each text's best first.
      scores: The ranker's score of each.
      margins: The classifier's margins for each. A candidate votes for its largest.
      ballot: The count of the votes.
    """

    voters: Candidates
    scores: Float[np.ndarray, "voters"]
    margins: Float[np.ndarray, "voters classes"]
    ballot: Ballot


@dataclasses.dataclass(frozen=True, eq=False)
class Pipeline:
    """A JSC's settings and weights, with the steps that apply them.

    Attributes:
      tables: The phrase table, vectors and lexicons.
      beam: The paper's N: how many candidates a text has at most.
      top: The paper's K: how many of them vote.
      ranker: One of `RANKERS`.
      ranker_features: Names of features, or of groups of them.
      classifier_features: The same for the SVM.
      keys: The sorted hashes of the sparse features, which have the last rows of `weights`.
      ranker_weights: The weights of eq. 2.
      weights: The SVM's weights.
      network: A neural classifier whose margins add to the SVM's, or None.
    """

    tables: FeatureTables
    beam: int
    top: int
    ranker: str
    ranker_features: Sequence[str]
    classifier_features: Sequence[str]
    keys: UInt64[np.ndarray, "keys"]
    ranker_weights: Float[np.ndarray, "ranker_features"]
    weights: Float[np.ndarray, "features classes"]
    network: NeuralClassifier | None

    def __post_init__(self) -> None:
        for name in builtin.expand([*self.ranker_features, *self.classifier_features]):
            builtin.FEATURES.find(name)  # A user's feature that is not registered yet fails on loading, not later.

    def propose(self, texts: Sequence[str]) -> tuple[Candidates, list[Block], list[Block]]:
        """Runs the beam search on `texts`, and computes the ranker's features and the classifier's."""
        candidates = beam_search(self.tables.lattice(texts), self.beam)
        blocks = builtin.compute(candidates.lattice, self.tables, self.ranker_features, self.classifier_features)
        return candidates, blocks[0], blocks[1]

    def bind(self, candidates: Candidates, for_ranker: list[Block], for_classifier: list[Block]) -> CandidateBatch:
        """Looks up the sparse features that `propose` gave among the model's keys."""
        grid = candidates.grid(self.beam)
        bound = Features.of(for_ranker, NO_KEYS, len(grid)), Features.of(for_classifier, self.keys, len(grid))
        return CandidateBatch(candidates, grid, *bound)

    def prepare(self, texts: Sequence[str]) -> CandidateBatch:
        return self.bind(*self.propose(texts))

    def rank(self, batch: CandidateBatch) -> tuple[Int[np.ndarray, "texts top"], Float[np.ndarray, "candidates"]]:
        """Orders each text's candidates by the ranker. A tie keeps the beam's order.

        Returns:
          The numbers of each text's `top` candidates, best first and padded with -1, and every candidate's score.
        """
        candidates = batch.candidates
        if self.ranker == "fewest_units":
            scores = -candidates.counts.astype(np.float32)
        elif self.ranker == "most_phrases":
            scores = pool("sum", (candidates.lattice.sizes[:, None] > 1).astype(np.float32), candidates)[:, 0]
        else:
            scores = batch.for_ranker.times(self.ranker_weights[:, None], candidates)[:, 0]
        order = np.argsort(np.where(batch.grid >= 0, -scores[batch.grid], np.inf), axis=1, kind="stable")
        return np.take_along_axis(batch.grid, order[:, : self.top], axis=1), scores

    def margins(self, features: Features, candidates: Candidates) -> Float[np.ndarray, "candidates classes"]:
        """The SVM's margins plus the network's."""
        margins = linear_margins(features, self.weights, candidates)
        return margins + self.network.margins(candidates, self.tables) if self.network else margins

    def decide(self, batch: CandidateBatch) -> Vote:
        """Lets each text's best candidates vote (§4.3)."""
        best, scores = self.rank(batch)
        voters = batch.candidates.select(best[best >= 0])
        margins = self.margins(batch.for_classifier, voters)
        return Vote(voters, scores[best[best >= 0]], margins, Ballot.of(margins, (best >= 0).sum(axis=1)))


def linear_margins(
    features: Features, weights: Float[np.ndarray, "features classes"], candidates: Candidates
) -> Float[np.ndarray, "candidates classes"]:
    """The SVM's margins. Two classes have opposite weights, so only the second's are computed."""
    if weights.shape[1] == 2:
        return features.times(weights[:, 1:], candidates) * np.array([-1, 1], np.float32)
    return features.times(weights, candidates)
