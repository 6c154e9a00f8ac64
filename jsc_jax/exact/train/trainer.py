"""Adam's passes over a run's annotations, in rounds that can each be resumed."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from flax import traverse_util
from jaxtyping import Array, Float, Int, UInt32
from ml_collections import ConfigDict

from jsc_jax.exact.model import Model
from jsc_jax.exact.network import UnitScorer
from jsc_jax.exact.train.annotations import Annotation
from jsc_jax.exact.train.step import Objective, loss_terms, weigh
from jsc_jax.exact.train.supervision import PaddedBatch, Supervision
from jsc_jax.exact.windows import FEW_WIDTHS, MANY_WIDTHS, TRANSFORMER_WIDTHS
from phrasewise_core.encoders.transformer import frozen_names
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import track
from phrasewise_core.io.overlap import overlapped
from phrasewise_core.nn import active_rows, devices

# Weights under their paths, such as "encoder/table".
FlatParams = dict[str, Any]

_ADAM = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam(b2=0.99, eps=1e-7))
_TABLE = "encoder/table"
_PRETRAINED = (_TABLE, "encoder/transformer")
_WARM_UP = 0.06
_MANY_WORDS = 100_000  # Past this many in a round, less padding repays more programs to compile.
_LOSSES = ("label_loss", "span_loss", "target_loss")


class TrainState(NamedTuple):
    """The weights that are being trained, and Adam's moments."""

    params: FlatParams
    optimiser: optax.OptState


def _nested(params: FlatParams) -> Any:
    return traverse_util.unflatten_dict(params, sep="/")


@functools.partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def adam_step(
    network: UnitScorer,
    objective: Objective,
    state: TrainState,
    frozen: FlatParams,
    batch: PaddedBatch,
    rows: Int[Array, "rows"] | None,
    rates: Float[Array, "2"],
    key: UInt32[Array, "2"],
) -> tuple[TrainState, Float[Array, "4"]]:
    """`train_step` as a run takes it: with frozen layers, two learning rates, and only the word rows that are used.

    Args:
      network: The network.
      objective: What is minimised.
      state: What is trained. Its arrays are used up.
      frozen: The network's other weights.
      batch: The batch, whose pieces are places in `rows`.
      rows: The rows of the word table that the batch uses, or None without a table.
      rates: The learning rate of new weights, and that of the word table or the transformer.
      key: For dropout.

    Returns:
      The new state, and `loss_terms` before the update.
    """
    whole = state
    if rows is not None:
        network = network.clone(encoder=network.encoder.clone(rows=len(rows)))
        state = active_rows.narrow(whole, _TABLE, rows, network.encoder.word_size)

    def cost(trained: FlatParams) -> tuple[Array, Array]:
        terms = loss_terms(network, _nested(trained | frozen), batch, objective.dropout, key)
        return weigh(terms, batch, objective), terms

    gradients, terms = jax.grad(cost, has_aux=True)(state.params)
    updates, optimiser = _ADAM.update(gradients, state.optimiser)
    params = {
        path: weight - rates[int(path.startswith(_PRETRAINED))] * updates[path] for path, weight in state.params.items()
    }
    state = TrainState(params, optimiser)
    return state if rows is None else active_rows.widen(state, whole, _TABLE, rows, network.encoder.word_size), terms


