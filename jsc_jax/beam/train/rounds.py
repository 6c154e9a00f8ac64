"""Joint training, the paper's Algorithm 1.

In each round the ranker learns to prefer the hits, the candidates that the classifier labels correctly. Then the
classifier learns from the candidates that the ranker prefers.
"""

import dataclasses
import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jax.sharding import Mesh
from jaxtyping import Bool, Float, Int
from ml_collections import ConfigDict

from jsc_jax.beam.classify.pipeline import CandidateBatch, Pipeline, linear_margins
from jsc_jax.beam.classify.svm_fitting import TrainingRows, Weights
from jsc_jax.beam.classify.voting import Ballot, calibrate
from jsc_jax.beam.functional import pad_for_ranker
from jsc_jax.beam.model import Model
from jsc_jax.beam.segment.beam import pick_one
from jsc_jax.beam.segment.ranker import PaddedCandidates, fit_ranker
from jsc_jax.beam.train import network_training
from phrasewise_core.data.examples import Examples
from phrasewise_core.io.console import log, track
from phrasewise_core.nn import devices
from phrasewise_core.runs import metrics
from phrasewise_core.text import labels, ragged

COSTS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.3, 1.0)


class JointState(NamedTuple):
    """What a round changes, and a checkpoint holds.

    Attributes:
      ranker: The ranker's weights.
      weights: The SVM's weights.
      fold_weights: For each fold of `ranker.folds`, the SVM that never saw it.
      network: The network's training state, or nothing.
      cost: The SVM's C, or 0 until dev has chosen it.
    """

    ranker: Float[np.ndarray, "ranker_features"]
    weights: Weights
    fold_weights: Float[np.ndarray, "folds features classes"]
    network: Any
    cost: Float[np.ndarray, ""]


