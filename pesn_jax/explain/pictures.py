"""A prediction drawn for the terminal, or as a page."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pesn_jax.explain.predictions import Phrase, Prediction
from pesn_jax.model import without_each_prior
from pesn_jax.priors.tree_arrays import heights
from pesn_jax.syntax.trees import Tree
from phrasewise_core.explain import pages
from phrasewise_core.explain.output import headline, paint
from phrasewise_core.io.console import printable

_LINE_TEXT = 60


def brackets(trees: Sequence[Tree]) -> str:
    """A line for each tree, or a blank one for none. Treebank words may hold controls, which are spelled out."""
    return "\n".join(printable(str(tree)) for tree in trees) + "\n"


def terminal(prediction: Prediction, colour: bool) -> str:
    """The label and the text, then each sentence's tree with a node on each line."""
    lines = [f"{headline(prediction, colour)}  {printable(prediction.text)}".rstrip()]
    indents: list[str] = []
    for number, phrase in enumerate(prediction.phrases):
        if phrase.parent is None:
            branch, indent = "  ", "  "
        else:
            last = number != phrase.parent + 1
            branch, indent = (indents[phrase.parent] + end for end in (("└ ", "  ") if last else ("├ ", "│ ")))
        indents.append(indent)
        text = phrase.text if len(phrase.text) <= _LINE_TEXT else f"{phrase.text[:35]} … {phrase.text[-20:]}"
        prior = "" if phrase.prior is None else f", prior {phrase.prior:+.1f}"
        lines.append(f"{branch}{paint(text, phrase.label, colour)}  {headline(phrase, False)}{prior}")
    return "\n".join(lines) + "\n"


def _boxes(tree: Tree, phrases: Sequence[Phrase], parents: Sequence[int | None]) -> Iterator[dict[str, Any]]:
    """A node's box lies over its words, and reaches up to its parent's."""
    levels = heights(np.subtract(tree.ends, tree.starts)).tolist()
    for phrase, start, end, level, parent in zip(phrases, tree.starts, tree.ends, levels, parents, strict=True):
        top = 1 if parent is None else levels[0] - levels[parent] + 2
        yield {"phrase": phrase, "is_word": level == 1, "area": f"{top}/{start + 1}/{levels[0] - level + 2}/{end + 1}"}


def _effects(
    prediction: Prediction, tree: Tree, phrases: Sequence[Phrase], parents: Sequence[int | None]
) -> Iterator[dict[str, Any]]:
    """For each prior, how much more likely it makes the label of each node above it."""
    model, nodes = prediction._model, [node for node, phrase in enumerate(phrases) if node and phrase.prior is not None]
    for node, without in zip(nodes, without_each_prior(model, tree, nodes) if nodes else [], strict=True):
        changes, above = [], parents[node]
        while above is not None:
            label = phrases[above].label
            changes.append((label, phrases[above].probabilities[label] - without[above, model.labels.index(label)]))
            above = parents[above]
        yield {"phrase": phrases[node], "changes": changes}


def _sentences(prediction: Prediction) -> Iterator[dict[str, Any]]:
    first = 0
    for tree in prediction.trees:
        phrases, parents = prediction.phrases[first : first + len(tree.labels)], tree.parents()
        first += len(phrases)
        yield {"boxes": _boxes(tree, phrases, parents), "effects": list(_effects(prediction, tree, phrases, parents))}


def page(predictions: Iterable[Prediction], whole: bool = True) -> Iterator[str]:
    results = ({"prediction": prediction, "sentences": _sentences(prediction)} for prediction in predictions)
    return pages.render(Path(__file__).parent, "PESN: sentiment up the tree", results, whole)
