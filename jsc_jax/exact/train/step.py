"""The exact JSC's loss and its compiled training step."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import traverse_util
from jaxtyping import Array, Float, Int, UInt32

from jsc_jax.exact import network as nets
from jsc_jax.exact.network import Network, Scores
from jsc_jax.exact.train.lessons import PaddedLessons
from jsc_jax.exact.windows import PaddedWords
from phrasewise_core.text import ragged

# Weights under their paths, such as "encoder/table".
Flat = dict[str, Any]

_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99, eps=1e-7))
TABLE = "encoder/table"
_PRETRAINED = (TABLE, "encoder/transformer")


@dataclasses.dataclass(frozen=True)
class Objective:
    """The weight of each loss beside the label's, the cost of each word in a signed unit, and the dropout rate."""

    span_weight: float
    target_weight: float
    unit_cost: float
    dropout: float


class State(NamedTuple):
    """The weights that are being trained, and Adam's moments."""

    params: Flat
    optimiser: optax.OptState

    @classmethod
    def start(cls, params: Flat) -> "State":
        return cls(params, _ADAM.init(params))


def flatten(params: Any) -> Flat:
    return traverse_util.flatten_dict(params, sep="/")


def nest(params: Flat) -> Any:
    return traverse_util.unflatten_dict(params, sep="/")


def window_losses(
    network: Network, bias: Float[Array, "classes"], scores: Scores, words: PaddedWords, lesson: PaddedLessons
) -> Float[Array, "4"]:
    """One window's losses: for its label, its marks, its targets, and the words that it puts in signed units.

    The label's gradient reaches the ranker through the marginals, so sentence labels alone teach the cut.
    The marks' loss is minus the log probability of the marked cut or, for a teacher's, its expectation.
    """
    total, marginals = nets.signed_marginals(scores.ranks, words)
    logits = bias + nets.word_evidence(marginals, scores.strengths, network.support).sum(axis=0)
    label = -jnp.sum(lesson.probabilities * jax.nn.log_softmax(logits))
    spans = lesson.marked * (total - jnp.sum(lesson.marks * scores.ranks))
    signed = (1 - lesson.marked) * jnp.sum(marginals * jnp.arange(1.0, network.lengths + 1, dtype="f4")[None, :, None])

    extras, offsets, sizes = lesson.targets.astype(jnp.int32).T
    places = jnp.arange(len(sizes))
    start = jnp.where(sizes > 0, places + offsets, len(sizes))
    starts = jax.nn.log_softmax(nets.target_logits(scores.pointers, extras, (places < words.length)[None]))
    lengths = jax.nn.log_softmax(scores.pointers.lengths)[jnp.minimum(start, len(sizes) - 1), sizes - 1]
    targets = -jnp.sum(jnp.where(sizes >= 0, starts[places, start], 0) + jnp.where(sizes > 0, lengths, 0))
    return jnp.stack([label, spans, targets, signed])


@functools.partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def train_step(
    network: Network,
    objective: Objective,
    state: State,
    frozen: Flat,
    batch: tuple[PaddedWords, PaddedLessons],
    rows: Int[Array, "rows"] | None,
    rates: Float[Array, "2"],
    key: UInt32[Array, "2"],
) -> tuple[State, Float[Array, "4"]]:
    """One update by Adam.

    Args:
      network: The network.
      objective: What is minimised.
      state: What is trained. Its arrays are used up.
      frozen: The network's other weights.
      batch: Padded windows with their lessons.
      rows: The rows of the word table that the batch uses, as `compact` gives them. Only these and their
        moments are updated, so a step's cost does not grow with the vocabulary. None without a table.
      rates: The learning rate of new weights, and that of the word table or the transformer.
      key: For dropout.

    Returns:
      The new state, and the sums of `window_losses` before the update.
    """
    if rows is None:
        return _update(network, objective, state, frozen, batch, rates, key)

    def is_table(path: Any) -> bool:
        return getattr(path[-1], "key", None) == TABLE

    def take(path: Any, whole: Array) -> Array:
        return whole.at[rows].get(mode="clip") if is_table(path) else whole

    def put(path: Any, whole: Array, part: Array) -> Array:
        return whole.at[rows].set(part, mode="drop") if is_table(path) else part

    smaller = network.clone(encoder=network.encoder.clone(rows=len(rows)))
    part, losses = _update(smaller, objective, jax.tree.map_with_path(take, state), frozen, batch, rates, key)
    return jax.tree.map_with_path(put, state, part), losses


def compact(words: PaddedWords, table_rows: int) -> tuple[PaddedWords, Int[np.ndarray, "rows"]]:
    """Renumbers a batch's pieces from 0. Also gives the table's row for each new number, padded past its end."""
    present, pieces = words.pieces >= 0, words.pieces.copy()
    rows, pieces[present] = np.unique(pieces[present], return_inverse=True)
    room = ragged.bucket(len(rows), words.roles.size)
    return words._replace(pieces=pieces), ragged.pad_rows(rows, room, table_rows)


def _update(
    network: Network, objective: Objective, state: State, frozen: Flat, batch: Any, rates: Array, key: Array
) -> tuple[State, Float[Array, "4"]]:
    words, lessons = batch
    weights = jnp.array([1, objective.span_weight, objective.target_weight, objective.unit_cost], jnp.float32)

    def cost(trained: Flat) -> tuple[Array, Array]:
        params = nest(trained | frozen)
        scores: Any = network.apply({"params": params}, words, objective.dropout, rngs={"dropout": key})
        losses = jax.vmap(functools.partial(window_losses, network, params["bias"]))(scores, words, lessons).sum(axis=0)
        # Dividing by the cells, not the windows, weighs a text the same whatever the width of its batch.
        return losses @ weights * 20 / words.roles.size, losses

    gradients, losses = jax.grad(cost, has_aux=True)(state.params)
    updates, optimiser = _ADAM.update(gradients, state.optimiser)
    params = {
        path: weight - rates[int(path.startswith(_PRETRAINED))] * updates[path] for path, weight in state.params.items()
    }
    return State(params, optimiser), losses
