"""The best binary tree under given span scores."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from pesn_jax.syntax.trees import UNLABELLED


def best_splits(scores: Float[Array, "first last batch"]) -> Int[Array, "width first batch"]:
    """CKY on a batch. Entry `[w - 2, i]` is the left child's length in the best tree over `w` words from `i`.

    A span depends only on the spans inside it, so padding after a sentence changes nothing.
    """
    size = len(scores)
    place = jnp.arange(size)

    def grow(charts: tuple[Array, Array], width: Array) -> tuple[tuple[Array, Array], Array]:
        # by_first[k, i] and by_last[size - 1 - k, i] score the k + 1 words that begin, or end, at i.
        by_first, by_last = charts
        right = jnp.roll(by_last, jnp.stack([width - 1, 1 - width]), (0, 1))
        totals = jnp.where((place < width - 1)[:, None, None], by_first + right, -jnp.inf)
        best = totals.max(axis=0) + scores[place, jnp.minimum(place + width - 1, size - 1)]
        charts = by_first.at[width - 1].set(best), by_last.at[size - width].set(jnp.roll(best, width - 1, 0))
        return charts, totals.argmax(axis=0) + 1

    return jax.lax.scan(grow, (jnp.zeros_like(scores), jnp.zeros_like(scores)), jnp.arange(2, size + 1))[1]


def read_spans(splits: Int[np.ndarray, "width first"], length: int) -> dict[tuple[int, int], int]:
    """The unlabelled spans of one sentence's tree."""
    spans, pending = {}, [(0, length)]
    while pending:
        start, end = span = pending.pop()
        spans[span] = UNLABELLED
        if end - start > 1:
            middle = start + splits.item(end - start - 2, start)
            pending += [(middle, end), (start, middle)]
    return spans
