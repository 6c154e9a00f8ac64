"""From texts to candidates, their ranking, their margins and the vote."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, UInt64

from jsc_jax.classify.network import Network
from jsc_jax.classify.voting import Ballot
from jsc_jax.features import builtin
from jsc_jax.features.linear import Features
from jsc_jax.features.pooling import pool
from jsc_jax.features.resources import Knowledge
from jsc_jax.segment.beam import Candidates, beam_search

RANKERS = ("learned", "random", "fewest_units", "most_phrases")
NO_KEYS = np.zeros(0, np.uint64)


class Batch(NamedTuple):
    """All that is known of some texts before any weight is applied."""

    candidates: Candidates
    grid: Int[np.ndarray, "texts beam"]
    for_ranker: Features
    for_classifier: Features


class Verdict(NamedTuple):
    """The candidates that voted, each text's best first."""

    voters: Candidates
    scores: Float[np.ndarray, "voters"]
    margins: Float[np.ndarray, "voters classes"]
    ballot: Ballot


@dataclasses.dataclass(frozen=True, eq=False)
class Pipeline:
    """`beam` is the paper's N and `top` its K. `keys` names the sparse rows of `weights`."""

    knowledge: Knowledge
    beam: int
    top: int
    ranker: str
    ranker_features: Sequence[str]
    classifier_features: Sequence[str]
    keys: UInt64[np.ndarray, "keys"]
    ranker_weights: Float[np.ndarray, "ranker_features"]
    weights: Float[np.ndarray, "features classes"]
    network: Network | None

    def prepare(self, texts: Sequence[str]) -> Batch:
        candidates = beam_search(self.knowledge.lattice(texts), self.beam)
        blocks = builtin.compute(candidates.lattice, self.knowledge, self.ranker_features, self.classifier_features)
        bound = Features.of(blocks[0], NO_KEYS, len(texts)), Features.of(blocks[1], self.keys, len(texts))
        return Batch(candidates, candidates.grid(self.beam), *bound)

    def rank(self, batch: Batch) -> tuple[Int[np.ndarray, "texts top"], Float[np.ndarray, "candidates"]]:
        """Each text's best candidates, padded with -1, and all scores. A tie keeps the beam's order."""
        candidates = batch.candidates
        if self.ranker == "fewest_units":
            scores = -candidates.counts.astype(np.float32)
        elif self.ranker == "most_phrases":
            scores = pool("sum", (candidates.lattice.sizes[:, None] > 1).astype(np.float32), candidates)[:, 0]
        else:
            scores = batch.for_ranker.times(self.ranker_weights[:, None], candidates)[:, 0]
        order = np.argsort(np.where(batch.grid >= 0, -scores[batch.grid], np.inf), axis=1, kind="stable")
        return np.take_along_axis(batch.grid, order[:, : self.top], axis=1), scores

    def margins(self, found: Features, candidates: Candidates) -> Float[np.ndarray, "candidates classes"]:
        """The SVM's margins plus the network's."""
        margins = linear_margins(found, self.weights, candidates)
        return margins + self.network.margins(candidates, self.knowledge) if self.network else margins

    def decide(self, batch: Batch) -> Verdict:
        best, scores = self.rank(batch)
        voters = batch.candidates.select(best[best >= 0])
        margins = self.margins(batch.for_classifier, voters)
        return Verdict(voters, scores[best[best >= 0]], margins, Ballot.of(margins, (best >= 0).sum(axis=1)))


def linear_margins(
    found: Features, weights: Float[np.ndarray, "features classes"], candidates: Candidates
) -> Float[np.ndarray, "candidates classes"]:
    """Two classes have opposite weights, so only one's margins are computed."""
    if weights.shape[1] == 2:
        return found.times(weights[:, 1:], candidates) * np.array([-1, 1], np.float32)
    return found.times(weights, candidates)
