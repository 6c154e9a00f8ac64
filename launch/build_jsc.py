"""Rebuilds the bundled `jsc-english`, and with it the vectors called `english`, from data that users can download.

python -m launch.build_jsc runs/jsc-english [download] [vectors] [texts] [train] [bundle]
"""

import dataclasses
import shutil
import sys
from pathlib import Path

import numpy as np

import jsc_jax
from jsc_jax.beam.model import Model
from launch import jsc_texts
from launch.default_model import records
from launch.privacy import public_entries
from phrasewise_core.data import catalogue
from phrasewise_core.data.download import download as download_sources
from phrasewise_core.io import console, storage
from phrasewise_core.pretrain.skip_gram import Pretraining, pretrain
from phrasewise_core.resources.vectors import Vectors

_ENTRIES = 80_000  # These keep the model under 14 MB.


def download(workdir: Path) -> None:
    """Fetches the sources that the data directory lacks."""
    download_sources(jsc_texts.SOURCES)


def publishable(table: Vectors) -> Vectors:
    """The commonest entries that hold no handle, link or long number, in a byte a number."""
    rows = np.flatnonzero(public_entries(table.index) & (table.scale > 0))
    return table.select(rows[np.argsort(-table.counts[rows], kind="stable")[:_ENTRIES]]).compact()


def vectors(workdir: Path) -> None:
    """Learns the phrase table and its vectors."""
    table = pretrain(jsc_texts.unlabelled(), "tweet", Pretraining(min_count=6, epochs=2))
    storage.save(workdir / "vectors", "vectors", {}, {"vectors": publishable(table).to_arrays()})


def texts(workdir: Path) -> None:
    """Writes the texts that the network is pretrained on, and those that the model is trained on."""
    records.write(workdir / "distant.jsonl", jsc_texts.distantly_labelled())
    records.write(workdir / "train.jsonl", jsc_texts.labelled())


def train(workdir: Path) -> None:
    """Trains by configs/jsc/english.py on those vectors and tables. It resumes."""
    inputs = {"vectors": "vectors", "network.pretrain": "distant.jsonl", "data.train": "train.jsonl"}
    config = jsc_jax.get_config("english", {key: str(workdir / name) for key, name in inputs.items()})
    jsc_jax.train_and_evaluate(config, workdir / "run")


def bundle(workdir: Path) -> None:
    """Replaces the bundled model, and credits the sources behind the files that it was trained on."""
    model = jsc_jax.load(workdir / "run")
    assert isinstance(model, Model)
    table, lexicon, corpus = model.resources
    terms = " ".join(dict.fromkeys(catalogue.sources()[name].terms for name in jsc_texts.SOURCES))
    resources = (
        table._replace(name="jsc-english", terms="Trained on tweets and reviews; see the model card."),
        lexicon,
        corpus._replace(name="+".join(jsc_texts.TRAINED_ON), terms=f"Trained on, and not embedded. {terms}"),
    )
    shutil.rmtree(storage.BUNDLED / "jsc-english")
    dataclasses.replace(model, resources=resources, language="en").save(storage.BUNDLED / "jsc-english")


if __name__ == "__main__":
    steps = {step.__name__: step for step in (download, vectors, texts, train, bundle)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(steps):
        sys.exit(__doc__)
    console.show_logs()
    for name in sys.argv[2:] or steps:
        steps[name](Path(sys.argv[1]))
