"""Writes a lexicon in which any model has scored the phrases of some trees, for PESN's `priors.binned`.

python -m launch.teacher_priors --teacher=MODEL --output=runs/teacher.tsv
"""

import argparse
import json
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import phrasewise
from pesn_jax import Tree, read_trees
from pesn_jax.train.leaks import refuse_treebank_tuning
from phrasewise.models import locate
from phrasewise_core.data import datasets
from phrasewise_core.errors import UserError
from phrasewise_core.io import console, storage
from phrasewise_core.predict.model import Model
from phrasewise_core.pretrain.run_inputs import RunInputs
from phrasewise_core.resources.lexicon import Entry, write_lexicon
from phrasewise_core.text.labels import FIVE
from phrasewise_core.text.tokens import normalise

_CERTAIN = 2.5  # The score of the most positive class, so that scores can fall into each of the paper's five bins.


def _read(names: str) -> list[Tree]:
    return [tree for name in filter(None, names.split(",")) for tree in read_trees(datasets.split_file(name) or name)]


def check_teacher(folder: Path, held_out: Sequence[Tree]) -> None:
    """Refuses a teacher whose manifest, or the config of its workdir, shows that it learned from held-out sentences."""
    manifest, config = storage.read_manifest(folder), folder.parent / "config.json"
    trained_on = json.loads(config.read_bytes())["data"]["train"].split("+") if config.is_file() else []
    refuse_treebank_tuning([*(credit["name"] for credit in manifest["resources"]), *trained_on], "The teacher")
    inputs = RunInputs(held_out=[tree.text for tree in held_out])
    for name in trained_on:
        if Path(name).is_file() and inputs.corpus(name).left_out:
            raise UserError(f"The teacher has learned from {name}, which holds held-out sentences. Choose another.")


def teacher_entries(teacher: Model, trees: Sequence[Tree], lengths: range) -> list[Entry]:
    """Each distinct phrase of these lengths with its expected class. The teacher sees no label and no context."""
    if not set(teacher.labels) <= set(FIVE):
        raise UserError(f"A teacher's classes must be degrees of sentiment, not {', '.join(teacher.labels)}.")
    degrees = np.array([FIVE.index(name) - 2.0 for name in teacher.labels])
    phrases: dict[str, str] = {}
    for tree in trees:
        for start, end in zip(tree.starts, tree.ends, strict=True):
            if len(words := tree.words[start:end]) in lengths:
                phrases.setdefault(" ".join(map(normalise, words)), " ".join(words))
    batches = teacher.classify(console.track(phrases.values(), "Phrases", len(phrases)))
    scores = [score for batch in batches for score in (batch @ degrees * _CERTAIN / np.abs(degrees).max()).tolist()]
    return list(map(Entry, phrases, scores))


def main(words: Sequence[str] | None = None) -> None:
    """Runs a command line, by default the process's own."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teacher", required=True, help="A workdir, a model folder or a bundled model.")
    parser.add_argument("--output", required=True, help="The lexicon to write.")
    parser.add_argument("--train", default="sst:train", help="The training trees, with commas between files.")
    parser.add_argument("--held_out", default="sst:dev,sst:test", help="Trees that the teacher must not have learned.")
    parser.add_argument("--max_words", type=int, default=6, help="The longest phrase.")
    flags = parser.parse_args(words)
    folder, held_out = storage.locate(locate(flags.teacher)), _read(flags.held_out)
    check_teacher(folder, held_out)
    trees, lengths = _read(flags.train) + held_out, range(2, flags.max_words + 1)
    write_lexicon(teacher_entries(phrasewise.load(folder), trees, lengths), flags.output)


if __name__ == "__main__":
    console.show_logs(logging.INFO)
    try:
        main()
    except UserError as error:
        sys.exit(str(error))
