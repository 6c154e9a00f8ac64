"""Reads the config, and makes all that training needs: the splits, their candidates and the untrained model."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from jsc_jax.beam.classify.pipeline import NO_KEYS, CandidateBatch, Pipeline
from jsc_jax.beam.classify.svm_fitting import summing_weights
from jsc_jax.beam.config import stated_settings
from jsc_jax.beam.features import builtin
from jsc_jax.beam.features.linear import frequent_keys
from jsc_jax.beam.features.tables import FeatureTables, usable_phrases
from jsc_jax.beam.model import Model
from jsc_jax.beam.train import initial_model, network_training
from jsc_jax.beam.train.batch_store import BatchStore
from jsc_jax.beam.train.rounds import JointTrainer
from phrasewise_core.data import datasets
from phrasewise_core.data.examples import Examples
from phrasewise_core.io import storage
from phrasewise_core.io.console import log, track
from phrasewise_core.io.files import PathLike
from phrasewise_core.nn import devices
from phrasewise_core.pretrain import named_resources
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.pretrain.run_inputs import RunInputs
from phrasewise_core.runs.configuration import part_options, table_options
from phrasewise_core.runs.identity import input_hashes
from phrasewise_core.text import labels, ragged

_BATCH_CHARACTERS = 2_000_000
_PMI_MIN_COUNT = 10


def load_splits(config: ConfigDict) -> tuple[tuple[str, ...], dict[str, Examples]]:
    """Reads the labelled data. Returns the classes, and the `train`, `dev` and perhaps `test` splits."""
    options = table_options(config)
    train = datasets.load_examples(config.data.train, options)
    held = {name: datasets.load_examples(config.data[name], options) for name in ("dev", "test") if config.data[name]}
    classes = labels.choose_classes(train.labels, config.data.classes)
    return classes, datasets.split_examples(train, held, classes, config.data.dev_share)


def _load(key: str, name: str, inputs: RunInputs) -> tuple[Any, Credit]:
    """The vectors or the lexicon that the config names under `key`."""
    if key == "vectors":
        return named_resources.load_vectors(name, "tweet", inputs)
    return named_resources.load_lexicon(name, "tweet", _PMI_MIN_COUNT * name.startswith("pmi:"), inputs)


def _load_tables(config: ConfigDict, inputs: RunInputs) -> tuple[FeatureTables, dict[str, list[Credit]]]:
    """Loads the tables that the config names, and gives their credits under each key."""
    features = builtin.expand([*config.ranker.features, *config.classifier.features])
    names = {
        "vectors": config.vectors,
        "lexicons": config.lexicons,
        "clusters": ["clusters"] if {"clusters", "unit_clusters"} & set(features) else [],
        "phrases.lexicon": [config.phrases.lexicon] if config.phrases.lexicon else [],
    }
    loaded = {key: [_load(key, name, inputs) for name in each] for key, each in names.items()}
    vectors, lexicons, clusters, contrasting = ([table for table, _ in pairs] for pairs in loaded.values())
    usable = usable_phrases(vectors[0], config.phrases, next(iter(contrasting), None))
    options = {name: own for name in features if (own := part_options(config, builtin.FEATURES, name))}
    tables = FeatureTables(vectors, usable, lexicons, clusters, **config.features, feature_options=options)
    builtin.check_for_ranker(config.ranker.features, tables)
    return tables, {key: [credit for _, credit in pairs] for key, pairs in loaded.items()}


def _load_initial(config: ConfigDict, inputs: RunInputs) -> tuple[Model, list[Credit]]:
    """The model that `init` names, under the settings that the user stated, and the credits that those add."""
    model, stated = Model.read(storage.locate(config.init)), stated_settings(config)
    initial_model.check_settings(config.init, model, stated, lambda key, name: _load(key, name, inputs)[1].hash)
    pipeline, credits = initial_model.adjusted(model.pipeline, stated), []
    if any(key.startswith("phrases.") for key in stated):
        lexicon = None
        if config.phrases.lexicon:
            lexicon, credit = _load("lexicons", config.phrases.lexicon, inputs)
            credits.append(credit)
        tables = pipeline.tables
        usable = usable_phrases(tables.vectors[0], config.phrases, lexicon)
        pipeline = dataclasses.replace(pipeline, tables=dataclasses.replace(tables, usable=usable))
    resources = (*model.resources, *(credit for credit in credits if credit not in model.resources))
    model = dataclasses.replace(model, pipeline=pipeline, resources=resources)
    shown = ", ".join(f"{key} {value}" for key, value in initial_model.settings_of(model).items())
    log.info(f"Starting from {config.init}, with {shown}.")
    return model, credits


def _chunks(texts: Sequence[str]) -> list[list[str]]:
    return list(ragged.text_batches(texts, _BATCH_CHARACTERS))


@dataclasses.dataclass(frozen=True)
class Experiment:
    """A run's inputs. They are quick to gather, so a finished run is recognised before any slow work.

    Attributes:
      config: The whole config.
      classes: The names of the classes.
      splits: The labelled texts.
      initial: The model that `init` names, or None.
      tables: The phrase table, vectors and lexicons.
      credits: What the model will record of those.
      hashes: For each config key that names inputs, their hashes. With the config they are the run's identity.
      inputs: The run's corpora, and its copies of what was learned from them.
    """

    config: ConfigDict
    classes: tuple[str, ...]
    splits: dict[str, Examples]
    initial: Model | None
    tables: FeatureTables
    credits: tuple[Credit, ...]
    hashes: dict[str, Any]
    inputs: RunInputs

    @classmethod
    def gather(
        cls, config: ConfigDict, classes: tuple[str, ...], splits: dict[str, Examples], workdir: PathLike | None = None
    ) -> "Experiment":
        """Loads what the config names, given the result of `load_splits`. Nothing is written to `workdir`."""
        held_out = [text for name, examples in splits.items() if name != "train" for text in examples.texts]
        inputs = RunInputs(workdir, held_out, splits["train"].texts)
        splits = splits | {"train": datasets.limited(splits["train"], config.data.limit, config.seed)}
        if config.init:
            initial, added = _load_initial(config, inputs)
            tables, embedded = initial.pipeline.tables, initial.resources
            credits = {"init.phrases.lexicon": added} if added else {}
        else:
            initial, (tables, credits) = None, _load_tables(config, inputs)
            if config.network.kind != "none" and config.network.pretrain:
                credits["network.pretrain"] = [named_resources.corpus_credit(inputs.corpus(config.network.pretrain))]
            embedded = tuple(credit for each in credits.values() for credit in each)
        hashes = {key: [credit.hash for credit in each] for key, each in credits.items()} | input_hashes(config, splits)
        return cls(config, classes, splits, initial, tables, embedded, hashes, inputs)

    def prepare(self) -> JointTrainer:
        """Does the slow work: any pretraining, and the candidates and features of the training and dev texts."""
        pipeline = self.initial.pipeline if self.initial else self._blank_pipeline()
        train, keys = _training_batches(pipeline, self.splits["train"].texts, self.config.classifier.min_count)
        pipeline = self._first_weights(pipeline, keys, train[0])
        log.info(f"{len(self.splits['train']):,} training texts, {len(pipeline.weights):,} features.")
        dev: BatchStore[CandidateBatch] = BatchStore(len(chunks := _chunks(self.splits["dev"].texts)))
        for number, chunk in enumerate(chunks):
            dev[number] = pipeline.prepare(chunk)
        model = Model(self.classes, pipeline, (0.0, 1.0), self.credits)
        return JointTrainer(self.config, model, self.splits, train, dev, devices.data_mesh(self.config.data_parallel))

    def _blank_pipeline(self) -> Pipeline:
        config, wanted, network = self.config, self.config.network, None
        if wanted.kind != "none":
            network = network_training.untrained(wanted.kind, wanted.size, wanted.weight, self.tables)
            if wanted.pretrain:
                key = [[self.hashes["vectors"][0], self.hashes["phrases.lexicon"]], config.phrases.to_dict()]
                network = network_training.pretrained(
                    network,
                    self.tables,
                    key,
                    wanted.pretrain,
                    wanted.pretrain_epochs,
                    self.inputs,
                    config.data_parallel,
                )
                network = network_training.with_classes(network, labels.STANDARD[2], self.classes)
            else:
                network = network_training.randomised(network, self.tables, len(self.classes), config.seed)
        names = config.ranker.features, config.classifier.features if config.classifier.kind != "none" else ()
        top, blank = min(config.top, config.beam), np.zeros(0)
        return Pipeline(self.tables, config.beam, top, config.ranker.kind, *names, NO_KEYS, blank, blank, network)

    def _first_weights(self, pipeline: Pipeline, keys: np.ndarray, batch: CandidateBatch) -> Pipeline:
        """Zeros and a random ranker, or the initial model's weights with zeros for the new features and classes."""
        dense = batch.for_classifier.dense_size
        weights = np.zeros((dense + len(keys), len(self.classes)), np.float32)
        if self.initial:
            rows = np.append(np.arange(dense), dense + np.searchsorted(keys, pipeline.keys))
            weights[rows] = pipeline.weights @ labels.inheritance(self.initial.labels, self.classes).T
            if len(self.classes) == 2:
                weights = (weights - weights[:, ::-1]) / 2
            network = pipeline.network
            network = network and network_training.with_classes(network, self.initial.labels, self.classes)
            return dataclasses.replace(pipeline, keys=keys, weights=weights, network=network)
        if self.config.classifier.kind == "sum":
            weights = summing_weights(len(weights), self.classes, dense - 1)
        ranker = np.random.default_rng(self.config.seed).normal(0, 0.01, batch.for_ranker.dense_size)
        return dataclasses.replace(pipeline, keys=keys, weights=weights, ranker_weights=ranker.astype(np.float32))


def _training_batches(
    pipeline: Pipeline, texts: Sequence[str], min_count: int
) -> tuple[Sequence[CandidateBatch], np.ndarray]:
    """The texts' batches, and the keys of the sparse features: the pipeline's, and those seen `min_count` times."""
    store: BatchStore[Any] = BatchStore(len(chunks := _chunks(texts)))
    for number, chunk in enumerate(track(chunks, "Candidates", len(chunks))):
        store[number] = pipeline.propose(chunk)
    # A hash can become a column only once every batch has been counted.
    keys = np.union1d(frequent_keys(((own, candidates) for candidates, _, own in store), min_count), pipeline.keys)
    for number, proposed in enumerate(store):
        store[number] = dataclasses.replace(pipeline, keys=keys).bind(*proposed)
    return store, keys
