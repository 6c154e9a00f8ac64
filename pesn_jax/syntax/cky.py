"""The CKY algorithm, which finds the binary tree whose spans have the highest total score.

The cubic part, filling the chart, runs on the device. Reading the trees out of it is quick, and runs on the host.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from phrasewise_core.text import ragged

# How many ways to split a span are compared in one pass.
_BLOCK = 16


def _corner(row: Array | int, word: Array | int) -> tuple[Array, ...]:
    """Where a slice of a chart starts, as numbers of one type."""
    return tuple(jnp.asarray(place, jnp.int32) for place in (row, word, 0))


def fill_chart(scores: Float[Array, "first last batch"], longest: Int[Array, ""]) -> Float[Array, "width first batch"]:
    """Scores the best tree over every span of words.

    A span depends only on the spans inside it, so a column may hold padding and several sentences.

    Args:
      scores: `scores[i, j]` rates a node over the words from `i` to `j`, both included.
      longest: The number of words in the longest sentence. Wider spans are skipped.

    Returns:
      The chart, in which `[k, i]` is the score of the best tree over the `k + 1` words that start at `i`.
    """
    size, _, batch = scores.shape
    first = jnp.arange(size)

    def grow(width: Array, charts: tuple[Array, Array]) -> tuple[Array, Array]:
        # by_last[size - 1 - k, j] is the tree over the k + 1 words that end at j, so that right children are a slice
        # too. Its rows from `size` on are minus infinity, and rule out the splits that lie beyond a span.
        by_first, by_last = charts

        def try_splits(block: Array, best: Array) -> Array:
            split, shape = block * _BLOCK, (_BLOCK, size, batch)
            left = jax.lax.dynamic_slice(by_first, _corner(split, 0), shape)
            right = jax.lax.dynamic_slice(by_last, _corner(size - width + 1 + split, width - 1), shape)
            # Written out, the sums and maxima fuse into one pass. With `max(axis=0)` the sums are stored first.
            return functools.reduce(jnp.maximum, [left[row] + right[row] for row in range(_BLOCK)], best)

        own = scores[first, jnp.minimum(first + width - 1, size - 1)]
        best = own + jax.lax.fori_loop(0, (width - 2) // _BLOCK + 1, try_splits, jnp.full_like(own, -jnp.inf))
        return (
            jax.lax.dynamic_update_slice(by_first, best[None], _corner(width - 1, 0)),
            jax.lax.dynamic_update_slice(by_last, best[None], _corner(size - width, width - 1)),
        )

    by_first = jnp.zeros((ragged.round_up(size, _BLOCK), size, batch), scores.dtype)
    by_last = jnp.full((size + _BLOCK, 2 * size, batch), -jnp.inf, scores.dtype).at[size - 1].set(0)
    return jax.lax.fori_loop(2, longest + 1, grow, (by_first, by_last))[0][:size]


def best_trees(
    chart: Float[np.ndarray, "width first batch"],
    columns: Int[np.ndarray, "sentences"],
    firsts: Int[np.ndarray, "sentences"],
    lengths: Int[np.ndarray, "sentences"],
) -> tuple[Int[np.ndarray, "nodes"], Int[np.ndarray, "nodes"]]:
    """Reads the best tree of each sentence out of a chart, from the roots down.

    Args:
      chart: The result of `fill_chart`.
      columns: Each sentence's place in the batch.
      firsts: Where each sentence starts in its column.
      lengths: Each sentence's number of words.

    Returns:
      The starts and the ends of all nodes, counted in words from their sentence's start. A sentence of `n` words has
      `2n - 1` nodes, in preorder, and the sentences follow each other.
    """
    sizes = 2 * lengths - 1
    starts, ends = np.empty((2, sizes.sum()), np.int64)
    node, column, first, width = ragged.starts(sizes), columns, firsts, lengths
    while True:
        starts[node], ends[node] = first, first + width
        if not (inner := width > 1).any():
            offsets = np.repeat(firsts, sizes)
            return starts - offsets, ends - offsets
        node, column, first, width = node[inner], column[inner], first[inner], width[inner]
        # A narrower span repeats its last split, and argmax takes the first of equals.
        left = np.minimum(np.arange(1, width.max())[:, None], width - 1)
        left = (chart[left - 1, first, column] + chart[width - left - 1, first + left, column]).argmax(axis=0) + 1
        node, column = np.append(node + 1, node + 2 * left), np.append(column, column)
        first, width = np.append(first, first + left), np.append(left, width - left)