class Trainer:
    """Fits a model to some annotations. What a round does depends only on its number and the state before it.

    A round is `exact.passes` passes. The learning rates rise, and then fall to 0 over all the config's `rounds`.
    """

    def __init__(self, config: ConfigDict, model: Model, annotations: Sequence[Annotation]) -> None:
        exact = config.exact
        self._config, self._model, self._mesh = config, model, devices.data_mesh(config.data_parallel)
        self._objective = Objective(exact.span_weight, exact.target_weight, exact.unit_cost, exact.dropout)
        windows, self._allowed = model.cut([each.text for each in annotations])
        if not len(windows.lengths):
            raise UserError("The training texts hold no word. Check the text column.")
        self._supervision = Supervision.of(annotations, windows, len(model.labels), model.spec.max_words)

        many = windows.room.sum() * exact.passes > _MANY_WORDS
        self._widths = TRANSFORMER_WIDTHS if model.spec.transformer else MANY_WIDTHS if many else FEW_WIDTHS
        # A text's windows all take its widest one's width, so that they land in one batch and share their label.
        widest = np.zeros(len(annotations), int)
        np.maximum.at(widest, windows.owners, windows.room)
        rounded = np.array(self._widths)[np.searchsorted(self._widths, widest)]
        self._windows = dataclasses.replace(windows, room=rounded[windows.owners])

        flat, frozen = traverse_util.flatten_dict(model.params, sep="/"), []
        if model.spec.transformer:
            names = frozen_names(model.params["encoder"]["transformer"], model.spec.encoder_options["frozen_layers"])
            frozen = [f"encoder/transformer/{name}/" for name in names]
        self._frozen: FlatParams = {path: each for path, each in flat.items() if f"{path}/".startswith(tuple(frozen))}
        self._first: FlatParams = {path: each for path, each in flat.items() if path not in self._frozen}

    def start(self) -> TrainState:
        """The state before the first round."""
        return devices.to_host(TrainState(self._first, _ADAM.init(self._first)))

    def model(self, trained: FlatParams) -> Model:
        """The model with these weights in place of its first ones."""
        return dataclasses.replace(self._model, params=_nested(trained | self._frozen))

    def _pass(self, number: int) -> list[tuple[Int[np.ndarray, "windows"], int, int]]:
        """The shuffled batches of one pass."""
        random, windows = np.random.default_rng([self._config.seed, number]), self._windows
        order = np.argsort(random.permutation(len(windows.words.counts))[windows.owners], kind="stable")
        batches = windows.split(order, self._config.exact.batch_words, self._widths, self._mesh.size)
        return [batches[place] for place in random.permutation(len(batches))]

    def _padded(self, batch: tuple[Int[np.ndarray, "windows"], int, int]) -> tuple[PaddedBatch, np.ndarray | None]:
        group = self._windows.group(*batch)
        words, rows = self._windows.pad(group, self._allowed), None
        if _TABLE in self._first:
            (rows,), (pieces,) = active_rows.renumber(words.pieces[None], len(self._first[_TABLE]), words.roles.size)
            words = words._replace(pieces=pieces)
        return PaddedBatch(words, self._supervision.pad(group)), rows

    def batches(self, first: int, count: int, each_pass: int) -> Iterator[tuple[PaddedBatch, np.ndarray | None]]:
        """The batches of `count` steps from step `first` on, each with its rows of the word table."""
        batches = itertools.chain.from_iterable(map(self._pass, itertools.count(first // each_pass)))
        return overlapped(self._padded, itertools.islice(batches, first % each_pass, first % each_pass + count))

    def round(self, state: TrainState, number: int) -> tuple[TrainState, dict[str, float]]:
        """Runs round `number`, counted from 1. Returns the new state, and the mean losses of a window."""
        config, each_pass = self._config, len(self._pass(0))
        steps = max(1, round(config.exact.passes * each_pass))
        first, total = (number - 1) * steps, config.rounds * steps
        peaks = np.array([config.exact.learning_rate, config.encoder.learning_rate], np.float32)
        state, frozen = devices.place((devices.to_host(state), self._frozen), self._mesh)
        sums, pending = np.zeros(4), np.zeros(4)
        for done, (batch, rows) in enumerate(track(self.batches(first, steps, each_pass), "Steps", steps), first):
            scale = min((done + 1) / (_WARM_UP * total), (total - done) / ((1 - _WARM_UP) * total), 1)
            arguments = devices.place(batch, self._mesh, 0), rows, peaks * np.float32(scale)
            key = np.array([config.seed, done], np.uint32)
            state, terms = adam_step(self._model.network, self._objective, state, frozen, *arguments, key)
            # Waiting for the step before this one keeps the host one batch ahead of the device, and no more.
            sums, pending = sums + np.asarray(pending), terms
        means = (sums + np.asarray(pending)) * each_pass / steps / len(self._windows.lengths)
        return devices.to_host(state), dict(zip(_LOSSES, means.tolist(), strict=False))
