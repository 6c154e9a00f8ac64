"""Texts as sentence trees whose words point back into the text."""

import itertools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pesn_jax.syntax.trees import Tree
from phrasewise_core.errors import UserError
from phrasewise_core.limits import MAX_TREE_WORDS
from phrasewise_core.text.tokens import Token, split_sentences, tokenise

if TYPE_CHECKING:
    from pesn_jax.syntax.parser import Parser

# Parsing time is cubic in a sentence's length, and the treebank's sentences are all shorter than this.
_PIECE_WORDS = 64


class Document(NamedTuple):
    """A text with a tree for each of its sentences.

    Attributes:
      text: The text as it was given.
      trees: Each sentence's tree.
      tokens: Each sentence's words with their places in `text`, or None if `text` is just a given tree's words.
    """

    text: str
    trees: list[Tree]
    tokens: list[list[Token]] | None = None

    @classmethod
    def of_tree(cls, tree: Tree) -> "Document":
        """The document of a tree that the user gave. Its text is the tree's words."""
        return cls(tree.text, [tree])

    def sentence_tokens(self) -> list[list[Token]]:
        """The words of each tree, with their places in `text`."""
        if self.tokens is not None:
            return self.tokens
        words = self.trees[0].words
        starts = itertools.accumulate((len(word) + 1 for word in words), initial=0)
        return [[Token(word, start, start + len(word)) for word, start in zip(words, starts, strict=False)]]


def _sentences(text: str) -> list[list[Token]]:
    """The text's sentences. One that is too long for a tree is cut into even, short pieces."""
    pieces = []
    for sentence in split_sentences(text, tokenise(text, "treebank")):
        count = 1 if len(sentence) <= MAX_TREE_WORDS else math.ceil(len(sentence) / _PIECE_WORDS)
        size = math.ceil(len(sentence) / count)
        pieces += [sentence[first : first + size] for first in range(0, len(sentence), size)]
    return pieces


def parse_texts(parser: "Parser | None", texts: Sequence[str]) -> list[Document]:
    """Splits texts into sentences, and parses them all together.

    Args:
      parser: A model's parser. None, from a model that has none, is an error.
      texts: Any texts. One without words gets no tree.

    Returns:
      A document for each text, in order.
    """
    if parser is None:
        raise UserError(
            "This model has no parser, so it takes only trees. Pass --input_format=trees, or train with parser=english."
        )
    split = [_sentences(text) for text in texts]
    trees = iter(parser.parse([[token.text for token in sentence] for sentences in split for sentence in sentences]))
    return [
        Document(text, [next(trees) for _ in sentences], sentences)
        for text, sentences in zip(texts, split, strict=True)
    ]
