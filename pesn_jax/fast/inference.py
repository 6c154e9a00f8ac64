"""Probabilities for every node of a forest, and for whole texts."""

import dataclasses
import functools
from collections.abc import Sequence
from operator import itemgetter

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from pesn_jax.fast.schedule import Packed, Shape, pack
from pesn_jax.fast.tree_loop import packed_logits
from pesn_jax.nn.network import Network, Params
from pesn_jax.nn.piece_windows import read_leaves
from pesn_jax.priors.tree_arrays import Forest
from phrasewise_core.errors import UserError
from phrasewise_core.text import labels, ragged

_FEW, _MANY = Shape(leaves=64, steps=64, slots=4), Shape(leaves=2560, steps=48, slots=64, piece_rows=56)


@functools.partial(jax.jit, static_argnums=0)
def _logits(network: Network, members: Params, batch: Packed) -> Float[Array, "members classes rows"]:
    return jax.lax.map(lambda params: packed_logits(network, params, batch), members)


def node_probabilities(network: Network, members: Params, forest: Forest) -> Float[np.ndarray, "nodes classes"]:
    """Predicts every node of a forest.

    Args:
      network: The shape of the model.
      members: The parameters of an ensemble's members, stacked along a leading axis.
      forest: The trees.

    Returns:
      Each node's class probabilities, averaged over the members.
    """
    probabilities = np.zeros((len(forest.lengths), network.classes))
    words = (forest.sizes + 1) // 2
    if not len(words):
        return probabilities
    few = words.sum() <= _FEW.leaves
    batch_of_tree = ragged.starts(words) // (_FEW.leaves if few else _MANY.leaves - words.max())
    batches, shape = batch_of_tree[-1] + 1, _FEW if few else _MANY
    packed = pack(forest, np.arange(len(words)), batch_of_tree, batches, shape, network.transformer)
    pending = [_logits(network, members, jax.tree.map(itemgetter(number), packed)) for number in range(batches)]
    for nodes, result in zip(packed.nodes, pending, strict=True):
        logits = np.asarray(result)[:, :, nodes >= 0].astype(np.float64)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities[nodes[nodes >= 0]] = (odds / odds.sum(axis=1, keepdims=True)).mean(axis=0).T
    return probabilities


def with_encoder_vectors(network: Network, members: Params, forest: Forest) -> Forest:
    """The forest with each leaf as a word of its own, whose features end in the pretrained encoder's vector for it."""
    if network.transformer is None or len(members["words"]) > 1:
        raise UserError("Each member has an encoder of its own. Keep one member's params to make arrays for it.")
    trees = np.arange(len(forest.sizes))
    batches = pack(forest, trees, trees, len(trees), _FEW, network.transformer)
    read = functools.partial(read_leaves, network.transformer, jax.tree.map(itemgetter(0), members["encoder"]))
    vectors = np.asarray(jax.lax.map(read, batches.windows))[batches.nodes[:, : batches.words.shape[1]] >= 0]
    is_leaf = forest.lengths == 1
    words = forest.words[is_leaf]
    return dataclasses.replace(
        forest,
        words=(np.cumsum(is_leaf) - 1) * is_leaf,
        word_rows=forest.word_rows[words],
        word_features=np.concatenate([forest.word_features[words], vectors], axis=1),
    )


def text_probabilities(
    forest: Forest,
    nodes: Float[np.ndarray, "nodes classes"],
    sentence_counts: Int[np.ndarray, "texts"],
    classes: Sequence[str],
) -> Float[np.ndarray, "texts classes"]:
    """Joins the sentences of each text into one verdict.

    Args:
      forest: The sentences' trees, text after text.
      nodes: From `node_probabilities`.
      sentence_counts: The number of trees in each text.
      classes: The names of the classes.

    Returns:
      The geometric mean of the roots' distributions, each weighted by how far it is from neutral.
    """
    roots, owner = nodes[forest.roots], ragged.owners(sentence_counts)
    weights = 1 - roots[:, classes.index("neutral")] + 1e-6 if "neutral" in classes else np.ones(len(roots))
    weights = weights / np.bincount(owner, weights)[owner]
    logits = np.zeros((len(sentence_counts), len(classes)))
    np.add.at(logits, owner, weights[:, None] * np.log(np.maximum(roots, 1e-300)))
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    odds[sentence_counts == 0] = labels.blank_probabilities(classes)
    return odds / odds.sum(axis=1, keepdims=True)
