"""What is known of a phrase as a whole: the paper's `e`, and the fixed features of words."""

import dataclasses
from collections.abc import Sequence
from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from pesn_jax.syntax.trees import UNLABELLED, Tree
from pesn_jax.syntax.word_lookup import look_up_words, vector_gain
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text import ragged
from phrasewise_core.text.phrase_index import Words
from phrasewise_core.text.tokens import normalise

Encoding = Literal["binned", "scored", "vectors"]
BINS = 5


@dataclasses.dataclass(frozen=True)
class Source:
    """A table of phrases, and how its entries become numbers.

    Attributes:
      encoding: `binned` for the paper's five bins, `scored` for a flag and the score itself, or `vectors`.
      table: The phrases, with a score or a vector each.
      gain: The factor that vectors are multiplied by.
    """

    encoding: Encoding
    table: Lexicon | Vectors
    gain: float = 1.0

    @classmethod
    def of_vectors(cls, vectors: Vectors) -> "Source":
        """A source of vectors, scaled to the spread that the network expects."""
        return cls("vectors", vectors, vector_gain(vectors))

    def values(self, rows: Int[np.ndarray, "spans"]) -> Float[np.ndarray, "spans size"]:
        """The entries at these rows of the table: vectors, or scores that are NaN where there is no entry."""
        if isinstance(self.table, Vectors):
            return self.table.at(rows) * np.float32(self.gain)
        return self.table.scores[rows, None]


def one_hot_bins(scores: Float[np.ndarray, "n"]) -> Float[np.ndarray, "n 5"]:
    """Marks each score's bin of §4.2: (-∞, -2], (-2, -1], (-1, 1), [1, 2) or [2, ∞). NaN gives all zeros."""
    bins = (scores > -2).astype(int) + (scores > -1) + (scores >= 1) + (scores >= 2)
    return ((bins[:, None] == np.arange(BINS)) & ~np.isnan(scores)[:, None]).astype(np.float32)


def first_score(sources: Sequence[Source], values: Sequence[np.ndarray], count: int) -> Float[np.ndarray, "count"]:
    """Each phrase's score in the first lexicon that has it, or NaN. The arguments are those of `encode`."""
    scores = np.full(count, np.nan, np.float32)
    for source, entries in zip(sources, values, strict=True):
        if source.encoding != "vectors":
            scores = np.where(np.isnan(scores), entries[:, 0], scores)
    return scores


def encode(sources: Sequence[Source], values: Sequence[np.ndarray], count: int) -> Float[np.ndarray, "count size"]:
    """Joins what the sources say of each phrase into one vector, the paper's `e`.

    Args:
      sources: The binned ones share five bins. Each scored one adds a flag and its score, and vectors are added whole.
      values: Each source's `values` for the phrases.
      count: The number of phrases.
    """
    columns = [np.zeros((count, 0), np.float32)]
    binned = [number for number, source in enumerate(sources) if source.encoding == "binned"]
    if binned:
        columns.append(one_hot_bins(first_score([sources[n] for n in binned], [values[n] for n in binned], count)))
    for source, entries in zip(sources, values, strict=True):
        if source.encoding == "scored":
            columns += [~np.isnan(entries), np.clip(np.nan_to_num(entries), -4, 4)]
        elif source.encoding == "vectors":
            columns.append(entries)
    return np.concatenate(columns, axis=1, dtype=np.float32)


def encoded_size(sources: Sequence[Source]) -> int:
    """The length of the vectors that `encode` makes of these sources."""
    return encode(sources, [source.values(np.zeros(0, int)) for source in sources], 0).shape[1]


def word_features(sources: Sequence[Source], words: Sequence[str]) -> Float[np.ndarray, "words size"]:
    """The fixed features of normalised words, encoded as priors are."""
    return encode(sources, [look_up_words(source.table.index, source.values, words) for source in sources], len(words))


def _labelled_phrases(trees: Sequence[Tree], lengths: range) -> tuple[list[Words], Int[np.ndarray, "phrases"]]:
    """Each tree's distinct phrases of these lengths, with their labels."""
    labelled: list[tuple[Words, int]] = []
    for tree in trees:
        words = tuple(map(normalise, tree.words))
        nodes = zip(tree.starts, tree.ends, tree.labels, strict=True)
        labelled += {
            words[start:end]: label for start, end, label in nodes if end - start in lengths and label != UNLABELLED
        }.items()
    return [phrase for phrase, _ in labelled], np.array([label for _, label in labelled], np.int64)


def treebank_lexicon(trees: Sequence[Tree], lengths: range) -> Lexicon:
    """A lexicon of the trees' own phrases. A score is the mean label, from -2 to 2, over the trees with the phrase."""
    phrases, labels = _labelled_phrases(trees, lengths)
    return Lexicon.from_words(phrases, labels - 2.0, np.ones(len(phrases), np.int64))


def leave_own_tree_out(
    lexicon: Lexicon, rows: Int[np.ndarray, "nodes"], trees: Sequence[Tree]
) -> Float[np.ndarray, "nodes 1"]:
    """Scores each training node by the other trees alone, so that its prior does not give its label away.

    Args:
      lexicon: The `treebank_lexicon` of `trees`.
      rows: Each node's row in that lexicon.
      trees: The training trees.

    Returns:
      Each node's score, or NaN if no other tree has its phrase.
    """
    labels = np.concatenate([tree.labels for tree in trees])
    keys = ragged.owners(np.array([len(tree.labels) for tree in trees])) * len(lexicon.index) + rows
    own_label = dict(zip(keys[labels != UNLABELLED].tolist(), labels[labels != UNLABELLED].tolist(), strict=True))
    own = np.array([own_label.get(key, UNLABELLED) for key in keys.tolist()])
    counted = own != UNLABELLED
    others = lexicon.counts[rows] - counted
    total = lexicon.scores[rows].astype(np.float64) * lexicon.counts[rows] - counted * (own - 2)
    return np.where(others > 0, np.round(total / np.maximum(others, 1), 4), np.nan).astype(np.float32)[:, None]
