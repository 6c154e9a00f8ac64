"""The training loop of every model: steps, selection on dev, checkpoints, logs, resuming and results."""

import contextlib
import dataclasses
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import jax
import numpy as np

from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.console import track
from phrasewise_core.predict.model import Model
from phrasewise_core.runs.evaluation import Scores
from phrasewise_core.runs.workdir import Run

# Trees of arrays: all that a step needs from the one before it, and the part of that which makes a model.
State = Any
Weights = Any
# Figures by name, for one line of `metrics.jsonl`.
Line = dict[str, Any]

_SAME_SCORE = 0.01  # Rounding may flip a close decision or two on another machine.


class Trained(NamedTuple):
    """The end of a run: its model, the scores on each held-out split, and whatever else `results.json` should hold."""

    model: Model
    scores: Mapping[str, Scores]
    summary: Mapping[str, Any]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Training:
    """What `fit` needs to know of a model. A step is an epoch or a round.

    Attributes:
      state: The state before the first step. A checkpoint is read back in its structure.
      step: From a state and the step's number, counted from 1, to the next state and figures such as the loss.
        It must depend on nothing else, so that a resumed run equals an unbroken one. `fit_together` needs none.
      evaluate: Scores weights on dev, under names such as `dev_score`.
      finish: Makes the model from the best weights, and scores it.
      remedy: A sentence on which keys to change if training diverges.
      weights: Picks the weights from a state. By default they are all of it.
      start: Slow work on the first state, which a resumed run skips.
      select: The figures of `evaluate` whose sum picks the best step. Of equals, the last wins.
    """

    state: State
    step: Callable[[State, int], tuple[State, Line]] | None = None
    evaluate: Callable[[Weights], Line]
    finish: Callable[[Weights], Trained]
    remedy: str
    weights: Callable[[State], Weights] = lambda state: state
    start: Callable[[State], State] = lambda state: state
    select: Sequence[str] = ("dev_score",)

    def score(self, line: Line) -> float:
        """The figure by which steps are compared."""
        return sum(line[name] for name in self.select)

    def best_line(self, history: Sequence[Line]) -> Line:
        """The line of the step that dev likes best."""
        return max(reversed(history), key=self.score)


def fit(run: Run, steps: int, prepare: Callable[[], Training], unit: str = "round") -> dict[str, Any]:
    """Trains in a workdir, or resumes there, and keeps the model of the step that dev likes best.

    Args:
      run: The workdir and the run's identity, not yet entered.
      steps: How many steps the run should have. Raising it continues a finished run.
      prepare: Does the slow work before training. It is not called for a finished run.
      unit: What the log and the results call a step: `round` or `epoch`.

    Returns:
      What `results.json` holds.
    """
    return fit_together([run], steps, lambda _: prepare(), None, unit)[0]


def fit_together(
    runs: Sequence[Run],
    steps: int,
    prepare: Callable[[int], Training],
    step_all: Callable[[dict[int, State], int], Mapping[int, tuple[State, Line]]] | None,
    unit: str = "round",
) -> list[dict[str, Any]]:
    """`fit` for several runs, whose steps one compiled program can take at once.

    Args:
      runs: The runs. Each is known below by its place in this list.
      steps: As for `fit`.
      prepare: Given a run's place, its `Training`.
      step_all: Takes the step of this number for some of the runs, given their states by place, and returns each
        one's new state and figures. If None, each `Training` takes its own steps.
      unit: As for `fit`.
    """
    with contextlib.ExitStack() as stack:
        for run in runs:
            stack.enter_context(run)
        results = [run.finished(steps) for run in runs]
        trainings = {place: prepare(place) for place, result in enumerate(results) if result is None}
        states, best = {}, {}
        for place, training in trainings.items():
            states[place], best[place] = _first_state(runs[place], training)

        first = min((len(runs[place].history) for place in trainings), default=steps) + 1
        for number in track(numbers := range(first, steps + 1), f"{unit.title()}s", len(numbers)):
            # Runs that were stopped at different steps join in as the others catch up.
            due = {place: state for place, state in states.items() if len(runs[place].history) < number}
            started = time.perf_counter()
            stepped = step_all(due, number) if step_all else _step_each(trainings, due, number)
            seconds = time.perf_counter() - started
            for place, (state, figures) in stepped.items():
                run, training = runs[place], trainings[place]
                weights = training.weights(state)
                check_finite([figures, weights], f"{unit} {number}", training.remedy)
                line = {unit: number, "seconds": seconds, **figures, **training.evaluate(weights)}
                if training.best_line([*run.history, line]) is line:
                    best[place] = weights
                states[place] = state
                run.record((state, best[place]), line)
        return [
            result or _finish(runs[place], trainings[place], best[place], unit) for place, result in enumerate(results)
        ]


def check_finite(values: Sequence[Any], moment: str, remedy: str) -> None:
    """Stops a run that has diverged, before its state replaces a good checkpoint.

    Args:
      values: Trees of arrays, such as the loss and the weights.
      moment: The step, for the message, as in "epoch 3".
      remedy: A sentence on which keys to change.
    """
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(values)):
        raise UserError(
            f"The loss or the weights stopped being finite in {moment}. The last good checkpoint is kept. {remedy}"
        )


def _first_state(run: Run, training: Training) -> tuple[State, Weights]:
    """The state that the run goes on from, and the best weights so far."""
    if run.other_version:
        _hand_over(run, training)
    state, best = run.restore((training.state, training.weights(training.state)))
    return (state if run.history else training.start(state)), best


def _step_each(
    trainings: Mapping[int, Training], states: Mapping[int, State], number: int
) -> dict[int, tuple[State, Line]]:
    return {place: step(states[place], number) for place, each in trainings.items() if (step := each.step)}


def _finish(run: Run, training: Training, best: Weights, unit: str) -> dict[str, Any]:
    model, scores, summary = training.finish(best)
    if run.writes:
        model.save(run.folder / "model")
    line = training.best_line(run.history)
    results: dict[str, Any] = {split: figures for split, (figures, _) in scores.items()}
    results |= {"oracle": False, "selection_score": training.score(line), f"best_{unit}": line[unit], **summary}
    return run.finish(results, {split: outcomes for split, (_, outcomes) in scores.items()})


def _hand_over(run: Run, training: Training) -> NoReturn:
    """Ends a run that another version began, whose steps this one would not repeat, with a model to go on from.

    The checkpoint's best weights become the workdir's model if they score on dev as they did then. That shows that
    this command has given them the vocabulary and the features that they were learned for.
    """
    best, history = run.best_weights(training.weights(training.state))
    if best is not None and all(name in history[0] for name in training.select):
        then, now = training.score(training.best_line(history)), training.score(training.evaluate(best))
        if math.isclose(then, now, abs_tol=_SAME_SCORE) and run.writes:
            training.finish(best).model.save(run.folder / "model")
    begun = f"{run.folder} was begun by another version of phrasewise, and this one cannot resume it."
    if (run.folder / "model" / storage.MANIFEST).exists():
        raise UserError(f"{begun} It now holds its best model: go on with --init={run.folder} and a new --workdir.")
    raise UserError(
        f"{begun} Start again in a new --workdir, or finish it with that version and go on with --init={run.folder}."
    )
