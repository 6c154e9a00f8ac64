"""From a config to everything that training needs: the splits, their candidates and the untrained model."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from jsc_jax.classify.pipeline import NO_KEYS, Batch, Pipeline
from jsc_jax.classify.svm_fitting import summing_weights
from jsc_jax.features import builtin
from jsc_jax.features import resources as knowledge
from jsc_jax.features.linear import Features, frequent_keys
from jsc_jax.model import Model, load
from jsc_jax.segment.beam import beam_search
from jsc_jax.train.network_training import start_network, with_classes
from phrasewise_core.data import datasets
from phrasewise_core.data.examples import Examples
from phrasewise_core.io import storage
from phrasewise_core.io.console import log, track
from phrasewise_core.pretrain import named_resources
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.pretrain.run_inputs import Corpus
from phrasewise_core.runs.configuration import table_options
from phrasewise_core.text import labels, ragged

_BATCH_CHARACTERS = 2_000_000


@dataclasses.dataclass(frozen=True)
class Experiment:
    """`model` holds the first weights: zeros and a random ranker, or those of the model that the config starts from."""

    model: Model
    splits: dict[str, Examples]
    train: list[Batch]
    dev: list[Batch]


def load_splits(config: ConfigDict) -> tuple[tuple[str, ...], dict[str, Examples]]:
    options = table_options(config)
    train = datasets.load_examples(config.data.train, options)
    held = {name: datasets.load_examples(config.data[name], options) for name in ("dev", "test") if config.data[name]}
    classes = labels.choose_classes(train.labels, config.data.classes)
    return classes, datasets.split_examples(train, held, classes, config.data.dev_share)


def _limited(examples: Examples, limits: Sequence[str], seed: int) -> Examples:
    kept, random = np.ones(len(examples), bool), np.random.default_rng(seed)
    for name, _, count in (limit.rpartition(":") for limit in limits):
        kept[random.permutation(np.flatnonzero(np.array(examples.labels) == name))[int(count) :]] = False
    return examples.keep(kept)


def _chunks(texts: Sequence[str]) -> list[list[str]]:
    return list(ragged.batches(texts, _BATCH_CHARACTERS, lambda text: len(text) + 20))


@dataclasses.dataclass(frozen=True)
class Ingredients:
    """What a run's identity rests on. It is quick to gather, so a finished run is known before any work."""

    config: ConfigDict
    classes: tuple[str, ...]
    splits: dict[str, Examples]
    initial: Model | None
    knowledge: knowledge.Knowledge
    credits: tuple[Credit, ...]
    hashes: dict[str, Any]

    @classmethod
    def gather(cls, config: ConfigDict, classes: tuple[str, ...], splits: dict[str, Examples]) -> "Ingredients":
        splits = splits | {"train": _limited(splits["train"], config.data.limit, config.seed)}
        initial = load(config.init) if config.init else None
        known, credits = (initial.pipeline.knowledge, {}) if initial else knowledge.gather(config)
        if config.network.kind != "none" and config.network.pretrain and not initial:
            credits["network.pretrain"] = [named_resources.corpus_credit(Corpus(config.network.pretrain))]
        hashes: dict[str, Any] = {key: [credit.hash for credit in each] for key, each in credits.items()}
        hashes |= {f"data.{name}": splits[name].hash if name in splits else "" for name in datasets.SPLITS}
        hashes["init"] = storage.content_hash(config.init) if config.init else ""
        embedded = initial.resources if initial else tuple(credit for each in credits.values() for credit in each)
        return cls(config, classes, splits, initial, known, embedded, hashes)

    def prepare(self) -> Experiment:
        config, known = self.config, self.knowledge
        pipeline = self.initial.pipeline if self.initial else self._blank_pipeline()
        found = []
        for texts in track(chunks := _chunks(self.splits["train"].texts), "Candidates", len(chunks)):
            candidates = beam_search(known.lattice(texts), pipeline.beam)
            blocks = builtin.compute(candidates.lattice, known, pipeline.ranker_features, pipeline.classifier_features)
            found.append((candidates, blocks[0], blocks[1]))
        keys = frequent_keys(((own, candidates) for candidates, _, own in found), config.classifier.min_count)
        keys, train = np.union1d(keys, pipeline.keys), []
        while found:  # Each batch's hashes are freed as soon as they are columns.
            candidates, for_ranker, own = found.pop(0)
            grid = candidates.grid(pipeline.beam)
            train.append(
                Batch(candidates, grid, Features.of(for_ranker, NO_KEYS, len(grid)), Features.of(own, keys, len(grid)))
            )
        pipeline = self._first_weights(pipeline, keys, train[0])
        count = len(self.splits["train"])
        log.info(
            f"{count:,} training texts, {sum(len(batch.candidates) for batch in train) / count:.1f} candidates each, "
            f"{len(pipeline.weights):,} features."
        )
        dev = [pipeline.prepare(texts) for texts in _chunks(self.splits["dev"].texts)]
        return Experiment(Model(self.classes, pipeline, (0.0, 1.0), self.credits), self.splits, train, dev)

    def _blank_pipeline(self) -> Pipeline:
        config, network = self.config, None
        if config.network.kind != "none":
            inputs = [self.hashes["vectors"][0], self.hashes["phrases.lexicon"]]
            network = start_network(config, self.knowledge, self.classes, inputs)
        names = config.ranker.features, config.classifier.features if config.classifier.kind != "none" else ()
        top, blank = min(config.top, config.beam), np.zeros(0)
        return Pipeline(self.knowledge, config.beam, top, config.ranker.kind, *names, NO_KEYS, blank, blank, network)

    def _first_weights(self, pipeline: Pipeline, keys: np.ndarray, batch: Batch) -> Pipeline:
        dense = batch.for_classifier.dense_size
        weights = np.zeros((dense + len(keys), len(self.classes)), np.float32)
        if self.initial:
            rows = np.append(np.arange(dense), dense + np.searchsorted(keys, pipeline.keys))
            weights[rows] = pipeline.weights @ labels.inheritance(self.initial.labels, self.classes).T
            if len(self.classes) == 2:
                weights = (weights - weights[:, ::-1]) / 2
            network = pipeline.network and with_classes(pipeline.network, self.initial.labels, self.classes)
            return dataclasses.replace(pipeline, keys=keys, weights=weights, network=network)
        if self.config.classifier.kind == "sum":
            weights = summing_weights(len(weights), self.classes, dense - 1)
        ranker = np.random.default_rng(self.config.seed).normal(0, 0.01, batch.for_ranker.dense_size)
        return dataclasses.replace(pipeline, keys=keys, weights=weights, ranker_weights=ranker.astype(np.float32))
