"""Trees as flat arrays, and the featuriser that makes them."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from pesn_jax.priors import sources
from pesn_jax.priors.sources import Source
from pesn_jax.syntax.trees import Tree
from phrasewise_core.encoders.pieces import MOST_PIECES, Pieces
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.text import ragged
from phrasewise_core.text.token_arrays import numbering, numbers
from phrasewise_core.text.tokens import normalise


@dataclasses.dataclass(frozen=True)
class Forest:
    """The nodes of many trees, end to end and in preorder, so that a node's left child is the next node.

    Attributes:
      sizes: The nodes of each tree.
      lengths: The words under each node.
      labels: Each node's class, or -1.
      words: A leaf's number among the forest's distinct words. It is 0, and means nothing, at an inner node.
      priors: Each node's prior, the paper's `e`.
      prior_scores: The score behind it, for display, or NaN.
      word_rows: Each distinct word's row in the word table.
      word_features: Its fixed features.
      word_pieces: Its pieces for a pretrained encoder, padded with -1. Without an encoder there are no columns.
    """

    sizes: Int[np.ndarray, "trees"]
    lengths: Int[np.ndarray, "nodes"]
    labels: Int[np.ndarray, "nodes"]
    words: Int[np.ndarray, "nodes"]
    priors: Float[np.ndarray, "nodes prior"]
    prior_scores: Float[np.ndarray, "nodes"]
    word_rows: Int[np.ndarray, "words"]
    word_features: Float[np.ndarray, "words features"]
    word_pieces: Int[np.ndarray, "words most"]

    @functools.cached_property
    def roots(self) -> Int[np.ndarray, "trees"]:
        """The first node of each tree."""
        return ragged.starts(self.sizes)

    @functools.cached_property
    def right_offsets(self) -> Int[np.ndarray, "nodes"]:
        """How far after an inner node its right child stands."""
        return right_offsets(self.lengths)

    @functools.cached_property
    def depths(self) -> Int[np.ndarray, "nodes"]:
        """Each node's distance from its root."""
        count = len(self.lengths)
        closed = np.bincount(np.arange(count) + 2 * self.lengths - 1, minlength=count + 1)
        return np.arange(count) - np.cumsum(closed)[:count]


def right_offsets(lengths: Int[np.ndarray, "nodes"]) -> Int[np.ndarray, "nodes"]:
    """How far after each inner node its right child stands, given the words under each node in preorder."""
    return np.where(lengths > 1, 2 * np.roll(lengths, -1), 0)


def heights(lengths: Int[np.ndarray, "nodes"]) -> Int[np.ndarray, "nodes"]:
    """What the paper's Figure 3 calls depth: 1 at a word, and one more than the taller child above."""
    height, offsets = np.ones(len(lengths), np.int64), right_offsets(lengths)
    for length in np.unique(lengths[lengths > 1]):
        nodes = np.flatnonzero(lengths == length)
        height[nodes] = 1 + np.maximum(height[nodes + 1], height[nodes + offsets[nodes]])
    return height


def node_field(trees: Sequence[Tree], name: str) -> Int[np.ndarray, "nodes"]:
    """The trees' `starts`, `ends` or `labels`, end to end."""
    return np.fromiter(itertools.chain.from_iterable(getattr(tree, name) for tree in trees), np.int64)


@dataclasses.dataclass(frozen=True)
class Featuriser:
    """Turns trees into a `Forest`: looks up their words and the priors of their phrases.

    Attributes:
      vocabulary: The words of the word table's rows from 1 on. Row 0 is the unknown word.
      lower_case: Whether a word is normalised before it is looked up there.
      word_sources: Where the words' fixed features come from.
      prior_sources: Where the priors come from.
      pieces: The tokenizer of the model's pretrained encoder, if it has one.
    """

    vocabulary: Sequence[str]
    lower_case: bool = True
    word_sources: Sequence[Source] = ()
    prior_sources: Sequence[Source] = ()
    pieces: Pieces | None = None

    def grown(self, trees: Sequence[Tree]) -> "Featuriser":
        """A copy whose vocabulary also has every word of `trees`."""
        words = dict.fromkeys(word for tree in trees for word in tree.words)
        spellings = map(normalise, words) if self.lower_case else words
        return dataclasses.replace(self, vocabulary=list(dict.fromkeys([*self.vocabulary, *spellings])))

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.vocabulary, itertools.count(1)))

    def encode(self, trees: Sequence[Tree], learned_from: Sequence[Source] = ()) -> Forest:
        """Makes the arrays of some trees.

        Args:
          trees: The trees, labelled or not.
          learned_from: The sources that were made from these very trees. Each tree is left out of its own priors.
        """
        distinct = numbering()
        tokens = numbers(distinct, itertools.chain.from_iterable(tree.words for tree in trees))
        normal = [normalise(word) for word in distinct]
        word_counts = np.array([len(tree.words) for tree in trees], np.int64)
        sizes = 2 * word_counts - 1
        starts = node_field(trees, "starts")
        lengths = node_field(trees, "ends") - starts
        first = starts + np.repeat(ragged.starts(word_counts), sizes)
        values = []
        for source in self.prior_sources:
            rows = source.table.index.span_rows(source.table.index.word_rows(normal)[tokens], first, lengths)
            if isinstance(source.table, Lexicon) and any(source is other for other in learned_from):
                values.append(sources.leave_own_tree_out(source.table, rows, trees))
            else:
                values.append(source.values(rows))
        spellings = np.full((len(distinct), MOST_PIECES if self.pieces else 0), -1, np.int32)
        if self.pieces:
            for spelling, pieces in zip(spellings, map(self.pieces.spell, distinct), strict=True):
                spelling[: len(pieces)] = pieces
        return Forest(
            sizes,
            lengths,
            node_field(trees, "labels"),
            np.where(lengths == 1, tokens[first], 0),
            sources.encode(self.prior_sources, values, len(lengths)),
            sources.first_score(self.prior_sources, values, len(lengths)),
            np.array([self._rows.get(word, 0) for word in (normal if self.lower_case else distinct)], np.int32),
            sources.word_features(self.word_sources, normal),
            spellings,
        )
