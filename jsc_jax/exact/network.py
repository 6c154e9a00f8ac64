"""The network that scores every unit of a window, and the sums that turn those scores into logits.

A unit is a run of up to `lengths` words. In a cut, each unit is plain, negative or positive: its kind.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jsc_jax.exact import lattice
from jsc_jax.exact.lattice import FORBIDDEN
from jsc_jax.exact.windows import PaddedWords

TARGET_WORDS = 4
_STRONGEST = 10.0  # The most that one unit adds to a logit.
_POINTER_SIZE, _REACH = 24, 12
_FIRST_RANK, _FIRST_NEUTRAL = -3.0, 2.5  # An untrained network marks few units, and says neutral.


class Pointers(NamedTuple):
    """What finds a unit's target. A unit asks with the vectors of its two ends, and each word answers with its key."""

    by_first: Float[Array, "*windows words size"]
    by_last: Float[Array, "*windows words size"]
    keys: Float[Array, "*windows words size"]
    lengths: Float[Array, "*windows words 4"]
    by_distance: Float[Array, "*windows distances"]


class Scores(NamedTuple):
    """All that the network says of a window. `[i, k]` is the unit of `k + 1` words that starts at word `i`.

    Attributes:
      ranks: The ranker's score of each unit as a negative one, and as a positive one. A plain unit has 0.
      strengths: What the unit adds to each class's logit when it is of that class's kind.
      pointers: For `target_logits`.
    """

    ranks: Float[Array, "*windows words lengths 2"]
    strengths: Float[Array, "*windows words lengths classes"]
    pointers: Pointers


class Network(nn.Module):
    """An encoder, and on top of it the scores of every unit.

    Attributes:
      encoder: Gives each word its vector.
      support: For each class, whether negative and whether positive units add to its logit. Nothing adds to
        `neutral`, so no number of plain words can outweigh a verdict.
      lengths: The most words in a unit.
      unit_size: The width of the layer that composes a unit from its words.
    """

    encoder: nn.Module
    support: tuple[tuple[bool, bool], ...]
    lengths: int
    unit_size: int

    @nn.compact
    def __call__(self, words: PaddedWords, dropout: float = 0.0) -> Scores:
        # One mask for all of a window's words is as good as one for each, and far cheaper to draw.
        drop = nn.Dropout(dropout, broadcast_dims=(1,), deterministic=not dropout)
        self.param("bias", lambda _: jnp.array([_FIRST_NEUTRAL * (not any(each)) for each in self.support], "f4"))
        sizes = [self.unit_size] * 3 + [2] + [_POINTER_SIZE] * 3 + [TARGET_WORDS]
        projected = nn.Dense(sum(sizes), name="projections", kernel_init=nn.initializers.normal(0.02))
        first, last, inner, ranks, *pointers = jnp.split(
            projected(drop(self.encoder(words.pieces, drop))), np.cumsum(sizes)[:-1], axis=-1
        )
        ends = jax.vmap(lattice.over_units, (0, None))
        sums = jax.vmap(lattice.summed_over_units, (0, None))
        by_length = self.param("by_length", nn.initializers.zeros, (self.lengths, self.unit_size), jnp.float32)
        units = nn.relu(
            first[:, :, None] + ends(last, self.lengths) + sums(inner, self.lengths) + by_length[None, None]
        )
        start = nn.initializers.normal(0.05)
        ranks = sums(ranks, self.lengths) + nn.Dense(2, name="ranker", kernel_init=start)(units)
        ranks += _FIRST_RANK - jnp.arange(self.lengths, dtype=ranks.dtype)[None, None, :, None]
        strengths = _STRONGEST * nn.sigmoid(nn.Dense(len(self.support), name="strengths", kernel_init=start)(units) - 1)
        by_distance = self.param("by_distance", nn.initializers.zeros, (2 * _REACH + 1,), jnp.float32)
        return Scores(ranks, strengths, Pointers._make([*pointers, jnp.tile(by_distance, (len(ranks), 1))]))


def plain_scores(words: PaddedWords, lengths: int) -> Float[Array, "words lengths"]:
    """0 for each unit of one window that may be plain, and `FORBIDDEN` for the others."""
    single = jnp.broadcast_to(jnp.arange(lengths) == 0, (len(words.roles), lengths))
    return jnp.where(single if words.allowed is None else words.allowed[..., 0], 0, FORBIDDEN).astype(jnp.float32)


def signed_marginals(
    ranks: Float[Array, "words lengths 2"], words: PaddedWords
) -> tuple[Float[Array, ""], Float[Array, "words lengths 2"]]:
    """Sums over all cuts of one window, and all kinds of their units.

    Returns:
      The logarithm of the sum, and for each unit the probability that the cut has it as a negative unit, and as
      a positive one.
    """

    def total(ranks: Array) -> Array:
        if words.allowed is not None:
            ranks = jnp.where(words.allowed[..., 1:], ranks, FORBIDDEN)
        any_kind = jnp.logaddexp(plain_scores(words, ranks.shape[1]), jnp.logaddexp(ranks[..., 0], ranks[..., 1]))
        return lattice.log_partition(any_kind, words.length)

    return jax.value_and_grad(total)(ranks)


def word_evidence(
    marginals: Float[Array, "words lengths 2"],
    strengths: Float[Array, "words lengths classes"],
    support: tuple[tuple[bool, bool], ...],
) -> Float[Array, "words classes"]:
    """What each word adds to each logit: its equal share of every unit that holds it, by the unit's probability.

    The bias plus the sum over words is the mean logit over all cuts, which takes the place of the paper's vote.
    """
    kinds = np.array(support, np.float32).T[:, None, None]
    chance = marginals[..., :1] * kinds[0] + marginals[..., 1:] * kinds[1]
    sizes = jnp.arange(1, marginals.shape[1] + 1, dtype=jnp.float32)
    return lattice.summed_over_words(chance * strengths / sizes[None, :, None])


def target_logits(
    pointers: Pointers, extras: Int[Array, "words"], possible: Bool[Array, "words words"]
) -> Float[Array, "words words+1"]:
    """Rates each word as the start of a unit's target. The last column stands for "no target".

    Args:
      pointers: Those of one window.
      extras: For each word, how many more words the unit that starts there has.
      possible: For each unit, the words that its target may start at.
    """
    places = np.arange(len(extras))
    asked = pointers.by_first + pointers.by_last[jnp.minimum(places + extras, len(places) - 1)]
    distance = np.clip(places[None] - places[:, None], -_REACH, _REACH) + _REACH
    # The first number of the question rates "no target", and the first of a key rates its word by itself.
    logits = asked[:, 1:] @ pointers.keys[:, 1:].T + pointers.keys[None, :, 0] + 4 * pointers.by_distance[distance]
    return jnp.concatenate([jnp.where(possible, logits, FORBIDDEN), asked[:, :1]], axis=1)
