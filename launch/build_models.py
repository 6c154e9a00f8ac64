"""Rebuilds the bundled models in phrasewise_core/bundled. It needs the corpora that docs/model_card.md lists.

python -m launch.build_models runs/bundle [vectors] [parser] [jsc] [pesn]
"""

import dataclasses
import re
import shutil
import sys
from pathlib import Path

import numpy as np
from jaxtyping import Bool

import jsc_jax
import pesn_jax
from launch import negations
from pesn_jax.priors.sources import Source
from pesn_jax.syntax.parser_training import bracket_f1, train_parser
from phrasewise_core.data import catalogue
from phrasewise_core.io import console, storage
from phrasewise_core.io.console import log
from phrasewise_core.pretrain import named_resources
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text.phrase_index import PhraseIndex

JSC, PESN = storage.BUNDLED / "jsc-english", storage.BUNDLED / "pesn-english"
_PRIVATE = re.compile(r"@|https?|www|\d{5}|\.com")


def _public(index: PhraseIndex) -> Bool[np.ndarray, "rows"]:
    """Marks the entries that hold no handle, link or long number, and so may be published."""
    return np.array([not _PRIVATE.search(" ".join(phrase)) for phrase in index.phrases()])


def _common(vectors: Vectors, word_count: int, phrase_count: int) -> Vectors:
    """Keeps the public words and phrases that occur at least so often, commonest first and in a byte a number."""
    floor = np.where(vectors.index.lengths() > 1, phrase_count, word_count)
    rows = np.flatnonzero((vectors.counts >= floor) & (vectors.scale > 0) & _public(vectors.index))
    return vectors.select(rows[np.argsort(-vectors.counts[rows], kind="stable")]).compact()


def _replace(folder: Path, parts: dict[str, storage.Arrays]) -> None:
    """Replaces a bundled model by the parts that its training will look for in its folder."""
    shutil.rmtree(folder, ignore_errors=True)
    storage.save(folder, "vectors", {}, parts)


def vectors(workdir: Path) -> None:
    """Learns both models' vectors. The bundled models do not work again until their own steps have run."""
    _replace(
        JSC,
        {"vectors": _common(named_resources.load_vectors("skipgram:tweets+reviews", "tweet")[0], 20, 25).to_arrays()},
    )
    _replace(
        PESN, {"vectors": _common(named_resources.load_vectors("skipgram:reviews", "treebank")[0], 10, 10).to_arrays()}
    )


def parser(workdir: Path) -> None:
    """Trains PESN's parser on the treebank's brackets."""
    train, dev, test = map(pesn_jax.read_trees, catalogue.paths("sst"))
    english, _ = named_resources.load_vectors("english", "treebank")
    trained = train_parser(train, dev, english.select(np.arange(1, 16_000), 64).compact(), epochs=16)
    log.info(f"Test bracket F1: {bracket_f1(test, trained.parse([tree.words for tree in test])):.4f}")
    _replace(PESN, {"vectors": english.to_arrays(), "parser": trained.to_arrays()})


def jsc(workdir: Path) -> None:
    """Trains `jsc-english` on its config's data and the negation texts."""
    config, table = jsc_jax.get_config("english"), workdir / "negations.tsv"
    workdir.mkdir(parents=True, exist_ok=True)
    table.write_text("".join(f"{text}\t{label}\n" for text, label in [("text", "label"), *negations.examples()]))
    config.data.train += f"+{table}"
    jsc_jax.train_and_evaluate(config, workdir / "jsc")
    model = jsc_jax.load(workdir / "jsc")
    shutil.rmtree(JSC)
    model.save(JSC)


def pesn(workdir: Path) -> None:
    """Trains `pesn-english`, and bundles it without private strings or the treebank's rare words."""
    pesn_jax.train_and_evaluate(pesn_jax.get_config("english"), workdir / "pesn")
    model = pesn_jax.load(workdir / "pesn")
    featuriser = model.featuriser

    def public(source: Source) -> Source:
        table = source.table
        return (
            source
            if isinstance(table, Vectors)
            else dataclasses.replace(source, table=table.keep(_public(table.index)))
        )

    # The treebank's own rare words become the unknown word.
    kept = np.flatnonzero(featuriser.word_sources[0].table.index.word_rows(featuriser.vocabulary))
    featuriser = dataclasses.replace(
        featuriser,
        vocabulary=[featuriser.vocabulary[row] for row in kept.tolist()],
        word_sources=[*map(public, featuriser.word_sources)],
        prior_sources=[*map(public, featuriser.prior_sources)],
    )
    params = model.params | {"words": np.asarray(model.params["words"])[:, np.append(0, kept + 1)].astype(np.float16)}
    network = dataclasses.replace(model.network, vocabulary_size=len(kept) + 1)
    shutil.rmtree(PESN)
    dataclasses.replace(model, featuriser=featuriser, params=params, network=network).save(PESN)


if __name__ == "__main__":
    steps = {step.__name__: step for step in (vectors, parser, jsc, pesn)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(steps):
        sys.exit(__doc__)
    console.show_logs()
    for name in sys.argv[2:] or steps:
        steps[name](Path(sys.argv[1]))
