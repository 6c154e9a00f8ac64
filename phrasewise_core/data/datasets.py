"""Labelled data by name: the benchmarks, the corpora and the shipped sample."""

import dataclasses
import difflib
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from phrasewise_core.data import catalogue
from phrasewise_core.data.corpora import read_corpus
from phrasewise_core.data.examples import Examples, check_trainable, hold_out, read_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.io.files import read_lines
from phrasewise_core.io.paths import joined_names
from phrasewise_core.text.english import CLITIC
from phrasewise_core.text.labels import FIVE, fold, name_labels
from phrasewise_core.text.seeds import strip_seeds

SAMPLE = Path(__file__).parent / "sample"
SPLITS = ("train", "dev", "test")

_STAR_LABELS = {1: "negative", 2: "negative", 3: "neutral", 4: "positive", 5: "positive"}
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_ESCAPE = re.compile("|".join([*_BRACKETS, r"\\[/*]"]))


def unescape_word(word: str) -> str:
    """Undoes the treebank's escapes, so that `-LRB-` becomes `(`."""
    return _ESCAPE.sub(lambda match: _BRACKETS.get(match[0], match[0][1]), word)


def escape_word(word: str) -> str:
    """Spells brackets as the treebank does, so that a word can stand inside a bracketed tree."""
    return word.replace("(", "-LRB-").replace(")", "-RRB-")


def detokenise(text: str) -> str:
    """Rejoins the clitics of pre-tokenised text, so that `do n't` becomes `don't` as people type it."""
    return re.sub(rf" (n't|'(?:{CLITIC}))\b", r"\1", text.replace(" n 't", " n't"))


def splits_of(source: str) -> list[str]:
    """The splits that a source has a file for. Empty for a source without splits and for an unknown name."""
    files = catalogue.sources()[source].files if source in catalogue.sources() else ()
    return [stem for file in files if (stem := Path(file.path).stem) in SPLITS]


def split_file(name: str) -> Path | None:
    """The file behind a name such as `sst:dev`, or None for any other name."""
    source, _, split = name.partition(":")
    splits = splits_of(source)
    return catalogue.paths(source)[splits.index(split)] if split in splits else None


def read_stars(name: str) -> list[tuple[str, int]]:
    """Each review of a set such as `stars-home`, with the one to five stars that its writer gave."""
    rows = (line.split("\t", 1) for number, line in read_lines(catalogue.paths(name)[0]) if number > 1)
    return [(text, int(stars)) for stars, text in rows]


def load_examples(name: str, options: TableOptions, marked: bool = False) -> Examples:
    """Reads a named data set or else the table at that path, or several joined by `+`.

    Args:
      name: A name such as `sst:dev` or `phrases-tweets:train`, or a path.
      options: How to read a table. Of these, only `label_map` applies to a named data set.
      marked: Whether to keep rows that have marked spans but no label. Their label is "".
    """
    if len(parts := joined_names(name)) > 1:
        first, *rest = (load_examples(part, options, marked) for part in parts)
        return sum(rest, first)
    named = _named_examples(name, marked)
    if named is None:
        return read_examples(name, options, marked)
    if dataclasses.replace(options, label_map="") != TableOptions():
        log.warning(f"{name} is read as published. The options for columns and formats apply only to your own files.")
    if not options.label_map:
        return named
    names = name_labels(dict.fromkeys(filter(None, named.labels), 0), options.label_map, name)
    return dataclasses.replace(named, labels=[names.get(label, "") for label in named.labels])


def _named_examples(name: str, marked: bool) -> Examples | None:
    """The data set with this name, or None if there is none."""
    source, _, split = name.partition(":")
    if path := split_file(name):
        return _treebank_sentences(path) if source == "sst" else read_examples(path, TableOptions(), marked)
    if name == "sst:phrases":
        return _treebank_phrases(catalogue.paths(source)[0])
    if source == "products" and split in SPLITS:
        return _products(split)
    if name == "semeval2016":
        first, *rest = (read_examples(path, TableOptions()) for path in catalogue.paths(name))
        return sum(rest, first)
    if name.startswith("stars-") and name in catalogue.sources():
        return _from_pairs(name, [(text, _STAR_LABELS[stars]) for text, stars in read_stars(name)])
    if name in catalogue.CORPORA:
        rows = [(strip_seeds(text), "positive" if sign > 0 else "negative") for text, sign in read_corpus(name) if sign]
        return _from_pairs(name, rows)
    splits = SPLITS if source == "products" else splits_of(source)
    if splits and not Path(name).is_file():
        *others, last = (f"{source}:{split}" for split in splits)
        raise UserError(f"{name} is neither a file nor a split. Write {', '.join(others)} or {last}.")
    return read_examples(SAMPLE / "texts.tsv", TableOptions()) if name == "sample" else None


