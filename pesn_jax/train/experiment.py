"""From a config to everything that training needs: data, priors and the untrained model."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from pesn_jax.config import changed_keys
from pesn_jax.initial_model import adapt, check_settings
from pesn_jax.model import Model, load
from pesn_jax.nn.composers import COMPOSERS
from pesn_jax.nn.merges import MERGES
from pesn_jax.nn.network import Network
from pesn_jax.priors import sources
from pesn_jax.priors.named_sources import PAPER_LENGTHS, SOURCE_KEYS, NamedSource, label_source, load_source
from pesn_jax.priors.tree_arrays import Featuriser, Forest
from pesn_jax.syntax.parser import Parser, load_parser
from pesn_jax.train.leaks import refuse_treebank_tuning
from pesn_jax.train.splits import Split, load_splits
from phrasewise_core.data import datasets
from phrasewise_core.encoders.checkpoints import load_checkpoint
from phrasewise_core.encoders.pieces import Pieces
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike
from phrasewise_core.predict.language import language_of
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.pretrain.run_inputs import RunInputs
from phrasewise_core.runs.configuration import part_options, table_options
from phrasewise_core.runs.identity import input_hashes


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


def prepare(config: ConfigDict, workdir: PathLike | None = None) -> Experiment:
    """Reads the data and resources that a whole config names. A run that resumes finds its own in `workdir`."""
    initial = load(config.init) if config.init else None
    if initial:
        check_settings(config, changed_keys(config), initial)
    parser, credits = (initial.parser if initial and config.parser else None), {}
    if config.parser and not parser:
        parser, credit = load_parser(config.parser)
        credits["parser"] = [credit]
    names = {split: config.data[split] for split in datasets.SPLITS}
    classes, splits = load_splits(names, table_options(config), config.data.classes, config.data.dev_share, parser)
    held_out = [text for name, split in splits.items() if name != "train" for text in split.texts]
    inputs = RunInputs(workdir, held_out, splits["train"].texts)
    loaded: dict[str, list[NamedSource]] = {}
    if initial:
        model = adapt(dataclasses.replace(initial, parser=parser), classes, splits["train"].trees)
    else:
        loaded = _load_sources(config, splits, inputs)
        credits |= {key: [each.credit for each in named] for key, named in loaded.items()}
        model, of_encoder = _new_model(config, loaded, classes, splits["train"], parser)
        credits |= {"encoder.name": [of_encoder]} if of_encoder else {}
        embedded = tuple(dict.fromkeys(credit for each in credits.values() for credit in each))
        oracle = any(credit.name.startswith("oracle") for credit in embedded)
        model = dataclasses.replace(model, oracle=oracle, resources=embedded)

    model = dataclasses.replace(model, language=language_of(splits["train"].texts))
    own = [each.source for named in loaded.values() for each in named if each.own]
    forests = {
        name: split.labelled(model.featuriser.encode(split.trees, own if name == "train" else ()), classes)
        for name, split in splits.items()
    }
    for name, forest in forests.items():
        if model.network.merges and (short := np.isin(forest.lengths, PAPER_LENGTHS)).any():
            covered = forest.priors[short].any(axis=1).mean()
            log.info(f"Priors cover {covered:.1%} of the two- and three-word nodes in {name}.")
    hashes: dict[str, Any] = {
        key: [credit.hash for credit in credits.get(key, [])] for key in [*SOURCE_KEYS, "parser", *credits]
    }
    return Experiment(model, splits, forests, hashes | input_hashes(config, splits), inputs)


def _load_sources(config: ConfigDict, splits: Mapping[str, Split], inputs: RunInputs) -> dict[str, list[NamedSource]]:
    """The sources that each of `SOURCE_KEYS` names. A model without a merge loads no priors."""
    labelled = {name: (split.trees, split.hash) for name, split in splits.items()}
    return {
        key: [
            (label_source(name, encoding, labelled) if key.startswith("priors.") else None)
            or load_source(name, encoding, config.priors.min_count, inputs)
            for name in config[key]
        ]
        for key, encoding in SOURCE_KEYS.items()
        if key.startswith("words.") or config.model.merge != "none"
    }


def _new_model(
    config: ConfigDict,
    loaded: Mapping[str, list[NamedSource]],
    classes: tuple[str, ...],
    train: Split,
    parser: Parser | None,
) -> tuple[Model, Credit | None]:
    """The untrained model, and the credit of its pretrained encoder if it has one."""
    words, priors = (
        [each.source for key, named in loaded.items() if key.startswith(role) for each in named]
        for role in ("words.", "priors.")
    )
    checkpoint = load_checkpoint(config.encoder.name) if config.encoder.name else None
    pieces = Pieces(checkpoint.tokenizer) if checkpoint else None
    featuriser = Featuriser((), config.words.lower_case, words, priors, pieces).grown(train.trees)
    network = Network(
        len(featuriser.vocabulary) + 1,
        **config.model,
        prior_size=sources.encoded_size(priors),
        feature_size=sources.encoded_size(words),
        classes=len(classes),
        composer_options=part_options(config, COMPOSERS, config.model.composer),
        merge_options=part_options(config, MERGES, config.model.merge),
        transformer=checkpoint.architecture if checkpoint else None,
    )
    if not checkpoint:
        return Model(classes, network, {}, featuriser, parser, False, ()), None
    if any(name.startswith("sst:") for name in (config.data.dev, config.data.test)):
        refuse_treebank_tuning([checkpoint.name, str(checkpoint.settings.get("finetuning_task"))], "The encoder")
    params = {"encoder": jax.tree.map(lambda array: array[None], checkpoint.params)}
    credit = Credit(checkpoint.name, checkpoint.revision, "Those of the encoder's own model card.")
    return Model(classes, network, params, featuriser, parser, False, ()), credit
