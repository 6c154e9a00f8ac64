"""Going on from a trained model, as `--init` asks."""

import dataclasses
import os
from collections.abc import Iterable, Sequence

import jax
import numpy as np
from ml_collections import ConfigDict

from pesn_jax.model import Model
from pesn_jax.priors.named_sources import SOURCE_KEYS, load_source
from pesn_jax.syntax.parser import load_parser
from pesn_jax.syntax.trees import Tree
from phrasewise_core.pretrain.named_resources import public_name, split_lengths
from phrasewise_core.pretrain.run_inputs import RunInputs
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.runs.initial import check_init
from phrasewise_core.text import labels


def check_settings(config: ConfigDict, keys: Iterable[str], initial: Model) -> None:
    """Refuses those of a config's `keys` whose values the initial model would overrule."""
    network, featuriser = initial.network, initial.featuriser
    names = {credit.name for credit in initial.resources}
    stated = {key: config[key] for key in sorted(keys)}
    fixed = {f"model.{name}": getattr(network, name) for name in config.model}
    fixed |= dict.fromkeys([*SOURCE_KEYS, "priors.min_count", "encoder.name", "parser"])
    fixed |= dict.fromkeys(key for key in stated if key.startswith("options."))
    fixed |= {
        f"options.composer.{network.composer}.{key}": value for key, value in dict(network.composer_options).items()
    }
    fixed |= {f"options.merge.{network.merge}.{key}": value for key, value in dict(network.merge_options).items()}
    fixed["words.lower_case"] = featuriser.lower_case
    if not network.transformer:
        fixed |= dict.fromkeys(key for key in stated if key.startswith("encoder.") and stated[key])

    def embeds(name: str, key: str) -> bool:
        if os.path.isfile(split_lengths(name)[0]):  # A file may have changed under its name.
            return load_source(name, SOURCE_KEYS[key], config.priors.min_count, RunInputs()).credit in initial.resources
        return public_name(name) in names

    def agrees(key: str) -> bool:
        value = stated[key]
        if key in SOURCE_KEYS:
            sources = featuriser.word_sources if key.startswith("words.") else featuriser.prior_sources
            count = sum(source.encoding == SOURCE_KEYS[key] for source in sources)
            unused = key.startswith("priors.") and not network.merges
            return unused or (count == len(value) and all(embeds(name, key) for name in value))
        if key == "priors.min_count":
            tables = [source.table for source in (*featuriser.word_sources, *featuriser.prior_sources)]
            counts = [table.counts[table.counts > 0] for table in tables if isinstance(table, Lexicon)]
            return value in ([each.min() for each in counts if len(each)] or [value])
        if key == "encoder.name":
            wanted = public_name(value.partition("@")[0])
            return wanted in map(public_name, names) if value else not network.transformer
        return key == "parser" and not (value and initial.parser and load_parser(value)[1] not in initial.resources)

    check_init(config.init, stated, fixed, agrees)


def adapt(initial: Model, classes: tuple[str, ...], trees: Sequence[Tree]) -> Model:
    """Fits a trained model to new data, before it trains on that data.

    Args:
      initial: The trained model.
      classes: The new classes. Each starts as its namesake or, without one, as zeros.
      trees: The new training trees. Their new words start as the unknown word.
    """
    featuriser = initial.featuriser.grown(trees)
    params = jax.tree.map(np.asarray, initial.params)
    rows = np.arange(len(featuriser.vocabulary) + 1)
    params["words"] = params["words"][:, np.where(rows < initial.network.vocabulary_size, rows, 0)]
    inherit = labels.inheritance(initial.labels, classes)
    params["classifier"] = {
        name: np.einsum("no,mo...->mn...", inherit, value) for name, value in params["classifier"].items()
    }
    network = dataclasses.replace(initial.network, vocabulary_size=len(rows), classes=len(classes))
    return dataclasses.replace(initial, labels=classes, network=network, params=params, featuriser=featuriser)
