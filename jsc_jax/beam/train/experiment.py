"""Reads the config, and makes all that training needs: the splits, their candidates and the untrained model."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from jsc_jax.beam.classify.pipeline import NO_KEYS, Batch, Pipeline
from jsc_jax.beam.classify.svm_fitting import summing_weights
from jsc_jax.beam.config import stated_settings
from jsc_jax.beam.features import builtin
from jsc_jax.beam.features.blocks import Block
from jsc_jax.beam.features.linear import Features, frequent_keys
from jsc_jax.beam.features.resources import Knowledge, usable_phrases
from jsc_jax.beam.model import Model
from jsc_jax.beam.segment.beam import Candidates, beam_search
from jsc_jax.beam.train import initial_model, network_training
from jsc_jax.beam.train.batch_store import BatchStore
from jsc_jax.beam.train.rounds import Experiment, Settings
from phrasewise_core.data import datasets
from phrasewise_core.data.datasets import limited
from phrasewise_core.data.examples import Examples
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.console import log, track
from phrasewise_core.io.files import PathLike
from phrasewise_core.pretrain import named_resources
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.pretrain.run_inputs import RunInputs
from phrasewise_core.runs.configuration import part_options, table_options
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


def _gather_knowledge(config: ConfigDict, inputs: RunInputs) -> tuple[Knowledge, dict[str, list[Credit]]]:
    """Loads the tables that the config names, and gives their credits under each key."""
    features = builtin.expand([*config.ranker.features, *config.classifier.features])
    names = {
        "vectors": config.vectors,
        "lexicons": config.lexicons,
        "clusters": ["clusters"] if "clusters" in features else [],
        "phrases.lexicon": [config.phrases.lexicon] if config.phrases.lexicon else [],
    }
    loaded = {key: [_load(key, name, inputs) for name in each] for key, each in names.items()}
    vectors, lexicons, clusters, contrasting = ([table for table, _ in pairs] for pairs in loaded.values())
    usable = usable_phrases(
        vectors[0], config.phrases.threshold, next(iter(contrasting), None), config.phrases.contrast
    )
    options = {name: own for name in features if (own := part_options(config, builtin.FEATURES, name))}
    known = Knowledge(vectors, usable, lexicons, clusters, **config.features, feature_options=options)
    builtin.check_for_ranker(config.ranker.features, known)
    return known, {key: [credit for _, credit in pairs] for key, pairs in loaded.items()}


def _load_initial(config: ConfigDict, stated: dict[str, Any], inputs: RunInputs) -> tuple[Model, list[Credit]]:
    """The model that `init` names, under the settings that the user stated, and the credits that those add."""
    model = Model.read(storage.locate(config.init))
    if found := initial_model.conflicts(model, stated, lambda key, name: _load(key, name, inputs)[1].hash):
        raise UserError(
            f"{'; '.join(found)} cannot take effect with --init={config.init}, whose weights were learned for its "
            "own settings. Leave out the setting, or --init."
        )
    pipeline, credits = initial_model.adjusted(model.pipeline, stated), []
    if any(key.startswith("phrases.") for key in stated):
        lexicon = None
        if config.phrases.lexicon:
            lexicon, credit = _load("lexicons", config.phrases.lexicon, inputs)
            credits.append(credit)
        known = pipeline.knowledge
        usable = usable_phrases(known.vectors[0], config.phrases.threshold, lexicon, config.phrases.contrast)
        pipeline = dataclasses.replace(pipeline, knowledge=dataclasses.replace(known, usable=usable))
    resources = (*model.resources, *(credit for credit in credits if credit not in model.resources))
    model = dataclasses.replace(model, pipeline=pipeline, resources=resources)
    shown = ", ".join(f"{key} {value}" for key, value in initial_model.settings_of(model).items())
    log.info(f"Starting from {config.init}, with {shown}.")
    return model, credits


def _chunks(texts: Sequence[str]) -> list[list[str]]:
    return list(ragged.batches(texts, _BATCH_CHARACTERS, lambda text: len(text) + 20))


@dataclasses.dataclass(frozen=True)
class Ingredients:
    """A run's inputs. They are quick to gather, so a finished run is recognised before any slow work.

    Attributes:
      config: The whole config.
      classes: The names of the classes.
      splits: The labelled texts.
      initial: The model that `init` names, or None.
      knowledge: The phrase table, vectors and lexicons.
      credits: What the model will record of those.
      hashes: For each config key that names inputs, their hashes. With the config they are the run's identity.
      inputs: The run's corpora, and its copies of what was learned from them.
    """

    config: ConfigDict
    classes: tuple[str, ...]
    splits: dict[str, Examples]
    initial: Model | None
    knowledge: Knowledge
    credits: tuple[Credit, ...]
    hashes: dict[str, Any]
    inputs: RunInputs

    @classmethod
    def gather(
        cls, config: ConfigDict, classes: tuple[str, ...], splits: dict[str, Examples], workdir: PathLike | None = None
    ) -> "Ingredients":
        """Loads what the config names, given the result of `load_splits`. Nothing is written to `workdir`."""
        held_out = [text for name, examples in splits.items() if name != "train" for text in examples.texts]
        inputs = RunInputs(workdir, held_out, splits["train"].texts, "over_init")
        limits, stated = config.data.limit, stated_settings(config)
        if inputs.released:  # That release ignored these, and the run resumes as it began.
            limits, stated = [limit for limit in limits if limit.rpartition(":")[0] in splits["train"].labels], {}
        splits = splits | {"train": limited(splits["train"], limits, config.seed)}
        if config.init:
            initial, added = _load_initial(config, stated, inputs)
            known, embedded = initial.pipeline.knowledge, initial.resources
            credits = {"init.phrases.lexicon": added} if added else {}
        else:
            initial, (known, credits) = None, _gather_knowledge(config, inputs)
            if config.network.kind != "none" and config.network.pretrain:
                credits["network.pretrain"] = [named_resources.corpus_credit(inputs.corpus(config.network.pretrain))]
            embedded = tuple(credit for each in credits.values() for credit in each)
        hashes: dict[str, Any] = {key: [credit.hash for credit in each] for key, each in credits.items()}
        hashes |= {f"data.{name}": splits[name].hash if name in splits else "" for name in datasets.SPLITS}
        hashes["init"] = storage.content_hash(config.init) if config.init else ""
        return cls(config, classes, splits, initial, known, embedded, hashes, inputs)

    def prepare(self) -> Experiment:
        """Does the slow work: any pretraining, and the candidates and features of the training and dev texts."""
        pipeline = self.initial.pipeline if self.initial else self._blank_pipeline()
        texts = {name: list(map(self.inputs.as_begun, self.splits[name].texts)) for name in ("train", "dev")}
        train, keys = _training_batches(pipeline, texts["train"], self.config.classifier.min_count)
        pipeline = self._first_weights(pipeline, keys, train[0])
        log.info(f"{len(self.splits['train']):,} training texts, {len(pipeline.weights):,} features.")
        dev: BatchStore[Batch] = BatchStore(len(chunks := _chunks(texts["dev"])))
        for number, chunk in enumerate(chunks):
            dev[number] = pipeline.prepare(chunk)
        model = Model(self.classes, pipeline, (0.0, 1.0), self.credits)
        return Experiment(model, self.splits, train, dev, self._settings())

    def _settings(self) -> Settings:
        ranker, classifier, network = self.config.ranker, self.config.classifier, self.config.network
        return Settings(
            seed=self.config.seed,
            penalty=ranker.penalty,
            iterations=ranker.iterations,
            folds=ranker.folds,
            max_texts=ranker.max_texts,
            classifier=classifier.kind,
            cost=classifier.cost,
            balance=classifier.balance,
            max_rows=classifier.max_rows,
            learning_rate=network.learning_rate,
            dropout=network.dropout,
        )

    def _blank_pipeline(self) -> Pipeline:
        config, wanted, network = self.config, self.config.network, None
        if wanted.kind != "none":
            network = network_training.untrained(wanted.kind, wanted.size, wanted.weight, self.knowledge)
            if wanted.pretrain:
                known = [[self.hashes["vectors"][0], self.hashes["phrases.lexicon"]], config.phrases.to_dict()]
                network = network_training.pretrained(
                    network, self.knowledge, known, wanted.pretrain, wanted.pretrain_epochs, self.inputs
                )
                network = network_training.with_classes(network, labels.STANDARD[2], self.classes)
            else:
                network = network_training.randomised(network, self.knowledge, len(self.classes), config.seed)
        names = config.ranker.features, config.classifier.features if config.classifier.kind != "none" else ()
        top, blank = min(config.top, config.beam), np.zeros(0)
        return Pipeline(self.knowledge, config.beam, top, config.ranker.kind, *names, NO_KEYS, blank, blank, network)

    def _first_weights(self, pipeline: Pipeline, keys: np.ndarray, batch: Batch) -> Pipeline:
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


def _training_batches(pipeline: Pipeline, texts: Sequence[str], min_count: int) -> tuple[Sequence[Batch], np.ndarray]:
    """The texts' batches, and the keys of the sparse features: the pipeline's, and those seen `min_count` times."""
    chunks, known = _chunks(texts), pipeline.knowledge
    store: BatchStore[Any] = BatchStore(len(chunks))

    def computed() -> Iterator[tuple[Sequence[Block], Candidates]]:
        for number, chunk in enumerate(track(chunks, "Candidates", len(chunks))):
            candidates = beam_search(known.lattice(chunk), pipeline.beam)
            blocks = builtin.compute(candidates.lattice, known, pipeline.ranker_features, pipeline.classifier_features)
            store[number] = candidates, *blocks
            yield blocks[1], candidates

    # A hash can become a column only once every batch has been counted.
    keys = np.union1d(frequent_keys(computed(), min_count), pipeline.keys)
    for number, (candidates, for_ranker, own) in enumerate(store):
        grid = candidates.grid(pipeline.beam)
        bound = Features.of(for_ranker, NO_KEYS, len(grid)), Features.of(own, keys, len(grid))
        store[number] = Batch(candidates, grid, *bound)
    return store, keys
