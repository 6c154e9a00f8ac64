"""Algorithm 1: the ranker learns from the classifier's hits, and the classifier from the ranker's choices."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jax.sharding import Mesh
from jaxtyping import Bool, Float, Int
from ml_collections import ConfigDict

from jsc_jax.classify.pipeline import Pipeline, linear_margins
from jsc_jax.classify.svm_fitting import Rows, Weights
from jsc_jax.classify.voting import Ballot, calibrate
from jsc_jax.segment.beam import pick_one
from jsc_jax.segment.ranker import PaddedCandidates, fit_ranker
from jsc_jax.train import network_training
from jsc_jax.train.evaluation import selection_score
from jsc_jax.train.experiment import Experiment
from jsc_jax.train.padded_candidates import pad_batch
from phrasewise_core.io.console import log, track
from phrasewise_core.nn import devices
from phrasewise_core.text import ragged

COSTS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.3, 1.0)


class State(NamedTuple):
    """`fold_weights[n]` is the SVM that never saw fold n. `network` is empty without one."""

    ranker: Float[np.ndarray, "ranker_features"]
    weights: Weights
    fold_weights: Float[np.ndarray, "folds features classes"]
    network: Any
    cost: Float[np.ndarray, ""]


@dataclasses.dataclass(frozen=True)
class Joint:
    experiment: Experiment
    config: ConfigDict
    mesh: Mesh

    @functools.cached_property
    def gold(self) -> Int[np.ndarray, "texts"]:
        return self.experiment.splits["train"].numbers(self.experiment.model.labels)

    @functools.cached_property
    def dev_gold(self) -> Int[np.ndarray, "texts"]:
        return self.experiment.splits["dev"].numbers(self.experiment.model.labels)

    @functools.cached_property
    def class_weights(self) -> Float[np.ndarray, "texts"]:
        """Inverse to the class's size raised to `balance`, with a mean of 1."""
        weights = np.bincount(self.gold)[self.gold] ** -self.config.classifier.balance
        return weights / weights.mean()

    @functools.cached_property
    def _folds(self) -> Int[np.ndarray, "texts"]:
        return np.random.default_rng(self.config.seed).permutation(len(self.gold)) % max(1, self.config.ranker.folds)

    def _by_batch(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, np.cumsum([len(batch.grid) for batch in self.experiment.train])[:-1])

    def pipeline(self, state: State) -> Pipeline:
        first = self.experiment.model.pipeline
        network = first.network and dataclasses.replace(first.network, params=state.network.average)
        return dataclasses.replace(first, ranker_weights=state.ranker, weights=state.weights, network=network)

    def dev_ballot(self, pipeline: Pipeline) -> Ballot:
        ballots = [pipeline.decide(batch).ballot for batch in self.experiment.dev]
        return Ballot(*map(np.concatenate, zip(*ballots, strict=True)))

    def dev_score(self, pipeline: Pipeline) -> float:
        return selection_score(self.dev_gold, self.dev_ballot(pipeline).winners, self.experiment.model.labels)

    def blank(self) -> State:
        first = self.experiment.model.pipeline
        network = network_training.State.start(first.network.params) if first.network else ()
        folds = np.repeat(first.weights[None], self.config.ranker.folds, axis=0)
        return State(first.ranker_weights, first.weights, folds, network, np.array(self.config.classifier.cost))

    def start(self, state: State) -> State:
        """The first classifier, from one random candidate of each text. A cost of 0 is chosen on dev here."""
        if self.config.classifier.kind not in ("svm", "nbsvm"):
            return state
        pipeline, random = self.pipeline(state), np.random.default_rng([self.config.seed, 0])
        grids = [b.grid if pipeline.ranker == "learned" else pipeline.rank(b)[0] for b in self.experiment.train]
        rows = self._rows([pick_one(grid, random)[:, None] for grid in grids])
        if not state.cost:
            tried, weights = [], state.weights
            for cost in track(COSTS, "Choosing C", len(COSTS)):
                weights = self._fit(rows, cost * self.class_weights, weights)
                # Log loss is far steadier than F1 on a small dev split.
                ballot = self.dev_ballot(dataclasses.replace(pipeline, weights=weights, network=None))
                tried.append((calibrate(ballot, self.dev_gold)[1], weights))
                best = min(range(len(tried)), key=lambda number: tried[number][0])
                if len(tried) - best > 2:
                    break
            state = state._replace(cost=np.array(COSTS[best]), weights=tried[best][1])
            log.info(f"Dev picks C = {COSTS[best]}.")
        return self._fit_classifier(state, rows)

    def round(self, state: State, number: int) -> tuple[State, dict[str, float]]:
        """One round, and what it adds to the log."""
        line: dict[str, float] = {}
        pipeline = self.pipeline(state)
        if pipeline.ranker == "learned" and pipeline.beam > 1:
            ranker, line = self._fit_ranker(state.ranker, self.hits(state))
            state = state._replace(ranker=ranker)
        chosen = [self.pipeline(state).rank(batch)[0] for batch in self.experiment.train]
        if self.config.classifier.kind in ("svm", "nbsvm"):
            state = self._fit_classifier(state, self._rows(chosen))
        if pipeline.network:
            random, settings = np.random.default_rng([self.config.seed, number]), self.config.network
            picked = [
                b.candidates.select(pick_one(best, random))
                for b, best in zip(self.experiment.train, chosen, strict=True)
            ]
            lessons = list(zip(picked, self._by_batch(self.gold), self._by_batch(self.class_weights), strict=True))
            rates = settings.learning_rate, settings.dropout
            network = network_training.train_epoch(
                pipeline.network, state.network, pipeline.knowledge, lessons, rates, random, self.mesh
            )
            state = state._replace(network=network)
        return state, line

    def hits(self, state: State) -> list[Bool[np.ndarray, "texts beam"]]:
        """The candidates that the classifier gets right. With folds, each text's judge never trained on it."""
        pipeline, found = self.pipeline(state), []
        for batch, gold, folds in zip(
            self.experiment.train, *map(self._by_batch, (self.gold, self._folds)), strict=True
        ):
            candidates = batch.candidates
            judges = state.fold_weights if len(state.fold_weights) else [state.weights]
            margins = np.stack([linear_margins(batch.for_classifier, weights, candidates) for weights in judges])
            margins = margins[folds[candidates.texts], np.arange(len(candidates))]
            if pipeline.network:
                margins += pipeline.network.margins(candidates, pipeline.knowledge)
            found.append((margins.argmax(axis=1) == gold[candidates.texts])[batch.grid] & (batch.grid >= 0))
        return found

    def _fit_ranker(self, weights: np.ndarray, hits: Sequence[np.ndarray]) -> tuple[np.ndarray, dict[str, float]]:
        """Only a text with both a hit and a miss has a term in eq. 3, so only those are padded."""
        batches = self.experiment.train
        mixed = [
            np.flatnonzero(hit.any(1) & (hit != (b.grid >= 0)).any(1)) for b, hit in zip(batches, hits, strict=True)
        ]
        count = sum(map(len, mixed))
        # An eighth of the texts, a quarter, half or all: four shapes at most, whatever the data's size.
        shape = ragged.bucket(count, ragged.round_up(len(self.gold) // 8, 8 * self.mesh.size)), hits[0].shape[1]
        features, real, hit = np.zeros((*shape, len(weights)), np.float16), np.zeros(shape, bool), np.zeros(shape, bool)
        first = 0
        for batch, texts, batch_hits in zip(batches, mixed, hits, strict=True):
            padded, rows = pad_batch(batch, texts), slice(first, first := first + len(texts))
            # What a text's candidates share cancels, and without it the rest fits in half precision.
            features[rows] = (padded.features - padded.features[:, :1]) * padded.real[..., None]
            real[rows], hit[rows] = padded.real, batch_hits[texts]
        placed = devices.place((PaddedCandidates(features, real), hit), self.mesh, 0)
        settings = self.config.ranker
        found, loss = fit_ranker(devices.place(weights, self.mesh), *placed, settings.penalty, settings.iterations)
        return np.array(found), {"ranker_loss": float(loss), "mixed_share": count / len(self.gold)}

    def _rows(self, chosen: Sequence[np.ndarray]) -> Rows:
        return Rows.of(self.experiment.train, chosen, self.gold, len(self.experiment.model.pipeline.weights), self.mesh)

    def _fit(self, rows: Rows, costs: Float[np.ndarray, "texts"], start: Weights) -> Weights:
        return rows.fit(self.config.classifier.kind, costs, start, self.experiment.model.pipeline.weights)

    def _fit_classifier(self, state: State, rows: Rows) -> State:
        costs, folds = state.cost * self.class_weights, state.fold_weights.copy()
        for fold, start in enumerate(state.fold_weights):
            folds[fold] = self._fit(rows, costs * (self._folds != fold), start)
        return state._replace(weights=self._fit(rows, costs, state.weights), fold_weights=folds)
