"""The beam search of §4.1 on padded arrays, for an accelerator. `beam.py` has its equal for the host."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Int

_UNREACHED = 1 << 30


def best_cuts(ends: Bool[Array, "words sizes"], length: Int[ArrayLike, ""], width: int) -> Int[Array, "width words"]:
    """Finds the cuts of one text that have the fewest units, in the order of `beam.beam_search`.

    Args:
      ends: `ends[i, k]` is true if a unit of `k + 1` words ends at word `i`.
      length: The number of real words. The rest is padding.
      width: How many cuts to keep, the paper's N.

    Returns:
      For each cut, the size of the unit that ends at each word, and 0 where none ends. The last cut is word by word.
      If the text has fewer than `width` cuts, rows of zeros follow.
    """
    positions, ranks = jnp.arange(len(ends), dtype=jnp.int32), jnp.arange(width, dtype=jnp.int32)
    real = positions < length

    def extend(recent: Int[Array, "sizes width"], here: tuple[Array, Array]) -> tuple[Array, Array]:
        """`recent[k]` counts the units of the best cuts that end `k + 1` words back."""
        counts = jnp.where(here[0][:, None], jnp.minimum(recent + 1, _UNREACHED), _UNREACHED).reshape(-1)
        # A stable sort breaks a tie by the shorter last unit, and then by the rank of what precedes it.
        best = jnp.argsort(counts, stable=True)[:width].astype(jnp.int32)
        return jnp.where(here[1], jnp.concatenate([counts[best][None], recent[:-1]]), recent), best

    def trace(cuts: tuple[Array, Array], here: tuple[Array, Array]) -> tuple[tuple[Array, Array], Array]:
        """Steps back one word. Each cut knows where its next unit ends, and its rank there."""
        (end, rank), (position, best) = cuts, here
        extra, earlier = jnp.divmod(best[rank], width)
        size = jnp.where(end == position + 1, extra + 1, 0)
        return (end - size, jnp.where(size > 0, earlier, rank)), size

    empty = jnp.full((ends.shape[1], width), _UNREACHED, jnp.int32).at[0, 0].set(0)
    final, choices = jax.lax.scan(extend, empty, (ends, real))
    _, sizes = jax.lax.scan(trace, (jnp.full(width, length, jnp.int32), ranks), (positions, choices), reverse=True)
    last = jnp.sum(final[0] < _UNREACHED) - 1
    return (jnp.where((ranks == last)[:, None], real[None], sizes.T) * (ranks <= last)[:, None]).astype(jnp.int8)


@functools.partial(jax.jit, static_argnums=2)
def best_cuts_of_batch(
    ends: Bool[Array, "texts words sizes"], lengths: Int[Array, "texts"], width: int
) -> Int[Array, "texts width words"]:
    """`best_cuts` for a batch of texts."""
    return jax.vmap(best_cuts, (0, 0, None))(ends, lengths, width)