@dataclasses.dataclass(frozen=True)
class JointTrainer:
    """The steps of joint training, each a function of a `JointState`: `blank`, `start`, then `round` after round.

    Attributes:
      config: The run's complete config.
      model: The model with its first weights.
      splits: The labelled texts.
      train: The candidates and features of the training texts, in order.
      dev: Those of the dev texts.
      mesh: The devices among which the work is split.
    """

    config: ConfigDict
    model: Model
    splits: dict[str, Examples]
    train: Sequence[CandidateBatch]
    dev: Sequence[CandidateBatch]
    mesh: Mesh

    @functools.cached_property
    def gold(self) -> Int[np.ndarray, "texts"]:
        return self.splits["train"].numbers(self.model.labels)

    @functools.cached_property
    def dev_gold(self) -> Int[np.ndarray, "texts"]:
        return self.splits["dev"].numbers(self.model.labels)

    @functools.cached_property
    def class_weights(self) -> Float[np.ndarray, "texts"]:
        """Each text's weight: its class's size to the power of minus `balance`, scaled to a mean of 1."""
        weights = np.bincount(self.gold)[self.gold] ** -self.config.classifier.balance
        return weights / weights.mean()

    @functools.cached_property
    def _folds(self) -> Int[np.ndarray, "texts"]:
        return np.random.default_rng(self.config.seed).permutation(len(self.gold)) % max(1, self.config.ranker.folds)

    @functools.cached_property
    def _batch_ends(self) -> Int[np.ndarray, "batches"]:
        return np.cumsum([len(batch.grid) for batch in self.train])

    def _by_batch(self, values: np.ndarray) -> list[np.ndarray]:
        return np.split(values, self._batch_ends[:-1])

    def pipeline(self, state: JointState) -> Pipeline:
        """The model's pipeline with the weights of `state`."""
        first = self.model.pipeline
        network = first.network and dataclasses.replace(first.network, params=state.network.average)
        return dataclasses.replace(first, ranker_weights=state.ranker, weights=state.weights, network=network)

    def dev_ballot(self, pipeline: Pipeline) -> Ballot:
        """The vote on every dev text."""
        ballots = [pipeline.decide(batch).ballot for batch in self.dev]
        return Ballot(*map(np.concatenate, zip(*ballots, strict=True)))

    def dev_score(self, pipeline: Pipeline) -> float:
        """The score on dev that picks the best round: SemEval's F1 for its three classes, and otherwise macro-F1."""
        metric = metrics.semeval_f1 if self.model.labels == labels.STANDARD[3] else metrics.macro_f1
        return float(
            metric(metrics.confusion(self.dev_gold, self.dev_ballot(pipeline).winners, len(self.model.labels)))
        )

    def dev_cuts(self, pipeline: Pipeline) -> dict[str, Any]:
        """How much the ranker has to choose between on dev, and which phrases it chooses most often."""
        disputed, phrases = 0, Counter[str]()
        for batch in self.dev:
            candidates = batch.candidates
            votes = pipeline.margins(batch.for_classifier, candidates).argmax(axis=1)[batch.grid]
            disputed += int(((votes != votes[:, :1]) & (batch.grid >= 0)).any(axis=1).sum())
            lattice, units = candidates.lattice, candidates.select(pipeline.rank(batch)[0][:, 0]).units
            phrases.update(lattice.phrases[unit] for unit in units[lattice.sizes[units] > 1])
        return {"disputed_share": disputed / len(self.dev_gold), "commonest_phrases": dict(phrases.most_common(10))}

    def blank(self) -> JointState:
        """The state before any training."""
        first = self.model.pipeline
        network = network_training.NetworkState.start(first.network.params) if first.network else ()
        folds = np.repeat(first.weights[None], self.config.ranker.folds, axis=0)
        return JointState(first.ranker_weights, first.weights, folds, network, np.array(self.config.classifier.cost))

    def start(self, state: JointState) -> JointState:
        """Fits the first SVM, to one random candidate of each text. If the cost is 0, dev chooses one."""
        if self.config.classifier.kind not in ("svm", "nbsvm"):
            return state
        pipeline, random = self.pipeline(state), np.random.default_rng([self.config.seed, 0])
        grids = (b.grid if pipeline.ranker == "learned" else pipeline.rank(b)[0] for b in self.train)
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

    def round(self, state: JointState, number: int) -> tuple[JointState, dict[str, float]]:
        """Trains the ranker, the SVM and the network once each. Returns the new state, and figures for the log."""
        line: dict[str, float] = {}
        pipeline = self.pipeline(state)
        if pipeline.ranker == "learned" and pipeline.beam > 1:
            ranker, line = self._fit_ranker(state.ranker, self.hits(state))
            state = state._replace(ranker=ranker)
        chosen = [self.pipeline(state).rank(batch)[0] for batch in self.train]
        if self.config.classifier.kind in ("svm", "nbsvm"):
            state = self._fit_classifier(state, self._rows(self._fewer(chosen, number)))
        if pipeline.network:
            random = np.random.default_rng([self.config.seed, number])
            picks = [pick_one(best, random) for best in chosen]
            picked = (batch.candidates.select(rows) for batch, rows in zip(self.train, picks, strict=True))
            labelled = zip(picked, self._by_batch(self.gold), self._by_batch(self.class_weights), strict=True)
            rates = self.config.network.learning_rate, self.config.network.dropout
            network = network_training.train_epoch(
                pipeline.network, state.network, pipeline.tables, labelled, rates, random, self.mesh
            )
            state = state._replace(network=network)
        return state, line

    def _fewer(self, chosen: list[Int[np.ndarray, "texts top"]], number: int) -> list[Int[np.ndarray, "texts kept"]]:
        """Keeps the SVM within `max_rows` by sampling each text's candidates. On average its objective is the same."""
        kept = max(1, self.config.classifier.max_rows // len(self.gold))
        if not self.config.classifier.max_rows or kept >= chosen[0].shape[1]:
            return chosen
        log.info(f"The SVM takes a random {kept} of each text's candidates, to stay within classifier.max_rows.")
        random = np.random.default_rng([self.config.seed, number, 1])
        orders = (np.argsort(random.random(best.shape) + (best < 0), axis=1) for best in chosen)
        return [np.take_along_axis(best, order[:, :kept], axis=1) for best, order in zip(chosen, orders, strict=True)]

    def hits(self, state: JointState) -> list[Bool[np.ndarray, "texts beam"]]:
        """Marks the candidates that the classifier gets right. With folds, it never trained on the text it judges."""
        pipeline, hits = self.pipeline(state), []
        for batch, gold, folds in zip(self.train, *map(self._by_batch, (self.gold, self._folds)), strict=True):
            candidates = batch.candidates
            judges = state.fold_weights if len(state.fold_weights) else [state.weights]
            margins = np.stack([linear_margins(batch.for_classifier, weights, candidates) for weights in judges])
            margins = margins[folds[candidates.texts], np.arange(len(candidates))]
            if pipeline.network:
                margins += pipeline.network.margins(candidates, pipeline.tables)
            hits.append((margins.argmax(axis=1) == gold[candidates.texts])[batch.grid] & (batch.grid >= 0))
        return hits

    def _fit_ranker(self, weights: np.ndarray, hits: Sequence[np.ndarray]) -> tuple[np.ndarray, dict[str, float]]:
        """Minimises eq. 3. Only a text with both a hit and a miss has a term there, so only those are padded."""
        batches, settings = self.train, self.config.ranker
        mixed = np.concatenate(
            [hit.any(1) & (hit != (batch.grid >= 0)).any(1) for batch, hit in zip(batches, hits, strict=True)]
        )
        count, most = int(mixed.sum()), min(settings.max_texts or len(mixed), len(mixed))
        if count > most:
            log.info(f"The ranker takes a random {most:,} of {count:,} texts, to stay within ranker.max_texts.")
            mixed[np.random.default_rng(self.config.seed).permutation(np.flatnonzero(mixed))[most:]] = False
        # An eighth of the most, a quarter, half or all: few shapes compile, whatever the data's size.
        shape = ragged.bucket(min(count, most), ragged.round_up(most // 8, 8 * self.mesh.size)), hits[0].shape[1]
        features, real, hit = np.zeros((*shape, len(weights)), np.float16), np.zeros(shape, bool), np.zeros(shape, bool)
        first = 0
        for batch, texts, batch_hits in zip(batches, map(np.flatnonzero, self._by_batch(mixed)), hits, strict=True):
            padded, rows = pad_for_ranker(batch, texts), slice(first, first := first + len(texts))
            # What a text's candidates share cancels, and without it the rest fits in half precision.
            features[rows] = (padded.features - padded.features[:, :1]) * padded.real[..., None]
            real[rows], hit[rows] = padded.real, batch_hits[texts]
        placed = devices.place((PaddedCandidates(features, real), hit), self.mesh, 0)
        penalty = settings.penalty * min(1.0, most / max(count, 1))  # A sample's sum is smaller by this share.
        fitted, loss = fit_ranker(devices.place(weights, self.mesh), *placed, penalty, settings.iterations)
        return np.array(fitted), {"ranker_loss": float(loss), "mixed_share": count / len(self.gold)}

    def _rows(self, chosen: Sequence[np.ndarray]) -> TrainingRows:
        return TrainingRows.of(self.train, chosen, self.gold, len(self.model.pipeline.weights), self.mesh)

    def _fit(self, rows: TrainingRows, costs: Float[np.ndarray, "texts"], start: Weights) -> Weights:
        return rows.fit(self.config.classifier.kind, costs, start, self.model.pipeline.weights)

    def _fit_classifier(self, state: JointState, rows: TrainingRows) -> JointState:
        costs, folds = state.cost * self.class_weights, state.fold_weights.copy()
        for fold, start in enumerate(state.fold_weights):
            folds[fold] = self._fit(rows, costs * (self._folds != fold), start)
        return state._replace(weights=self._fit(rows, costs, state.weights), fold_weights=folds)
