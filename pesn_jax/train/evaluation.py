"""Accuracy at roots, at all nodes and by depth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from pesn_jax.fast.inference import text_probabilities
from pesn_jax.priors.tree_arrays import Featuriser, Forest, heights, node_field
from pesn_jax.syntax.trees import UNLABELLED, Tree
from pesn_jax.train.splits import Split
from phrasewise_core.errors import UserError
from phrasewise_core.runs import metrics
from phrasewise_core.runs.metrics import Outcomes
from phrasewise_core.text import labels, ragged


def measure(
    split: Split, forest: Forest, probabilities: Float[np.ndarray, "nodes classes"], classes: Sequence[str]
) -> tuple[dict[str, Any], dict[str, Outcomes]]:
    """Scores predictions against a split's labels. A table's text counts as one root and one node.

    Args:
      split: The labelled trees or texts.
      forest: Their arrays, from `Split.labelled`.
      probabilities: The prediction for each node.
      classes: The names of the classes.

    Returns:
      The metrics, and the single decisions behind the two accuracies, which a paired test compares.
    """
    texts = text_probabilities(forest, probabilities, split.sentence_counts, classes)
    gold = forest.labels[forest.roots] if split.text_labels is None else split.text_labels
    scored = np.flatnonzero(gold != UNLABELLED)
    roots = nodes = Outcomes(scored, gold[scored], texts[scored].argmax(axis=1))
    by_depth = {}
    if split.text_labels is None:
        labelled = forest.labels != UNLABELLED
        nodes = Outcomes(
            ragged.owners(forest.sizes)[labelled], forest.labels[labelled], probabilities[labelled].argmax(axis=1)
        )
        depth = heights(forest.lengths)[labelled]
        totals, right = np.bincount(depth), np.bincount(depth, nodes.gold == nodes.predicted)
        by_depth = {
            str(n): {"accuracy": float(right[n] / totals[n]), "nodes": int(totals[n])} for n in np.flatnonzero(totals)
        }
    root_counts, node_counts = (metrics.confusion(each.gold, each.predicted, len(classes)) for each in (roots, nodes))
    scores = {
        "root_accuracy": float(metrics.accuracy(root_counts)),
        "node_accuracy": float(metrics.accuracy(node_counts)),
        "roots": len(roots.gold),
        "nodes": len(nodes.gold),
        "skipped": split.skipped.total(),
        "root_macro_f1": float(metrics.macro_f1(root_counts)),
    }
    if (polar := metrics.polarity_confusion(roots.gold, texts[scored], classes)).any():
        scores |= {
            "binary_root_accuracy": float(metrics.accuracy(polar)),
            "binary_macro_f1": float(metrics.macro_f1(polar)),
            "binary_roots": int(polar.sum()),
        }
    details = metrics.by_class(node_counts, classes) | {"root_confusion": root_counts.tolist(), "by_depth": by_depth}
    return scores | details, {"root_accuracy": roots, "node_accuracy": nodes}


def compare_trees(split: Split, predicted: Sequence[tuple[int, Tree]], name: str) -> dict[str, Any]:
    """Scores any system's labelled trees against the gold ones.

    Args:
      split: The gold trees.
      predicted: The same trees with the system's labels, each after its line number.
      name: The file that they come from, for messages.

    Returns:
      The metrics of `measure`.
    """
    if len(predicted) != len(split.trees):
        raise UserError(
            f"{name} has {len(predicted)} trees and the gold file has {len(split.trees)}. They must match one to one."
        )
    for gold, (line, guess) in zip(split.trees, predicted, strict=True):
        if (gold.words, gold.ends) != (guess.words, guess.ends):
            what = "words" if gold.words != guess.words else "brackets"
            raise UserError(
                f"{name}, line {line}: the {what} do not match the gold tree's. Label the gold trees themselves."
            )
        if any(theirs == UNLABELLED != ours for ours, theirs in zip(gold.labels, guess.labels, strict=True)):
            raise UserError(f"{name}, line {line}: a node has no label. Label every node from 0 to 4.")
    guesses = node_field([tree for _, tree in predicted], "labels")
    return measure(split, Featuriser(()).encode(split.trees), np.eye(len(labels.FIVE))[guesses], labels.FIVE)[0]
