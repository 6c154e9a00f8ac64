"""The network that scores every unit of a window, and the sums that turn those scores into logits.

A unit is a run of up to `lengths` words. In a cut, each unit is plain, negative or positive: its kind. Arrays over
units have the batch's windows on their last axis, as the lattice takes them.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float, PRNGKeyArray

from jsc_jax.exact import lattice
from jsc_jax.exact.encoders import drawn
from jsc_jax.exact.lattice import FORBIDDEN
from jsc_jax.exact.targets import POINTER_SIZE, REACH
from jsc_jax.exact.windows import PaddedWords

_STRONGEST = 10.0  # The most that one unit adds to a logit.
_FIRST_RANK, _FIRST_NEUTRAL = -3.0, 2.5  # An untrained network marks few units, and says neutral.


class Scores(NamedTuple):
    """All that the network says of a batch. `[i, k]` is the unit of `k + 1` words that starts at word `i`.

    Attributes:
      ranks: The ranker's score of each unit as a negative one, and as a positive one. A plain unit has 0.
      strengths: What the unit adds to each class's logit when it is of that class's kind.
      pointers: Each word's vector for finding targets, which `targets.Pointers` takes apart.
      vectors: The encoder's, of which `pointers` are a linear map.
    """

    ranks: Float[Array, "words lengths 2 windows"]
    strengths: Float[Array, "words lengths classes windows"]
    pointers: Float[Array, "words windows pointer"]
    vectors: Float[Array, "words windows size"]


class _Weights(nn.Module):
    """The parameters of an `nn.Dense`, for a product that is written out where it is used."""

    spread: float

    @nn.compact
    def __call__(self, inputs: int, outputs: int) -> tuple[Float[Array, "inputs outputs"], Float[Array, "outputs"]]:
        kernel = drawn(self, "kernel", nn.initializers.normal(self.spread), inputs, outputs)
        return kernel, self.param("bias", nn.initializers.zeros, (outputs,), jnp.float32)


class UnitScorer(nn.Module):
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
        self.param("by_distance", nn.initializers.zeros, (2 * REACH + 1,), jnp.float32)
        vectors, size = drop(self.encoder(words.pieces, drop)).swapaxes(0, 1), self.unit_size
        split = 3 * size + 2
        kernel, bias = _Weights(0.02, name="projections")(vectors.shape[-1], split + POINTER_SIZE)
        projected = jnp.einsum("twv,vp->ptw", vectors, kernel[:, :split]) + bias[:split, None, None]
        units = self._compose(projected[:size], projected[size : 2 * size], projected[2 * size : 3 * size])

        heads = _Weights(0.05, name="ranker")(size, 2), _Weights(0.05, name="strengths")(size, len(self.support))
        head_kernel, head_bias = (jnp.concatenate(parts, axis=-1) for parts in zip(*heads, strict=True))
        rated = jnp.einsum("uktw,uo->oktw", units, head_kernel).swapaxes(0, 2) + head_bias[None, None, :, None]
        ranks = rated[:, :, :2] + lattice.over_units(lax.add, projected[3 * size :].swapaxes(0, 1), self.lengths)
        ranks += _FIRST_RANK - jnp.arange(self.lengths, dtype=ranks.dtype)[None, :, None, None]
        strengths = _STRONGEST * nn.sigmoid(rated[:, :, 2:] - 1)
        return Scores(ranks, strengths, vectors @ kernel[:, split:] + bias[None, None, split:], vectors)

    def _compose(self, first: Array, last: Array, inner: Array) -> Float[Array, "size lengths words windows"]:
        """Each unit's vector, from its first word's `first`, its last word's `last` and all its words' `inner`."""
        by_length = self.param("by_length", nn.initializers.zeros, (self.lengths, self.unit_size), jnp.float32)
        inners, lasts = (lattice.further(each, range(self.lengths), axis=1) for each in (inner, last))
        units = []
        for extra in range(self.lengths):
            first += inners[extra]
            units.append(nn.relu(first + lasts[extra] + by_length[extra, :, None, None]))
        return jnp.stack(units, axis=1)


def plain_scores(words: PaddedWords, lengths: int) -> Float[Array, "words lengths #windows"]:
    """0 for each unit that may be plain, and `FORBIDDEN` for the others."""
    single = (np.arange(lengths) == 0)[None, :, None]
    allowed = single if words.allowed is None else words.allowed.transpose(1, 2, 0)
    return jnp.where(allowed, 0, FORBIDDEN).astype(jnp.float32)


def text_scales(mass: Float[Any, "texts"], heaviest: Float[Any, "texts"]) -> Float[Any, "texts"]:
    """What each text's evidence is multiplied by, given its sum over the text and over the text's heaviest window.

    A long text then weighs what its heaviest window does. Its windows decide the label together, but their number
    makes it no surer, and many plain ones cannot add up to a verdict. A text of one window has 1.
    """
    return (heaviest + 1e-6) / (mass + 1e-6)


class Output(NamedTuple):
    """The sums over all cuts of a batch.

    Attributes:
      logits: Each text's, in the row that `PaddedWords.owners` gives it. They are the mean over all cuts, which
        takes the place of the paper's vote.
      log_partition: The logarithm of the sum over each window's cuts, and all kinds of their units.
      marginals: For each unit, the probability that the cut has it as a negative unit, and as a positive one.
      evidence: What each word adds to each logit before `text_scales`: its equal share of every unit that holds it,
        by the unit's probability.
      scores: What these were computed from.
    """

    logits: Float[Array, "windows classes"]
    log_partition: Float[Array, "windows"]
    marginals: Float[Array, "words lengths 2 windows"]
    evidence: Float[Array, "words classes windows"]
    scores: Scores


def apply(
    network: UnitScorer, params: Any, words: PaddedWords, dropout: float = 0.0, key: PRNGKeyArray | None = None
) -> Output:
    """Runs the exact JSC on a batch. It is pure, and differentiable in `params`.

    Args:
      network: A model's `network`.
      params: Its `params`, or any of their shape.
      words: The batch, as `pad_texts` gives it.
      dropout: The dropout rate, which needs a `key` unless it is 0.
      key: For dropout.
    """
    scores: Any = network.apply({"params": params}, words, dropout, rngs=None if key is None else {"dropout": key})
    ranks, plain = scores.ranks, plain_scores(words, network.lengths)
    if words.allowed is not None:
        ranks = jnp.where(words.allowed.transpose(1, 2, 0)[:, :, None], ranks, FORBIDDEN)
    peak = lax.stop_gradient(jnp.maximum(plain, jnp.maximum(ranks[:, :, 0], ranks[:, :, 1])))
    signed = jnp.exp(ranks - peak[:, :, None])
    any_kind = jnp.exp(plain - peak) + signed[:, :, 0] + signed[:, :, 1]
    totals, pull_back = jax.vjp(lambda units: lattice.summed_cuts(units, words.real), peak + jnp.log(any_kind))
    marginals = signed * (pull_back(jnp.ones_like(totals))[0] / any_kind)[:, :, None]
    negative, positive = np.array(network.support, np.float32).T[:, None, None, :, None]
    chance = marginals[:, :, :1] * negative + marginals[:, :, 1:] * positive
    sizes = np.arange(1, network.lengths + 1, dtype=np.float32)[None, :, None, None]
    evidence = lattice.summed_over_words(chance * scores.strengths / sizes)

    by_window, count = evidence.sum(axis=0).T, len(words.owners)
    by_text = jax.ops.segment_sum(by_window, words.owners, count)
    heaviest = jnp.zeros(count, by_text.dtype).at[words.owners].max(by_window.sum(axis=1))
    logits = params["bias"][None] + by_text * text_scales(by_text.sum(axis=1), heaviest)[:, None]
    return Output(logits, totals, marginals, evidence, scores)
