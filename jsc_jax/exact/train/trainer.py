"""Passes over a course of lessons, in rounds that can each be resumed."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jax.sharding import Mesh
from jaxtyping import Int

from jsc_jax.exact.model import Model
from jsc_jax.exact.train import step
from jsc_jax.exact.train.lessons import Course, Lesson
from jsc_jax.exact.train.step import Flat, Objective, State
from jsc_jax.exact.windows import FEW_WIDTHS, MANY_WIDTHS
from phrasewise_core.encoders.transformer import frozen_names
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import track
from phrasewise_core.nn import devices

_WARM_UP = 0.06
_MANY_WORDS = 100_000  # Past this many in a round, less padding repays more programs to compile.
_LOSSES = ("label_loss", "span_loss", "target_loss")


@dataclasses.dataclass(frozen=True)
class Schedule:
    """`passes` over the lessons make a round. The `rates` of `train_step` rise, then fall to 0 over all `rounds`."""

    rounds: int
    passes: float
    batch_words: int
    rates: tuple[float, float]
    seed: int


class Trainer:
    """Fits a model to some lessons. What a round does depends only on its number and the state before it."""

    def __init__(
        self, model: Model, lessons: Sequence[Lesson], objective: Objective, schedule: Schedule, mesh: Mesh
    ) -> None:
        self._model, self._objective, self._schedule, self._mesh = model, objective, schedule, mesh
        self._windows, self._allowed = model.cut([lesson.text for lesson in lessons])
        if not len(self._windows.lengths):
            raise UserError("The training texts hold no word. Check the text column.")
        self._course = Course.of(lessons, self._windows, len(model.labels), model.design.max_words)
        flat = step.flatten(model.params)
        frozen: tuple[str, ...] = ()
        if model.design.transformer:
            names = frozen_names(model.params["encoder"]["transformer"], model.design.encoder_options["frozen_layers"])
            frozen = tuple(f"encoder/transformer/{name}/" for name in names)
        self._frozen: Flat = {path: each for path, each in flat.items() if f"{path}/".startswith(frozen)}
        self._first: Flat = {path: each for path, each in flat.items() if path not in self._frozen}

    def start(self) -> State:
        return devices.to_host(State.start(self._first))

    def model(self, trained: Flat) -> Model:
        return dataclasses.replace(self._model, params=step.nest(trained | self._frozen))

    @functools.cached_property
    def _widths(self) -> Sequence[int]:
        words = self._windows.room.sum() * self._schedule.passes
        return MANY_WIDTHS if words > _MANY_WORDS or self._model.design.transformer else FEW_WIDTHS

    def _pass(self, number: int) -> list[tuple[Int[np.ndarray, "windows"], int, int]]:
        """The shuffled batches of one pass."""
        random = np.random.default_rng([self._schedule.seed, number])
        order = random.permutation(len(self._windows.lengths))
        # Lengths are rounded to their width, so that a batch is a fresh draw from all that fit it.
        rounded = np.array(self._widths)[np.searchsorted(self._widths, self._windows.room)]
        windows = dataclasses.replace(self._windows, room=rounded)
        batches = windows.split(order, self._schedule.batch_words, self._widths, self._mesh.size)
        return [batches[place] for place in random.permutation(len(batches))]

    def _batches(self, first: int, count: int, each_pass: int) -> Iterator[Any]:
        batches = itertools.chain.from_iterable(map(self._pass, itertools.count(first // each_pass)))
        for batch in itertools.islice(batches, first % each_pass, first % each_pass + count):
            group = self._windows.group(*batch)
            words, rows = self._windows.pad(group, self._allowed), None
            if step.TABLE in self._first:
                words, rows = step.compact(words, len(self._first[step.TABLE]))
            yield devices.place((words, self._course.pad(group)), self._mesh, 0), rows

    def round(self, state: State, number: int) -> tuple[State, dict[str, float]]:
        """Runs round `number`, counted from 1. Returns the new state, and the mean losses of a window."""
        schedule, each_pass = self._schedule, len(self._pass(0))
        steps = max(1, round(schedule.passes * each_pass))
        first, total = (number - 1) * steps, schedule.rounds * steps
        state, frozen = devices.place((devices.to_host(state), self._frozen), self._mesh)
        sums, pending = np.zeros(4), np.zeros(4)
        for done, batch in enumerate(track(self._batches(first, steps, each_pass), "Steps", steps), first):
            scale = min((done + 1) / (_WARM_UP * total), (total - done) / ((1 - _WARM_UP) * total), 1)
            rates = np.array(schedule.rates, np.float32) * np.float32(scale)
            key = np.array([schedule.seed, done], np.uint32)
            state, losses = step.train_step(self._model.network, self._objective, state, frozen, *batch, rates, key)
            # Waiting for the step before this one keeps the host one batch ahead of the device, and no more.
            sums, pending = sums + np.asarray(pending), losses
        means = (sums + np.asarray(pending)) * each_pass / steps / len(self._windows.lengths)
        return devices.to_host(state), dict(zip(_LOSSES, means.tolist(), strict=False))
