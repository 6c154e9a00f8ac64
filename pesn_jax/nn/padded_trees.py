"""PESN on one padded tree, with plain autodiff, for your own training loops."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Float, Int

from pesn_jax.nn.network import Network, Params
from pesn_jax.priors.sources import BINS, Source
from pesn_jax.priors.tree_arrays import Featuriser, Forest
from pesn_jax.syntax.trees import UNLABELLED, Tree, as_trees
from phrasewise_core.errors import UserError
from phrasewise_core.nn.descent import descend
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


def pad_forest(forest: Forest, nodes: int = 0) -> PaddedTree:
    """Stacks the trees of a forest, each padded to `nodes` or, for 0, to the size of the largest."""
    largest = int(forest.sizes.max(initial=1))
    if 0 < nodes < largest:
        raise UserError(f"A tree has {largest} nodes, more than nodes={nodes}. Raise it, or leave it out.")
    nodes = nodes or largest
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
    """Makes the arrays that `apply`, `loss` and `train_step` take. A trained model has its own `pad_trees`.

    Args:
      trees: Trees, or their bracketed strings.
      vocabulary: Word `vocabulary[n]` takes row n + 1 of the word table, and any other word row 0.
      priors: Scores of phrases. Each falls in one of the paper's five bins.
      nodes: The size to pad to, or 0 for that of the largest tree.

    Returns:
      The trees, along a leading axis.
    """
    lexicon = Lexicon.from_entries([Entry(*entry) for entry in priors.items()], "treebank") if priors else None
    featuriser = Featuriser(vocabulary, lower_case=False, prior_sources=[Source("binned", lexicon)] if lexicon else [])
    return pad_forest(featuriser.encode(list(as_trees(trees))), nodes)


@jax.custom_batching.custom_vmap
def _extremes(words: Int[Array, "..."]) -> Int[Array, "2"]:
    """The least and the greatest id. Under `vmap` they are those of the whole batch, so one check serves it."""
    return jnp.stack([words.min(), words.max()])


_extremes.def_vmap(lambda size, batched, words: (_extremes(words), False))


def _checked_words(words: Int[ArrayLike, "nodes"], rows: int) -> Int[Array, "nodes"]:
    """The ids, if all lie in a table of `rows`. For any other, JAX would silently read another word's row."""

    def refuse(extremes: Int[Array, "2"]) -> NoReturn:
        raise UserError(
            f"The word ids run from {extremes[0]} to {extremes[1]}, but the word table has {rows} rows. "
            "A Network's vocabulary_size is len(vocabulary) + 1, since row 0 is the unknown word."
        )

    ids = jnp.asarray(words)
    extremes = _extremes(ids)
    outside = (extremes[0] < 0) | (extremes[1] >= rows)
    if not isinstance(outside, jax.core.Tracer):
        return refuse(extremes) if outside else ids
    zero = jnp.zeros((), ids.dtype)
    return ids + jax.lax.cond(outside, lambda: jax.pure_callback(refuse, zero, extremes), lambda: zero)


def apply(network: Network, params: Params, tree: PaddedTree) -> Float[Array, "nodes classes"]:
    """Runs the network on one tree, from the leaves up. Use `jax.vmap` for a batch.

    Args:
      network: The shape of the model.
      params: Its parameters, from `init` or from a trained model. A model's have a leading axis of members.
      tree: One tree from `pad_trees`.

    Returns:
      The logits of every node. Those of padding mean nothing. An ensemble's are the logarithms of its members' mean
      probabilities.

    Raises:
      UserError: If the tree was made for another network. Under `jit`, JAX wraps the error for a word id in its own.
    """
    if np.ndim(params["words"]) == 3:
        members = jax.nn.log_softmax(jax.vmap(lambda member: apply(network, member, tree))(params))
        return jax.nn.logsumexp(members, axis=0, b=1 / len(members))
    features, priors = np.shape(tree.features)[-1], np.shape(tree.priors)[-1]
    if features != network.fixed_size or (network.merges and priors != network.prior_size):
        raise UserError(
            f"The tree has {features} features for a word and {priors} for a prior, but the network takes "
            f"{network.fixed_size} and {network.prior_size}. For a trained model, use model.pad_trees."
        )
    table = jnp.asarray(params["words"])
    words = jnp.concatenate([table[_checked_words(tree.words, len(table))], tree.features], axis=1)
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
      optimiser: Any Optax optimiser, such as `optax.adam` or `optax.lbfgs`.
      params: The parameters before the step.
      state: The optimiser's state.
      trees: A batch from `pad_trees`.

    Returns:
      The new parameters, the optimiser's new state, and the loss before the step.
    """

    def objective(params: Params) -> Float[Array, ""]:
        return jax.vmap(loss, (None, None, 0))(network, params, trees).mean()

    return descend(objective, optimiser, params, state)
