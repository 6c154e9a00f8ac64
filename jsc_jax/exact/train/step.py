"""The exact JSC's loss and its training step, as pure functions."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from jsc_jax.exact.lattice import FORBIDDEN
from jsc_jax.exact.network import UnitScorer, apply
from jsc_jax.exact.targets import EVEN_ODDS, TARGET_WORDS, Pointers, distance_logits
from jsc_jax.exact.train.supervision import PaddedBatch
from phrasewise_core.nn.descent import descend

_TEXT_WORDS = 20  # The loss is that of a text of this many padded words, whatever the shape of the batch.


class Objective(NamedTuple):
    """The weight of each loss beside the label's, the cost of each word in a signed unit, and the dropout rate."""

    span_weight: float = 0.5
    target_weight: float = 0.25
    unit_cost: float = 0.0
    dropout: float = 0.0


def target_logits(
    pointers: Pointers, by_distance: Float[Array, "distances"], sizes: Array
) -> Float[Array, "windows words words"]:
    """Rates each word as the start of a target of the unit of `sizes` words that starts at each word.

    `targets.find_targets` computes the same for the key phrases alone.
    """
    places = np.arange(sizes.shape[1])
    is_last = (places[None] + sizes - 1)[:, :, None] == places[None, None]
    asked = pointers.by_first + is_last.astype(jnp.float32) @ pointers.by_last
    logits = jnp.einsum("wuk,wjk->wuj", asked[..., 1:], pointers.keys[..., 1:])
    logits += pointers.keys[:, None, :, 0] - asked[..., :1]
    return logits + distance_logits(by_distance, places[None] - places[:, None])[None]


def _target_loss(pointers: Pointers, by_distance: Float[Array, "distances"], batch: PaddedBatch) -> Float[Array, ""]:
    """Pushes every target's first word above "no target" and all other words below it, and rates the target's length.

    The first part is the ZLPR loss (Su et al. 2022), which is to a set of answers what cross-entropy is to one.
    """
    asking, (offsets, sizes) = batch.labels.asking.astype(jnp.int32), jnp.moveaxis(batch.labels.targets, -1, 0)
    places = np.arange(asking.shape[1])
    starts_at = ((places[None, :, None] + offsets)[..., None] == places[None, None, None]) & (sizes > 0)[..., None]
    is_target, real = starts_at.any(axis=2), batch.words.real.T[:, None]
    logits = target_logits(pointers, by_distance, asking) - EVEN_ODDS
    sides = jnp.where(is_target, -logits, FORBIDDEN), jnp.where(real & ~is_target, logits, FORBIDDEN)
    starts = sum(jax.nn.softplus(jax.nn.logsumexp(side, axis=-1)) for side in sides)
    lengths = jnp.einsum("wutj,wutl->wjl", starts_at.astype(jnp.float32), jax.nn.one_hot(sizes - 1, TARGET_WORDS))
    return jnp.sum(starts * (asking > 0)) - jnp.sum(lengths * jax.nn.log_softmax(pointers.lengths))


def loss_terms(
    network: UnitScorer, params: Any, batch: PaddedBatch, dropout: float = 0.0, key: PRNGKeyArray | None = None
) -> Float[Array, "4"]:
    """A batch's summed losses: for its labels, its marks, its targets, and the words that it puts in signed units.

    The label's gradient reaches the ranker through the marginals, so sentence labels alone teach the cut.
    The marks' loss is minus the log probability of the marked cut or, for a teacher's, its expectation.
    """
    output, labels = apply(network, params, batch.words, dropout, key), batch.labels
    label = -jnp.sum(labels.probabilities * jax.nn.log_softmax(output.logits))
    marked_cut = jnp.sum(jnp.moveaxis(labels.marks, 0, -1) * output.scores.ranks, axis=(0, 1, 2))
    spans = jnp.sum(labels.marked * (output.log_partition - marked_cut))
    targets = _target_loss(Pointers.split(output.scores.pointers.swapaxes(0, 1)), params["by_distance"], batch)
    sizes = np.arange(1, network.lengths + 1, dtype=np.float32)[None, :, None, None]
    signed = jnp.sum((1 - labels.marked) * jnp.sum(output.marginals * sizes, axis=(0, 1, 2)))
    return jnp.stack([label, spans, targets, signed])


def weigh(terms: Float[Array, "4"], batch: PaddedBatch, objective: Objective) -> Float[Array, ""]:
    """`loss_terms` as one number. Dividing by the cells weighs a text the same whatever the width of its batch."""
    weights = jnp.array([1, objective.span_weight, objective.target_weight, objective.unit_cost], jnp.float32)
    return jnp.sum(terms * weights) * _TEXT_WORDS / batch.words.roles.size


def loss(
    network: UnitScorer,
    params: Any,
    batch: PaddedBatch,
    objective: Objective = Objective(),  # noqa: B008
    key: PRNGKeyArray | None = None,
) -> Float[Array, ""]:
    """What training minimises on a batch from `pad_texts`. `key` is needed if the objective has dropout."""
    return weigh(loss_terms(network, params, batch, objective.dropout, key), batch, objective)


@functools.partial(jax.jit, static_argnames=("network", "optimiser", "objective"))
def train_step(
    network: UnitScorer,
    optimiser: optax.GradientTransformation,
    params: Any,
    state: optax.OptState,
    batch: PaddedBatch,
    objective: Objective = Objective(),  # noqa: B008
    key: PRNGKeyArray | None = None,
) -> tuple[Any, optax.OptState, Float[Array, ""]]:
    """One update by any optax optimiser, such as Adam or L-BFGS.

    Args:
      network: A model's `network`.
      optimiser: The optimiser.
      params: The model's `params`, or what an earlier step returned.
      state: The optimiser's state.
      batch: As `pad_texts` gives it.
      objective: What is minimised.
      key: For dropout, if the objective has any.

    Returns:
      The new weights, the optimiser's new state, and the loss before the update.
    """
    return descend(lambda each: loss(network, each, batch, objective, key), optimiser, params, state)