def split_examples(
    train: Examples, held: dict[str, Examples], classes: Sequence[str], dev_share: float
) -> dict[str, Examples]:
    """Prepares the splits of a run, so that no held-out text is trained on.

    Args:
      train: The training examples.
      held: The `dev` and `test` examples, where there are any.
      classes: The model's classes. Every label is renamed to one of them.
      dev_share: The share of `train` that becomes the dev split if `held` has none. 0 makes none.

    Returns:
      The examples of `train`, `dev` and perhaps `test`, by those names.
    """
    held = {split: examples.within(classes) for split, examples in held.items()}
    train = train.within(classes)
    unseen = train.without(held.values())
    # Scoring on the training file itself is a deliberate check, not a leak to mend.
    train = unseen or train
    check_trainable(train.name, len(train), set(train.labels))
    if "dev" not in held and dev_share:
        mask = hold_out(train.labels, dev_share)
        held = {"dev": dataclasses.replace(train.keep(mask), skipped=Counter()), **held}
        train = train.keep(~mask)
    return {"train": train, **held}


def limited(examples: Examples, limits: Sequence[str], seed: int) -> Examples:
    """Applies `data.limit`: a random sample with at most so many texts of a class.

    Args:
      examples: The training split.
      limits: Each is `LABEL:COUNT`. A label that the split lacks is refused.
      seed: Draws the sample.
    """
    kept, random = np.ones(len(examples), bool), np.random.default_rng(seed)
    names = {fold(name): name for name in set(examples.labels) if name}
    for name, _, count in (limit.rpartition(":") for limit in limits):
        if label := names.get(fold(name)):
            kept[random.permutation(np.flatnonzero(np.array(examples.labels) == label))[int(count) :]] = False
        else:
            nearest = [names[each] for each in difflib.get_close_matches(fold(name), names, 1, 0)]
            remedy = f"Did you mean {nearest[0]}?" if nearest else "Leave it out."
            raise UserError(f"config.data.limit: the data has no class {name}. {remedy}")
    if kept.all():
        return examples
    if len(set((sample := examples.keep(kept)).labels)) < 2:
        raise UserError(f"config.data.limit={','.join(limits)} leaves fewer than two classes. Raise the counts.")
    return sample


def _from_pairs(name: str, rows: list[tuple[str, str]]) -> Examples:
    return Examples(name, [text for text, _ in rows], [label for _, label in rows])


def _treebank_sentences(path: Path) -> Examples:
    """Each tree's words as a text, with the root's label."""
    rows = [
        (detokenise(unescape_word(" ".join(re.findall(r" ([^ ()]+)\)", line)))), FIVE[int(line[1])])
        for _, line in read_lines(path)
    ]
    return _from_pairs(str(path), rows)


def _treebank_phrases(path: Path) -> Examples:
    """The treebank's distinct phrases of two to five words, each with its own label."""
    rows: dict[str, str] = {}
    for _, line in read_lines(path):
        words: list[str] = []
        unclosed = []
        for label, word in re.findall(r"\((\d) ([^ ()]*)|\)", line):
            if label:
                unclosed.append((FIVE[int(label)], len(words)))
                words += [word] if word else []
            else:
                label, start = unclosed.pop()
                if 2 <= len(words) - start <= 5:
                    rows.setdefault(detokenise(unescape_word(" ".join(words[start:]))), label)
    return _from_pairs("sst:phrases", list(rows.items()))


def _products(split: str) -> Examples:
    """The review sentences have no official split: of every ten, seven train, one is dev and two test."""
    places = {"train": range(7), "dev": [7], "test": [8, 9]}[split]
    rows = [
        (detokenise(line), label)
        for path, label in zip(catalogue.paths("products"), ("negative", "positive"), strict=True)
        for number, line in read_lines(path)
        if line.strip() and number % 10 in places
    ]
    return _from_pairs(f"products:{split}", rows)
