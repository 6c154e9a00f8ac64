"""Rebuilds the bundled `pesn-english` from data that users can download.

python -m launch.build_pesn runs/pesn-english [download] [vectors] [parser] [trees] [train] [bundle]

Each step goes on from what the bundle and the workdir hold. Without `vectors` and `parser`, the bundled ones are kept.
"""

import dataclasses
import shutil
import sys
from pathlib import Path

import numpy as np

import pesn_jax
from launch import identities, pesn_trees
from launch.privacy import public_entries
from pesn_jax.priors.sources import Source
from pesn_jax.syntax.parser import load_parser
from pesn_jax.syntax.parser_training import bracket_f1, train_parser
from phrasewise_core.data import catalogue
from phrasewise_core.data.download import download as download_sources
from phrasewise_core.io import console, storage
from phrasewise_core.io.console import log
from phrasewise_core.io.files import write_text
from phrasewise_core.nn import devices
from phrasewise_core.pretrain.named_resources import load_vectors
from phrasewise_core.resources.vectors import Vectors

_BUNDLE = storage.BUNDLED / "pesn-english"


def _replace(parts: dict[str, storage.Arrays]) -> None:
    """Replaces the bundled model by the parts that training looks for there. It predicts again after `bundle`."""
    shutil.rmtree(_BUNDLE, ignore_errors=True)
    storage.save(_BUNDLE, "vectors", {}, parts)


def download(workdir: Path) -> None:
    """Fetches the sources that the data directory lacks."""
    download_sources(pesn_trees.SOURCES)


def vectors(workdir: Path) -> None:
    """Learns the word vectors, and keeps those of words seen ten times, commonest first and in a byte a number."""
    table, _ = load_vectors("skipgram:imdb", "treebank")
    rows = np.flatnonzero((table.counts >= 10) & (table.scale > 0) & public_entries(table.index))
    _replace({"vectors": table.select(rows[np.argsort(-table.counts[rows], kind="stable")]).compact().to_arrays()})


def parser(workdir: Path) -> None:
    """Trains the parser on the treebank's brackets."""
    train, dev, test = map(pesn_jax.read_trees, catalogue.paths("sst"))
    english, _ = load_vectors("english", "treebank")
    trained = train_parser(train, dev, english.select(np.arange(1, 16_000), 64).compact(), epochs=16)
    log.info(f"Test bracket F1: {bracket_f1(test, trained.parse([tree.words for tree in test])):.4f}")
    _replace({"vectors": english.to_arrays(), "parser": trained.to_arrays()})


def trees(workdir: Path) -> None:
    """Writes the training trees."""
    made = pesn_trees.training_trees(load_parser("english")[0])
    write_text(workdir / "train.txt", "".join(f"{tree}\n" for tree in made))


def train(workdir: Path) -> None:
    """Trains by configs/pesn/english.py on those trees. It resumes."""
    config = pesn_jax.get_config("english", {"data.train": str(workdir / "train.txt")})
    pesn_jax.train_and_evaluate(config, workdir / "run")


def _publishable(source: Source) -> Source:
    """A lexicon without private strings, and without the scores that reviewers' prejudices give to identities."""
    if isinstance(table := source.table, Vectors):
        return source
    neutral = [not identities.find_identities(" ".join(phrase)) for phrase in table.index.phrases()]
    return dataclasses.replace(source, table=table.keep(public_entries(table.index) & np.array(neutral)))


def bundle(workdir: Path) -> None:
    """Replaces the bundled model. Words that have no vector, and are no identity, become the unknown word."""
    model = pesn_jax.load(workdir / "run")
    words = model.featuriser.vocabulary
    has_vector = model.featuriser.word_sources[0].table.index.word_rows(words) > 0
    kept = np.flatnonzero(has_vector | np.array([bool(identities.find_identities(word)) for word in words]))
    featuriser = dataclasses.replace(
        model.featuriser,
        vocabulary=[words[row] for row in kept.tolist()],
        word_sources=[*map(_publishable, model.featuriser.word_sources)],
        prior_sources=[*map(_publishable, model.featuriser.prior_sources)],
    )
    params = model.params | {"words": np.asarray(model.params["words"])[:, np.append(0, kept + 1)].astype(np.float16)}
    network = dataclasses.replace(model.network, vocabulary_size=len(kept) + 1)
    shutil.rmtree(_BUNDLE)
    dataclasses.replace(model, featuriser=featuriser, params=params, network=network, language="en").save(_BUNDLE)


if __name__ == "__main__":
    steps = {step.__name__: step for step in (download, vectors, parser, trees, train, bundle)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(steps):
        sys.exit(__doc__)
    console.show_logs()
    devices.keep_freed_memory()
    for name in sys.argv[2:] or steps:
        steps[name](Path(sys.argv[1]))
