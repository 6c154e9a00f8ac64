"""A text's trees drawn for the terminal, or for a page."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from pesn_jax.explain.nodes import Phrase
from pesn_jax.priors.tree_arrays import heights
from pesn_jax.syntax.trees import Tree
from phrasewise_core.explain import pages
from phrasewise_core.explain.terminal import headline, paint

# Gives a tree's probabilities with the prior of each of some nodes taken away in turn.
WithoutPriors = Callable[[Tree, Sequence[int]], Float[np.ndarray, "removed nodes classes"]]

_LINE_TEXT = 60


def tree_lines(phrases: Sequence[Phrase], colour: bool) -> Iterator[str]:
    """Draws each sentence's tree with one node on each line."""
    indents: list[str] = []
    for number, phrase in enumerate(phrases):
        if phrase.parent is None:
            branch, indent = "  ", "  "
        else:
            last = number != phrase.parent + 1
            branch, indent = (indents[phrase.parent] + end for end in (("└ ", "  ") if last else ("├ ", "│ ")))
        indents.append(indent)
        text = phrase.text if len(phrase.text) <= _LINE_TEXT else f"{phrase.text[:35]} … {phrase.text[-20:]}"
        prior = "" if phrase.prior is None else f", prior {phrase.prior:+.1f}"
        yield f"{branch}{paint(text, phrase.label, colour)}  {headline(phrase, False)}{prior}\n"


def _boxes(tree: Tree, phrases: Sequence[Phrase]) -> Iterator[dict[str, Any]]:
    """Places each node in a CSS grid: its box lies over its words, and reaches up to its parent's."""
    levels = heights(np.subtract(tree.ends, tree.starts)).tolist()
    for phrase, start, end, level, parent in zip(phrases, tree.starts, tree.ends, levels, tree.parents(), strict=True):
        top = 1 if parent is None else levels[0] - levels[parent] + 2
        yield {"phrase": phrase, "is_word": level == 1, "area": f"{top}/{start + 1}/{levels[0] - level + 2}/{end + 1}"}


def _effects(tree: Tree, phrases: Sequence[Phrase], without_priors: WithoutPriors) -> Iterator[dict[str, Any]]:
    """For each prior, how much more likely it makes the label of each node above it."""
    nodes = [node for node, phrase in enumerate(phrases) if node and phrase.prior is not None]
    parents, classes = tree.parents(), list(phrases[0].probabilities)
    for node, without in zip(nodes, without_priors(tree, nodes) if nodes else [], strict=True):
        changes, above = [], parents[node]
        while above is not None:
            label = phrases[above].label
            changes.append((label, phrases[above].probabilities[label] - without[above, classes.index(label)]))
            above = parents[above]
        yield {"phrase": phrases[node], "changes": changes}


def tree_html(trees: Sequence[Tree], phrases: Sequence[Phrase], without_priors: WithoutPriors | None) -> str:
    """Draws each sentence's tree as boxes, followed by what each of its priors changed if the model is at hand."""
    sentences, first = [], 0
    for tree in trees:
        own = phrases[first : first + len(tree.labels)]
        first += len(own)
        effects = list(_effects(tree, own, without_priors)) if without_priors else []
        sentences.append({"boxes": _boxes(tree, own), "effects": effects})
    return pages.fragment(Path(__file__).parent / "templates" / "trees.html", sentences=sentences)
