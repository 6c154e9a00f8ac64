"""The CKY algorithm, which finds the binary tree whose spans have the highest total score.

The cubic part, filling the chart, runs on the device. Reading the trees out of it is quick, and runs on the host.
"""

import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int

from phrasewise_core.text import ragged

_STAGES = 4


def fill_chart(
    scores: Float[Array, "first last batch"], longest: Int[ArrayLike, ""]
) -> Float[Array, "width first batch"]:
    """Scores the best tree over every span of words.

    A span depends only on the spans inside it, so a column may hold padding and several sentences.

    Args:
      scores: `scores[i, j]` rates a node over the words from `i` to `j`, both included.
      longest: The number of words in the longest sentence. Wider spans are skipped.

    Returns:
      The chart, in which `[k, i]` is the score of the best tree over the `k + 1` words that start at `i`.
    """
    size, _, batch = scores.shape
    stride = -(-size // _STAGES)

    def grow(splits: int, spans: int, width: Array, charts: tuple[Array, Array]) -> tuple[Array, Array]:
        # by_last[size - 1 - k, j] is the tree over the k + 1 words that end at j, so that all right children are one
        # slice. Its rows from `size` on are minus infinity, and rule out the splits that lie beyond a span.
        by_first, by_last = charts
        right = jax.lax.dynamic_slice(by_last, (size - width + 1, width - 1, 0 * width), (splits, spans, batch))
        first = jnp.arange(spans)
        own = scores[first, jnp.minimum(first + width - 1, size - 1)]
        best = ((by_first[:splits, :spans] + right).max(axis=0) + own)[None]
        return (
            jax.lax.dynamic_update_slice(by_first, best, (width - 1, 0 * width, 0 * width)),
            jax.lax.dynamic_update_slice(by_last, best, (size - width, width - 1, 0 * width)),
        )

    by_last = jnp.full((size + stride, size + stride, batch), -jnp.inf, scores.dtype).at[size - 1].set(0)
    charts = jnp.zeros_like(scores), by_last
    # Narrow spans have few splits, and wide spans are few. Each stage's shapes hold just what its widths need.
    for done, most in itertools.pairwise([*range(1, size, stride), size]):
        stage = functools.partial(grow, most - 1, size - done)
        charts = jax.lax.fori_loop(done + 1, jnp.minimum(most, longest) + 1, stage, charts)
    return charts[0]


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
