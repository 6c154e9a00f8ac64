"""From a config to everything that training needs: data, priors and the untrained model."""

import dataclasses
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from pesn_jax.model import Model, load
from pesn_jax.nn.network import Network, Params, init
from pesn_jax.priors import sources
from pesn_jax.priors.sources import Encoding, Source
from pesn_jax.priors.tree_arrays import Encoder, Forest
from pesn_jax.syntax.parser import load_parser
from pesn_jax.train.splits import Split, load_splits
from phrasewise_core.io import storage
from phrasewise_core.io.console import log
from phrasewise_core.io.files import value_hash
from phrasewise_core.pretrain import named_resources
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.text import labels

_TREEBANK_LENGTHS = range(2, 4)
_SOURCE_KEYS: dict[str, Encoding] = {
    "words.vectors": "vectors",
    "words.lexicons": "scored",
    "priors.binned": "binned",
    "priors.scored": "scored",
    "priors.vectors": "vectors",
}


@dataclasses.dataclass(frozen=True)
class Experiment:
    """`model` has no parameters unless the config names a model to start from."""

    model: Model
    splits: dict[str, Split]
    forests: dict[str, Forest]
    hashes: dict[str, Any]

    def first_params(self, seeds: list[int]) -> list[Params]:
        """The start of each member. Those of an initial model are taken in turn."""
        if not self.model.params:
            return [jax.jit(init)(self.model.network, jax.random.key(seed)) for seed in seeds]
        count = len(self.model.params["words"])
        return [jax.tree.map(lambda array: array[member % count], self.model.params) for member in range(len(seeds))]  # noqa: B023


def prepare(config: ConfigDict) -> Experiment:
    initial = load(config.init) if config.init else None
    parser, credits = (initial.parser if initial else None), {}
    if config.parser and not parser:
        parser, credit = load_parser(config.parser)
        credits["parser"] = [credit]
    classes, splits = load_splits(config, parser)
    own: list[Source] = []
    if initial:
        model = _adapt(dataclasses.replace(initial, parser=parser), classes, splits["train"])
    else:
        words, merged, own, found = _load_sources(config, splits)
        credits |= found
        encoder = Encoder((), config.words.lower_case, words, merged).grown(splits["train"].trees)
        sizes: dict[str, Any] = {
            "prior_size": sources.encoded_size(merged),
            "feature_size": sources.encoded_size(words),
            "classes": len(classes),
        }
        network = Network(len(encoder.vocabulary) + 1, **config.model, **sizes)
        embedded = tuple(dict.fromkeys(credit for each in credits.values() for credit in each))
        model = Model(
            classes,
            network,
            {},
            encoder,
            parser,
            any(credit.name.startswith("oracle") for credit in embedded),
            embedded,
        )
    forests = {
        name: split.labelled(model.encoder.encode(split.trees, own if name == "train" else ()), classes)
        for name, split in splits.items()
    }
    for name, forest in forests.items():
        if model.network.merges and (short := np.isin(forest.lengths, _TREEBANK_LENGTHS)).any():
            covered = forest.priors[short].any(axis=1).mean()
            log.info(f"Priors cover {covered:.1%} of the two- and three-word nodes in {name}.")
    hashes: dict[str, Any] = {
        key: [credit.hash for credit in credits.get(key, [])] for key in [*_SOURCE_KEYS, "parser"]
    }
    hashes |= {f"data.{name}": splits[name].hash if name in splits else "" for name in ("train", "dev", "test")}
    hashes["init"] = storage.content_hash(config.init) if config.init else ""
    return Experiment(model, splits, forests, hashes)


def _load_sources(
    config: ConfigDict, splits: dict[str, Split]
) -> tuple[list[Source], list[Source], list[Source], dict[str, list[Credit]]]:
    """The sources for words and for priors, those among them made from the training trees, and their credits."""
    by_role: dict[str, list[Source]] = {"words": [], "priors": []}
    own, credits = [], {key: [] for key in _SOURCE_KEYS}  # type: ignore[var-annotated]
    for key, encoding in _SOURCE_KEYS.items():
        role = key.split(".")[0]
        for name in config[key] if role == "words" or config.model.merge != "none" else ():
            base, lengths = named_resources.split_lengths(name)
            if encoding == "vectors":
                vectors, credit = named_resources.load_vectors(name, "treebank")
                source = Source.of_vectors(vectors)
            elif base in ("treebank", "oracle") and role == "priors":
                used = list(splits.values()) if base == "oracle" else [splits["train"]]
                source = Source(
                    encoding,
                    sources.treebank_lexicon(
                        [tree for split in used for tree in split.trees], lengths or _TREEBANK_LENGTHS
                    ),
                )
                credit = Credit(
                    name, value_hash([name, [split.hash for split in used]]), "Those of the trees that it is read from."
                )
                own += [source] if base == "treebank" else []
            else:
                lexicon, credit = named_resources.load_lexicon(name, "treebank", config.priors.min_count)
                source = Source(encoding, lexicon)
            by_role[role].append(source)
            credits[key].append(credit)
    return by_role["words"], by_role["priors"], own, credits


def _adapt(initial: Model, classes: tuple[str, ...], train: Split) -> Model:
    """New words start as the unknown word, and a class as its namesake or, without one, as zeros."""
    encoder = initial.encoder.grown(train.trees)
    params = jax.tree.map(np.asarray, initial.params)
    rows = np.arange(len(encoder.vocabulary) + 1)
    params["words"] = params["words"][:, np.where(rows < initial.network.vocabulary_size, rows, 0)]
    inherit = labels.inheritance(initial.labels, classes)
    params["classifier"] = {
        name: np.einsum("no,mo...->mn...", inherit, value) for name, value in params["classifier"].items()
    }
    network = dataclasses.replace(initial.network, vocabulary_size=len(rows), classes=len(classes))
    return dataclasses.replace(initial, labels=classes, network=network, params=params, encoder=encoder)
