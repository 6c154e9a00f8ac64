"""From a config to everything that training needs: data, priors and the untrained model."""

import dataclasses
import os
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from pesn_jax import config as configs
from pesn_jax.model import Model, load
from pesn_jax.nn.composers import COMPOSERS
from pesn_jax.nn.merges import MERGES
from pesn_jax.nn.network import Network, Params, init
from pesn_jax.priors import sources
from pesn_jax.priors.named_sources import PAPER_LENGTHS, Loaded, label_source, load_source
from pesn_jax.priors.teacher import refuse_treebank_tuning
from pesn_jax.priors.tree_arrays import Encoder, Forest
from pesn_jax.syntax.parser import Parser, load_parser
from pesn_jax.train.initial_model import adapt
from pesn_jax.train.splits import Split, load_splits
from phrasewise_core.data import datasets
from phrasewise_core.encoders.checkpoints import load_checkpoint
from phrasewise_core.encoders.pieces import Pieces
from phrasewise_core.io import storage
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike
from phrasewise_core.pretrain.named_resources import Credit, split_lengths
from phrasewise_core.pretrain.run_inputs import RunInputs
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.runs.configuration import part_options, table_options

_NEW_KEY = "encoder.name"  # A workdir whose identity lacks it was begun by release 0.1.0.


@dataclasses.dataclass(frozen=True)
class Experiment:
    """What a run trains on.

    Attributes:
      model: The model to train. It holds only the parameters that start from trained values, if any do.
      splits: The trees of `train`, `dev` and perhaps `test`.
      forests: The same as arrays.
      hashes: For each config key that names inputs, the hash of what it names.
      inputs: The corpora and learned vectors that the run used.
    """

    model: Model
    splits: dict[str, Split]
    forests: dict[str, Forest]
    hashes: dict[str, Any]
    inputs: RunInputs

    def first_params(self, seeds: list[int]) -> list[Params]:
        """The start of the member with each seed. The members of an initial model are taken in turn."""

        def start(member: int, seed: int) -> Params:
            trained = jax.tree.map(lambda array: array[member % len(array)], self.model.params)
            return trained if "words" in trained else jax.jit(init)(self.model.network, jax.random.key(seed)) | trained

        return [start(member, seed) for member, seed in enumerate(seeds)]


def prepare(config: ConfigDict, workdir: PathLike | None = None) -> Experiment:
    """Reads the data and resources that a whole config names. A run that resumes finds its own in `workdir`."""
    initial = load(config.init) if config.init else None
    parser, credits = (initial.parser if initial and config.parser else None), {}
    if config.parser and not parser:
        parser, credit = load_parser(config.parser)
        credits["parser"] = [credit]
    names = {split: config.data[split] for split in datasets.SPLITS}
    as_begun, data = RunInputs(workdir, new_key=_NEW_KEY).as_begun, config.data
    classes, splits = load_splits(names, table_options(config), data.classes, data.dev_share, parser, as_begun)
    held_out = [text for name, split in splits.items() if name != "train" for text in split.texts]
    inputs = RunInputs(workdir, held_out, splits["train"].texts, _NEW_KEY)
    loaded: dict[str, list[Loaded]] = {}
    if initial:
        if not inputs.released:
            _check_initial(config, initial, inputs)
        model = adapt(dataclasses.replace(initial, parser=parser), classes, splits["train"].trees)
    else:
        loaded = _load_sources(config, splits, inputs)
        credits |= {key: [each.credit for each in found] for key, found in loaded.items()}
        model, of_encoder = _new_model(config, loaded, classes, splits["train"], parser)
        credits |= {"encoder.name": [of_encoder]} if of_encoder else {}
        embedded = tuple(dict.fromkeys(credit for each in credits.values() for credit in each))
        oracle = any(credit.name.startswith("oracle") for credit in embedded)
        model = dataclasses.replace(model, oracle=oracle, resources=embedded)

    own = [each.source for found in loaded.values() for each in found if each.own]
    forests = {
        name: split.labelled(model.encoder.encode(split.trees, own if name == "train" else ()), classes)
        for name, split in splits.items()
    }
    for name, forest in forests.items():
        if model.network.merges and (short := np.isin(forest.lengths, PAPER_LENGTHS)).any():
            covered = forest.priors[short].any(axis=1).mean()
            log.info(f"Priors cover {covered:.1%} of the two- and three-word nodes in {name}.")
    hashes: dict[str, Any] = {
        key: [credit.hash for credit in credits.get(key, [])] for key in [*configs.SOURCE_KEYS, "parser", *credits]
    }
    hashes |= {f"data.{name}": splits[name].hash if name in splits else "" for name in datasets.SPLITS}
    hashes["init"] = storage.content_hash(config.init) if config.init else ""
    return Experiment(model, splits, forests, hashes, inputs)


