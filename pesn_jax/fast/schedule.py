"""Scheduling the nodes of a batch of trees into fixed-size arrays."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from pesn_jax.priors.tree_arrays import Forest
from phrasewise_core.text import ragged

BLOCK_STEPS = 8


class Shape(NamedTuple):
    """A batch has room for `leaves` words, and for `steps` rounds of `slots` inner nodes."""

    leaves: int
    steps: int
    slots: int


class Packed(NamedTuple):
    """A batch's rows are its leaves and then its slots, step by step. Leading axes count batches.

    `children` holds rows. `routes` says where among all `children` a row stands, and points past
    the end for a root or padding. `nodes` is the row's node in the forest, or -1.
    """

    words: Int[Any, "*batches leaves"]
    features: Float[Any, "*batches leaves features"]
    children: Int[Any, "*batches steps slots 2"]
    routes: Int[Any, "*batches rows"]
    priors: Float[Any, "*batches rows prior"]
    labels: Int[Any, "*batches rows"]
    nodes: Int[Any, "*batches rows"]
    step_count: Int[Any, "*batches"]


def training_shape(forest: Forest, batch_size: int, slots: int) -> Shape:
    """Room for all but the rarest of random batches, so that one shape serves a whole run."""
    words = (forest.sizes + 1) // 2
    leaves = min(batch_size * words.mean() + 4.5 * batch_size**0.5 * words.std(), batch_size * words.max())
    leaves = ragged.round_up(max(leaves, words.max() + batch_size * words.mean()), 32)
    return Shape(leaves, ragged.round_up(max(leaves / slots + 2, forest.depths.max() + 2), BLOCK_STEPS), slots)


def _schedule(
    batch: Int[np.ndarray, "inner"], parent: Int[np.ndarray, "inner"], batches: int, slots: int
) -> Int[np.ndarray, "inner"]:
    """Gives each inner node a slot after those of its children, for all batches at once.

    Nodes come sorted by batch and then deepest first. Each step takes the first that are ready,
    which is Hu's rule and needs the fewest steps.
    """
    count = len(batch)
    waiting = np.bincount(parent, minlength=count + 1).astype(np.int8)
    waiting[count] = -1  # The parent of roots.
    slot = np.zeros(count, np.int64)
    step = 0
    while len(ready := np.flatnonzero(waiting[:count] == 0)):
        rank = ragged.positions(np.bincount(batch[ready], minlength=batches))
        chosen = ready[rank < slots]
        slot[chosen] = step * slots + rank[rank < slots]
        waiting[chosen] = -1
        np.subtract.at(waiting, parent[chosen], np.int8(1))
        step += 1
    return slot


def pack(
    forest: Forest, trees: Int[np.ndarray, "trees"], batch_of_tree: Int[np.ndarray, "trees"], batches: int, shape: Shape
) -> Packed:
    """Packs `trees`, sorted by batch. The shape grows if a batch does not fit."""
    nodes = ragged.ranges(forest.roots[trees], forest.sizes[trees])
    batch = np.repeat(batch_of_tree, forest.sizes[trees])
    is_leaf = forest.lengths[nodes] == 1
    leaves, inner = np.flatnonzero(is_leaf), np.flatnonzero(~is_leaf)
    inner = inner[np.argsort(batch[inner] * 1024 - forest.depths[nodes[inner]], kind="stable")]
    pairs = np.stack([inner + 1, inner + forest.right_offsets[nodes[inner]]], axis=1)
    parent = np.full(len(nodes), len(inner))
    parent[pairs] = np.arange(len(inner))[:, None]
    slot = _schedule(batch[inner], parent[inner], batches, shape.slots)

    step_count = np.zeros(batches, np.int64)
    np.maximum.at(step_count, batch[inner], slot // shape.slots + 1)
    leaf_counts = np.bincount(batch[leaves], minlength=batches)
    leaf_room, steps = ragged.bucket(leaf_counts.max(), shape.leaves), ragged.bucket(step_count.max(), shape.steps)
    room = steps * shape.slots
    row = np.empty(len(nodes), np.int64)
    row[leaves], row[inner] = ragged.positions(leaf_counts), leaf_room + slot

    placed = np.full((batches, leaf_room + room), -1, np.int32)
    placed[batch, row] = nodes
    children = np.zeros((batches, room, 2), np.int32)
    children[batch[inner], slot] = row[pairs]
    routes = np.full(placed.shape, 2 * room, np.int32)
    routes[batch[pairs], row[pairs]] = 2 * slot[:, None] + np.arange(2)
    words = forest.words[placed[:, :leaf_room]]
    return Packed(
        forest.word_rows[words],
        forest.word_features.take(words, axis=0),
        children.reshape(batches, steps, shape.slots, 2),
        routes,
        forest.priors.take(placed, axis=0),
        np.where(placed >= 0, forest.labels[placed], -1).astype(np.int32),
        placed,
        step_count.astype(np.int32),
    )
