"""Training runs: epochs, selection on dev, checkpoints and results."""

import contextlib
import dataclasses
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from pesn_jax.config import complete
from pesn_jax.fast.inference import node_probabilities
from pesn_jax.nn.network import Params
from pesn_jax.train.evaluation import measure
from pesn_jax.train.experiment import Experiment, prepare
from pesn_jax.train.step import Settings, State, Trainer
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike
from phrasewise_core.runs.metrics import Outcomes
from phrasewise_core.runs.workdir import Run, check_finite

# Runs that differ only in these keys have the same shapes, and can train at once.
SHAPELESS_KEYS = ("seed", "optimiser.learning_rate", "root_weight", "dropout.", "penalty.")
_SELECTED = {"roots": ["root_accuracy"], "nodes": ["node_accuracy"], "both": ["root_accuracy", "node_accuracy"]}


class _Checkpoint(NamedTuple):
    state: State
    best: Params


def stack(members: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *arrays: np.stack(arrays), *members)


def train_and_evaluate(config: ConfigDict, workdir: PathLike) -> dict[str, Any]:
    """Trains, or resumes, in `workdir`, and returns what `results.json` holds."""
    return train_together([config], [workdir])[0]


def train_together(configs: Sequence[ConfigDict], workdirs: Sequence[PathLike]) -> list[dict[str, Any]]:
    """Trains runs that differ only in `SHAPELESS_KEYS` as the members of one program."""
    configs = [complete(config) for config in configs]
    experiment, epochs, members = prepare(configs[0]), configs[0].epochs, configs[0].members
    trainer = Trainer.of(experiment.model.network, configs)
    settings = [stack([Settings.of(config, member) for member in range(members)]) for config in configs]
    with contextlib.ExitStack() as held:
        runs = [
            held.enter_context(Run(workdir, config, experiment.hashes))
            for workdir, config in zip(workdirs, configs, strict=True)
        ]
        results = [run.finished(epochs) for run in runs]
        checkpoints = {}
        for number, run in enumerate(runs):
            if results[number] is None:
                state = stack(
                    [trainer.start(params) for params in experiment.first_params(settings[number].seed.tolist())]
                )
                checkpoints[number] = run.restore(_Checkpoint(state, state.params))
        while (done := min((len(runs[number].history) for number in checkpoints), default=epochs)) < epochs:
            group = [number for number in checkpoints if len(runs[number].history) == done]
            state, joined = jax.tree.map(
                lambda *arrays: np.concatenate(arrays), *[(checkpoints[n].state, settings[n]) for n in group]
            )
            started = time.perf_counter()
            state, costs = trainer.epoch(state, joined, experiment.forests["train"], done + 1)
            seconds = time.perf_counter() - started
            check_finite(
                [costs, state.params], f"epoch {done + 1}", "Lower optimiser.learning_rate, or set optimiser.clip."
            )
            for place, number in enumerate(group):
                own, cost = jax.tree.map(lambda array: array[place * members : (place + 1) * members], (state, costs))  # noqa: B023
                line = {"epoch": done + 1, "seconds": seconds, "loss": float(cost.mean())}
                checkpoints[number] = _end_epoch(
                    experiment, runs[number], configs[number], checkpoints[number]._replace(state=own), line
                )
        return [
            found or _finish(experiment, runs[n], configs[n], checkpoints[n].best) for n, found in enumerate(results)
        ]


def _evaluate(experiment: Experiment, params: Params, split: str) -> tuple[dict[str, Any], dict[str, Outcomes]]:
    model, forest = experiment.model, experiment.forests[split]
    return measure(
        experiment.splits[split],
        forest,
        node_probabilities(model.network, jax.device_put(params), forest),
        model.labels,
    )


def _best_epoch(history: Sequence[dict[str, Any]], select: str) -> int:
    """The last of the epochs with the best dev score."""
    return max(reversed(history), key=lambda line: sum(line[f"dev_{name}"] for name in _SELECTED[select]))["epoch"]


def _end_epoch(
    experiment: Experiment, run: Run, config: ConfigDict, checkpoint: _Checkpoint, line: dict[str, Any]
) -> _Checkpoint:
    params = checkpoint.state.average or checkpoint.state.params
    dev, _ = _evaluate(experiment, params, "dev")
    line |= {f"dev_{name}": dev[name] for name in _SELECTED["both"]}
    if _best_epoch([*run.history, line], config.select) == line["epoch"]:
        checkpoint = checkpoint._replace(best=params)
    run.record(checkpoint, line)
    return checkpoint


def _finish(experiment: Experiment, run: Run, config: ConfigDict, best: Params) -> dict[str, Any]:
    model = experiment.model
    measured = {split: _evaluate(experiment, best, split) for split in experiment.splits if split != "train"}
    if model.oracle:
        log.warning("These are oracle scores: the priors hold gold labels from dev and test.")
    if run.writes:
        words = best["words"].reshape(config.members, model.network.vocabulary_size, -1)
        dataclasses.replace(model, params=best | {"words": words}).save(run.folder / "model")
    results = {split: found for split, (found, _) in measured.items()}
    score = sum(results["dev"][name] for name in _SELECTED[config.select])
    summary = {
        "oracle": model.oracle,
        "selection_score": score,
        "best_epoch": _best_epoch(run.history, config.select),
        "train_trees": len(experiment.splits["train"].trees),
    }
    return run.finish(results | summary, {split: outcomes for split, (_, outcomes) in measured.items()})
