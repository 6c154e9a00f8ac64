"""Labelled data for PESN: treebanks, or tables whose texts are parsed."""

import dataclasses
import os
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Int

from pesn_jax.priors.tree_arrays import Forest
from pesn_jax.syntax.documents import parse_texts
from pesn_jax.syntax.parser import Parser
from pesn_jax.syntax.trees import UNLABELLED, Tree, read_trees
from phrasewise_core.data import datasets
from phrasewise_core.data.examples import Examples, check_trainable, hold_out
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log, track
from phrasewise_core.io.files import display_name, read_lines, value_hash
from phrasewise_core.text import labels, ragged

Raw = list[Tree] | Examples


@dataclasses.dataclass(frozen=True)
class Split:
    """Labelled trees, grouped into texts.

    Attributes:
      trees: Every sentence's tree.
      texts: The texts as they were read, or a treebank's sentences.
      sentence_counts: The number of trees in each text.
      text_labels: A table's class for each text. A treebank has None, and a label at each node.
      hash: Identifies the content, wherever the file lies.
      skipped: The rows that were left out, by reason.
    """

    trees: list[Tree]
    texts: Sequence[str]
    sentence_counts: Int[np.ndarray, "texts"]
    text_labels: Int[np.ndarray, "texts"] | None
    hash: str
    skipped: Counter[str]

    def labelled(self, forest: Forest, classes: Sequence[str]) -> Forest:
        """The forest of these trees with class numbers as its labels. A text's label goes to each sentence's root."""
        if self.text_labels is not None:
            nodes = np.full(len(forest.labels), UNLABELLED)
            nodes[forest.roots] = self.text_labels[ragged.owners(self.sentence_counts)]
            return dataclasses.replace(forest, labels=nodes)
        numbers = [labels.class_number(name, classes) for name in labels.FIVE]
        if None in numbers:
            raise UserError(
                f"A treebank's labels do not fit the classes {', '.join(classes)}. Give a table with these labels."
            )
        return dataclasses.replace(forest, labels=np.array([*numbers, UNLABELLED])[forest.labels])


def names_trees(name: str, options: TableOptions) -> bool:
    """Whether a data set's name or a file stands for bracketed trees, and not for a table."""
    if name == "sample" or name in (f"sst:{split}" for split in datasets.SPLITS):
        return True
    if options.input_format != "auto":
        return options.input_format == "trees"
    if name == "-":
        return sys.stdin.buffer.peek(64).lstrip().startswith(b"(")  # type: ignore[union-attr]
    if not os.path.isfile(name) or {".csv", ".tsv", ".xlsx", ".jsonl"} & set(Path(name.lower()).suffixes):
        return False
    return next((line.strip() for _, line in read_lines(name, options.encoding) if line.strip()), "").startswith("(")


def read_labelled(name: str, options: TableOptions) -> Raw:
    """Reads a named data set, a file of trees or a table, without parsing any text."""
    if name.startswith("sst:") and (path := datasets.split_file(name)):
        return read_trees(path)
    if name == "sample":
        return read_trees(datasets.SAMPLE / "trees.txt")
    if not names_trees(name, options):
        return datasets.load_examples(name, options)
    trees = read_trees(name, options.encoding)
    if all(label == UNLABELLED for tree in trees for label in tree.labels):
        raise UserError(f"{display_name(name)} has no labelled tree. Label nodes from 0 to 4, as in (3 (2 a) (4 gem)).")
    return trees


def make_split(raw: Raw, classes: Sequence[str], parser: Parser | None) -> Split:
    """Makes a split of trees as they are, or parses the rows of a table whose labels are among `classes`."""
    if isinstance(raw, list):
        return Split(
            raw,
            [tree.text for tree in raw],
            np.ones(len(raw), np.int64),
            None,
            value_hash([[tree.words, tree.ends, tree.labels] for tree in raw]),
            Counter(),
        )
    raw = raw.within(classes)
    chunks = ragged.text_batches(raw.texts, 200_000)
    documents = [document for chunk in track(chunks, "Parsing") for document in parse_texts(parser, chunk)]
    trees = [tree for document in documents for tree in document.trees]
    return Split(
        trees,
        raw.texts,
        np.array([len(document.trees) for document in documents]),
        raw.numbers(classes),
        raw.hash,
        raw.skipped,
    )


def load_splits(
    names: Mapping[str, str],
    options: TableOptions,
    class_count: int,
    dev_share: float,
    parser: Parser | None,
) -> tuple[tuple[str, ...], dict[str, Split]]:
    """Reads a run's data. Training loses the texts that dev or test also has.

    Args:
      names: The data set or file of `train`, `dev` and `test`. The last two may be empty.
      options: How tables are read.
      class_count: 2, 3 or 5 standard classes, or 0 for those in the data.
      dev_share: The share of the training data that is held out if there is no dev split.
      parser: Makes the trees of a table's texts.

    Returns:
      The classes, and the splits by name.
    """
    raw = {split: read_labelled(name, options) for split, name in names.items() if name or split == "train"}
    train = raw.pop("train")
    if isinstance(train, list):
        classes = labels.STANDARD[class_count or 5]
        held = {tree.words for rows in raw.values() if isinstance(rows, list) for tree in rows}
        if (unseen := [tree for tree in train if tree.words not in held]) and len(unseen) < len(train):
            log.info(f"{names['train']}: skipped {len(train) - len(unseen)} trees that are also in dev or test.")
            train = unseen
        check_trainable(
            names["train"],
            len(train),
            {labels.FIVE[label] for tree in train for label in tree.labels if label != UNLABELLED},
        )
        if "dev" not in raw:
            mask = hold_out([tree.labels[0] for tree in train], dev_share)
            raw = {"dev": [train[row] for row in np.flatnonzero(mask)], **raw}
            train = [train[row] for row in np.flatnonzero(~mask)]
        raw["train"] = train
    else:
        classes = labels.choose_classes(train.labels, class_count)
        tables = {split: rows for split, rows in raw.items() if isinstance(rows, Examples)}
        share = 0 if "dev" in raw else dev_share
        raw = {**raw, **datasets.split_examples(train, tables, classes, share)}
    return classes, {split: make_split(raw[split], classes, parser) for split in datasets.SPLITS if split in raw}
