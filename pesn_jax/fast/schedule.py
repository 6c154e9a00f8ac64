"""Scheduling the nodes of a batch of trees into fixed-size arrays."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from pesn_jax.nn.piece_windows import PieceWindows, pack_windows, row_width
from pesn_jax.priors.tree_arrays import Forest
from phrasewise_core.encoders.transformer import Architecture
from phrasewise_core.text import ragged

BLOCK_STEPS = 8  # The steps whose weight gradients are formed as one product.


class Shape(NamedTuple):
    """A batch has room for `leaves` words, `steps` rounds of `slots` inner nodes, and `piece_rows` for an encoder."""

    leaves: int
    steps: int
    slots: int
    piece_rows: int = 1


class Packed(NamedTuple):
    """A batch of trees in arrays of fixed size. Its rows are its leaves and then its slots, step by step.

    Attributes:
      words: Each leaf's row in the word table.
      features: Each leaf's fixed features.
      children: The rows of the two children of the node in each slot.
      routes: Where among all `children` a row stands. It points past the end for a root or padding.
      priors: Each row's prior.
      labels: Each row's class, or -1.
      nodes: Each row's node in the forest, or -1.
      step_count: The steps in use, or None to run all of them.
      windows: The sentences as a pretrained encoder reads them, if there is one.
    """

    words: Int[Any, "*batches leaves"]
    features: Float[Any, "*batches leaves features"]
    children: Int[Any, "*batches steps slots 2"]
    routes: Int[Any, "*batches rows"]
    priors: Float[Any, "*batches rows prior"]
    labels: Int[Any, "*batches rows"]
    nodes: Int[Any, "*batches rows"]
    step_count: Int[Any, "*batches"]
    windows: PieceWindows | None = None


def training_shape(forest: Forest, batch_size: int, slots: int, transformer: Architecture | None = None) -> Shape:
    """Room for all but the rarest of random batches, so that one shape serves a whole run."""
    words = (forest.sizes + 1) // 2
    leaves = min(batch_size * words.mean() + 4.5 * batch_size**0.5 * words.std(), batch_size * words.max())
    leaves = ragged.round_up(max(leaves, words.max() + batch_size * words.mean()), 32)
    shape = Shape(leaves, ragged.round_up(max(leaves / slots + 2, forest.depths.max() + 2), BLOCK_STEPS), slots)
    if transformer is None:
        return shape
    # An encoder's padding is dear, so it gets less spare room.
    counts = (forest.word_pieces >= 0).sum(axis=1)[forest.words] * (forest.lengths == 1)
    pieces = np.add.reduceat(counts, forest.roots) + 2
    usual = batch_size * pieces.mean() + 2 * batch_size**0.5 * pieces.std()
    return shape._replace(piece_rows=int(usual / row_width(transformer)) + 1)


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
    forest: Forest,
    trees: Int[np.ndarray, "trees"],
    batch_of_tree: Int[np.ndarray, "trees"],
    batches: int,
    shape: Shape,
    transformer: Architecture | None = None,
) -> Packed:
    """Packs trees into batches.

    Args:
      forest: Holds the trees.
      trees: The numbers of those to pack, sorted by batch.
      batch_of_tree: The batch of each.
      batches: The number of batches, some of which may be empty.
      shape: The room in a batch. It doubles for all of them if one does not fit.
      transformer: The sizes of the model's pretrained encoder, if it has one.

    Returns:
      The batches, along a leading axis.
    """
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
    windows = None
    if transformer:
        spellings, sentence = (
            forest.word_pieces[forest.words[nodes[leaves]]],
            ragged.owners(forest.sizes[trees])[leaves],
        )
        windows = pack_windows(transformer, spellings, sentence, batch[leaves], (batches, shape.piece_rows, leaf_room))
    return Packed(
        forest.word_rows[words],
        forest.word_features.take(words, axis=0),
        children.reshape(batches, steps, shape.slots, 2),
        routes,
        forest.priors.take(placed, axis=0),
        np.where(placed >= 0, forest.labels[placed], -1).astype(np.int32),
        placed,
        step_count.astype(np.int32),
        windows,
    )
