"""What is known of a phrase as a whole: the paper's `e`, and the fixed features of words."""

import dataclasses
from collections.abc import Sequence
from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from pesn_jax.syntax.trees import UNLABELLED, Tree
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text import ragged
from phrasewise_core.text.phrase_index import Words
from phrasewise_core.text.tokens import normalise

Encoding = Literal["binned", "scored", "vectors"]
BINS = 5
_VECTOR_SPREAD = 0.5


@dataclasses.dataclass(frozen=True)
class Source:
    """A table of phrases, and how its entries become numbers."""

    encoding: Encoding
    table: Lexicon | Vectors
    gain: float = 1.0

    @classmethod
    def of_vectors(cls, vectors: Vectors) -> "Source":
        """Vectors from anywhere are brought to one spread, so that one learning rate suits them all."""
        return cls("vectors", vectors, _VECTOR_SPREAD / vectors.spread)

    def values(self, rows: Int[np.ndarray, "spans"]) -> Float[np.ndarray, "spans size"]:
        """A vector, or a score that is NaN where there is no entry."""
        if isinstance(self.table, Vectors):
            return self.table.at(rows) * np.float32(self.gain)
        return self.table.scores[rows, None]


def one_hot_bins(scores: Float[np.ndarray, "n"]) -> Float[np.ndarray, "n 5"]:
    """§4.2's bins (-∞, -2], (-2, -1], (-1, 1), [1, 2) and [2, ∞). No entry gives all zeros."""
    bins = (scores > -2).astype(int) + (scores > -1) + (scores >= 1) + (scores >= 2)
    return ((bins[:, None] == np.arange(BINS)) & ~np.isnan(scores)[:, None]).astype(np.float32)


def first_score(sources: Sequence[Source], values: Sequence[np.ndarray], count: int) -> Float[np.ndarray, "count"]:
    """The score from the first lexicon that has the phrase."""
    scores = np.full(count, np.nan, np.float32)
    for source, found in zip(sources, values, strict=True):
        if source.encoding != "vectors":
            scores = np.where(np.isnan(scores), found[:, 0], scores)
    return scores


def encode(sources: Sequence[Source], values: Sequence[np.ndarray], count: int) -> Float[np.ndarray, "count size"]:
    """The binned sources share one one-hot; each scored one adds a flag and its score; vectors follow as they are."""
    columns = [np.zeros((count, 0), np.float32)]
    binned = [number for number, source in enumerate(sources) if source.encoding == "binned"]
    if binned:
        columns.append(one_hot_bins(first_score([sources[n] for n in binned], [values[n] for n in binned], count)))
    for source, found in zip(sources, values, strict=True):
        if source.encoding == "scored":
            columns += [~np.isnan(found), np.clip(np.nan_to_num(found), -4, 4)]
        elif source.encoding == "vectors":
            columns.append(found)
    return np.concatenate(columns, axis=1, dtype=np.float32)


def encoded_size(sources: Sequence[Source]) -> int:
    return encode(sources, [source.values(np.zeros(0, int)) for source in sources], 0).shape[1]


def word_features(sources: Sequence[Source], words: Sequence[str]) -> Float[np.ndarray, "words size"]:
    """Features of normalised words. An unknown compound, such as `too-tepid`, takes the mean of its known parts."""
    values = []
    for source in sources:
        rows = source.table.index.word_rows(words)
        found = source.values(rows)
        for word in np.flatnonzero(rows == 0).tolist():
            if "-" in words[word] or "/" in words[word]:
                parts = source.table.index.word_rows(words[word].replace("/", "-").split("-"))
                if parts.any():
                    found[word] = source.values(parts[parts > 0]).mean(axis=0)
        values.append(found)
    return encode(sources, values, len(words))


def _labelled_phrases(trees: Sequence[Tree], lengths: range) -> tuple[list[Words], Int[np.ndarray, "phrases"]]:
    """Each tree's distinct phrases of these lengths, with their labels."""
    found: list[tuple[Words, int]] = []
    for tree in trees:
        words = tuple(map(normalise, tree.words))
        nodes = zip(tree.starts, tree.ends, tree.labels, strict=True)
        found += {
            words[start:end]: label for start, end, label in nodes if end - start in lengths and label != UNLABELLED
        }.items()
    return [phrase for phrase, _ in found], np.array([label for _, label in found], np.int64)


def treebank_lexicon(trees: Sequence[Tree], lengths: range) -> Lexicon:
    """The mean label of phrases, from -2 to 2, counting a phrase once for each tree that has it."""
    phrases, labels = _labelled_phrases(trees, lengths)
    return Lexicon.from_words(phrases, labels - 2.0, np.ones(len(phrases), np.int64))


def leave_own_tree_out(
    lexicon: Lexicon, rows: Int[np.ndarray, "nodes"], trees: Sequence[Tree]
) -> Float[np.ndarray, "nodes 1"]:
    """What a `treebank_lexicon` of `trees` would say of each of their nodes without that node's tree."""
    labels = np.concatenate([tree.labels for tree in trees])
    keys = ragged.owners(np.array([len(tree.labels) for tree in trees])) * len(lexicon.index) + rows
    own_label = dict(zip(keys[labels != UNLABELLED].tolist(), labels[labels != UNLABELLED].tolist(), strict=True))
    own = np.array([own_label.get(key, UNLABELLED) for key in keys.tolist()])
    counted = own != UNLABELLED
    others = lexicon.counts[rows] - counted
    total = lexicon.scores[rows].astype(np.float64) * lexicon.counts[rows] - counted * (own - 2)
    return np.where(others > 0, np.round(total / np.maximum(others, 1), 4), np.nan).astype(np.float32)[:, None]