def _load_sources(config: ConfigDict, splits: Mapping[str, Split], inputs: RunInputs) -> dict[str, list[Loaded]]:
    """The sources that each of `SOURCE_KEYS` names. A model without a merge loads no priors."""
    labelled = {name: (split.trees, split.hash) for name, split in splits.items()}
    return {
        key: [
            (label_source(name, encoding, labelled) if key.startswith("priors.") else None)
            or load_source(name, encoding, config.priors.min_count, inputs)
            for name in config[key]
        ]
        for key, encoding in configs.SOURCE_KEYS.items()
        if key.startswith("words.") or config.model.merge != "none"
    }


def _new_model(
    config: ConfigDict,
    loaded: Mapping[str, list[Loaded]],
    classes: tuple[str, ...],
    train: Split,
    parser: Parser | None,
) -> tuple[Model, Credit | None]:
    """The untrained model, and the credit of its pretrained encoder if it has one."""
    words, priors = (
        [each.source for key, found in loaded.items() if key.startswith(role) for each in found]
        for role in ("words.", "priors.")
    )
    checkpoint = load_checkpoint(config.encoder.name) if config.encoder.name else None
    pieces = Pieces(checkpoint.tokenizer) if checkpoint else None
    encoder = Encoder((), config.words.lower_case, words, priors, pieces).grown(train.trees)
    network = Network(
        len(encoder.vocabulary) + 1,
        **config.model,
        prior_size=sources.encoded_size(priors),
        feature_size=sources.encoded_size(words),
        classes=len(classes),
        composer_options=part_options(config, COMPOSERS, config.model.composer),
        merge_options=part_options(config, MERGES, config.model.merge),
        transformer=checkpoint.architecture if checkpoint else None,
    )
    if not checkpoint:
        return Model(classes, network, {}, encoder, parser, False, ()), None
    if any(name.startswith("sst:") for name in (config.data.dev, config.data.test)):
        refuse_treebank_tuning([checkpoint.name, str(checkpoint.settings.get("finetuning_task"))], "The encoder")
    params = {"encoder": jax.tree.map(lambda array: array[None], checkpoint.params)}
    credit = Credit(checkpoint.name, checkpoint.revision, "Those of the encoder's own model card.")
    return Model(classes, network, params, encoder, parser, False, ()), credit


def _check_initial(config: ConfigDict, initial: Model, inputs: RunInputs) -> None:
    """Refuses each setting that the initial model would overrule, also where only its arrays can tell."""
    changed = configs.changed_keys(config)
    ignored = configs.overruled_keys(config, changed)
    for key, encoding in configs.SOURCE_KEYS.items():
        files = [name for name in config[key] if os.path.isfile(split_lengths(name)[0])]
        if any(
            load_source(name, encoding, config.priors.min_count, inputs).credit not in initial.resources
            for name in files
        ):
            ignored.append(key)
    tables = [source.table for source in (*initial.encoder.word_sources, *initial.encoder.prior_sources)]
    rarest = [
        table.counts[table.counts > 0].min() for table in tables if isinstance(table, Lexicon) and table.counts.any()
    ]
    if "priors.min_count" in changed and rarest and config.priors.min_count not in rarest:
        ignored.append("priors.min_count")
    configs.refuse_overruled(config, ignored)
