"""Texts as sentence trees whose words point back into the text."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pesn_jax.syntax.trees import Tree
from phrasewise_core.errors import UserError
from phrasewise_core.limits import MAX_TREE_WORDS
from phrasewise_core.text.tokens import Token, split_sentences, tokenise

if TYPE_CHECKING:
    from pesn_jax.syntax.parser import Parser


class Document(NamedTuple):
    """A text with a tree for each sentence. `tokens` is None where the text is a given tree's words."""

    text: str
    trees: list[Tree]
    tokens: list[list[Token]] | None = None

    @classmethod
    def of_tree(cls, tree: Tree) -> "Document":
        return cls(tree.text, [tree])

    def sentence_tokens(self) -> list[list[Token]]:
        if self.tokens is not None:
            return self.tokens
        words = self.trees[0].words
        starts = itertools.accumulate((len(word) + 1 for word in words), initial=0)
        return [[Token(word, start, start + len(word)) for word, start in zip(words, starts, strict=False)]]


def _sentences(text: str) -> list[list[Token]]:
    """A run of words without an end of sentence is cut into equal pieces that a tree can hold."""
    pieces = []
    for sentence in split_sentences(text, tokenise(text, "treebank")):
        size = -(-len(sentence) // -(-len(sentence) // MAX_TREE_WORDS))
        pieces += [sentence[first : first + size] for first in range(0, len(sentence), size)]
    return pieces


def parse_texts(parser: "Parser | None", texts: Sequence[str]) -> list[Document]:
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
