"""PESN on one padded tree, with plain autodiff, for your own training loops."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Float, Int

from pesn_jax.nn.network import Network, Params
from pesn_jax.priors.sources import BINS, Source
from pesn_jax.priors.tree_arrays import Encoder, Forest
from pesn_jax.syntax.trees import UNLABELLED, Tree
from phrasewise_core.errors import UserError
from phrasewise_core.resources.lexicon import Entry, Lexicon
from phrasewise_core.text import ragged


class PaddedTree(NamedTuple):
    """One tree, or a stack of them, in arrays of fixed size. Nodes are in preorder, so the root is node 0.

    Attributes:
      words: A leaf's row in the word table.
      features: A leaf's fixed features.
      children: The numbers of a node's two children. Leaves and padding have 0 and 0.
      priors: Each node's prior, the paper's `e`.
      labels: Each node's class, or -1 for none.
    """

    words: Int[ArrayLike, "*trees nodes"]
    features: Float[ArrayLike, "*trees nodes features"]
    children: Int[ArrayLike, "*trees nodes 2"]
    priors: Float[ArrayLike, "*trees nodes prior"]
    labels: Int[ArrayLike, "*trees nodes"]


def pad_forest(forest: Forest, nodes: int) -> PaddedTree:
    """Stacks the trees of a forest, each padded to `nodes`."""
    place = ragged.owners(forest.sizes), ragged.positions(forest.sizes)

    def spread(values: np.ndarray, fill: int = 0) -> np.ndarray:
        padded = np.full(
            (len(forest.sizes), nodes, *values.shape[1:]), fill, np.float32 if values.dtype.kind == "f" else np.int32
        )
        padded[place] = values
        return padded

    children = np.stack([place[1] + 1, place[1] + forest.right_offsets], axis=1) * (forest.lengths > 1)[:, None]
    return PaddedTree(
        spread(forest.word_rows[forest.words]),
        spread(forest.word_features[forest.words]),
        spread(children),
        spread(forest.priors if forest.priors.shape[1] else np.zeros((len(children), BINS))),
        spread(forest.labels, UNLABELLED),
    )


def pad_trees(
    trees: Sequence[Tree | str], vocabulary: Sequence[str], priors: Mapping[str, float] | None = None, nodes: int = 0
) -> PaddedTree:
    """Makes the arrays that `apply`, `loss` and `train_step` take.

    Args:
      trees: Trees, or their bracketed strings.
      vocabulary: Word `vocabulary[n]` takes row n + 1 of the word table, and any other word row 0.
      priors: Scores of phrases. Each falls in one of the paper's five bins.
      nodes: The size to pad to, or 0 for that of the largest tree.

    Returns:
      The trees, along a leading axis.
    """
    parsed = [Tree.parse(tree) if isinstance(tree, str) else tree for tree in trees]
    largest = max((len(tree.labels) for tree in parsed), default=1)
    if 0 < nodes < largest:
        raise UserError(f"A tree has {largest} nodes, more than nodes={nodes}. Raise it, or leave it out.")
    lexicon = Lexicon.from_entries([Entry(*entry) for entry in priors.items()], "treebank") if priors else None
    encoder = Encoder(vocabulary, lower_case=False, prior_sources=[Source("binned", lexicon)] if lexicon else [])
    return pad_forest(encoder.encode(parsed), nodes or largest)


def apply(network: Network, params: Params, tree: PaddedTree) -> Float[Array, "nodes classes"]:
    """Runs the network on one tree, from the leaves up. Use `jax.vmap` for a batch.

    Args:
      network: The shape of the model.
      params: Its parameters, as `init` makes them.
      tree: One tree from `pad_trees`.

    Returns:
      The logits of every node. Those of padding mean nothing.
    """
    words = jnp.concatenate([jnp.asarray(params["words"])[tree.words], tree.features], axis=1)
    leaves = jax.vmap(lambda word: network.compose(params, "leaf", word))(words)

    def visit(passed: Float[Array, "nodes state"], node: tuple[Array, ...]) -> tuple[Array, Array]:
        number, leaf, children, prior = node
        is_word = children[0] == 0
        state = jnp.where(is_word, leaf, network.compose(params, "__call__", *passed[children]))
        upward = jnp.where(is_word & (not network.merge_words), state, network.upward(params, state, prior))
        return passed.at[number].set(upward), network.classify(params, state[: network.size])

    nodes = (jnp.arange(len(leaves)), leaves, jnp.asarray(tree.children), jnp.asarray(tree.priors))
    return jax.lax.scan(visit, jnp.zeros_like(leaves), nodes, reverse=True)[1]


def cross_entropy(logits: Float[Array, "classes nodes"], labels: Int[ArrayLike, "nodes"]) -> Float[Array, "nodes"]:
    """Each node's cross-entropy, which is zero where it has no label."""
    # Written out class by class, since XLA's CPU reductions over few rows are slow.
    rows = list(logits)
    top = jax.lax.stop_gradient(functools.reduce(jnp.maximum, rows))
    normaliser = top + jnp.log(sum(jnp.exp(row - top) for row in rows))
    return sum((jnp.where(labels == label, normaliser - row, 0) for label, row in enumerate(rows)), jnp.zeros_like(top))


def loss(network: Network, params: Params, tree: PaddedTree) -> Float[Array, ""]:
    """One tree's term of eq. 6, without the penalty: cross-entropy summed over its labelled nodes."""
    return cross_entropy(apply(network, params, tree).T, tree.labels).sum()


def train_step(
    network: Network, optimiser: optax.GradientTransformation, params: Params, state: optax.OptState, trees: PaddedTree
) -> tuple[Params, optax.OptState, Float[Array, ""]]:
    """Takes one step on the mean `loss` of a batch.

    Args:
      network: The shape of the model.
      optimiser: Any Optax optimiser.
      params: The parameters before the step.
      state: The optimiser's state.
      trees: A batch from `pad_trees`.

    Returns:
      The new parameters, the optimiser's new state, and the loss before the step.
    """
    value, gradients = jax.value_and_grad(
        lambda params: jax.vmap(loss, (None, None, 0))(network, params, trees).mean()
    )(params)
    updates, state = optimiser.update(gradients, state, params)
    return optax.apply_updates(params, updates), state, value
