"""Training runs: epochs, selection on dev, checkpoints and results."""

import contextlib
import dataclasses
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from ml_collections import ConfigDict

from pesn_jax.config import complete, get_config
from pesn_jax.fast.inference import node_probabilities
from pesn_jax.nn.network import Network, Params
from pesn_jax.train.evaluation import measure
from pesn_jax.train.experiment import Experiment, prepare
from pesn_jax.train.step import Settings, State, Trainer, with_frozen
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike
from phrasewise_core.nn import devices
from phrasewise_core.runs.fit import check_finite
from phrasewise_core.runs.metrics import Outcomes
from phrasewise_core.runs.workdir import Run

# Runs that differ only in these keys have the same shapes, and can train at once.
SHAPELESS_KEYS = (
    "seed",
    "optimiser.learning_rate",
    "optimiser.tensor_rate",
    "encoder.learning_rate",
    "root_weight",
    "dropout.",
    "penalty.",
)
_SELECTED = {"roots": ["root_accuracy"], "nodes": ["node_accuracy"], "both": ["root_accuracy", "node_accuracy"]}


class _Checkpoint(NamedTuple):
    """The state after the latest epoch, and the parameters of the epoch that dev likes best."""

    state: State
    best: Params


def stack(members: Sequence[Any]) -> Any:
    """Joins equal trees of arrays along a new leading axis of members."""
    return jax.tree.map(lambda *arrays: np.stack(arrays), *members)


def make_trainer(network: Network, configs: Sequence[ConfigDict]) -> Trainer:
    """The trainer that serves all of `configs`, which differ only in `SHAPELESS_KEYS`, on this platform."""
    config, on_cpu = configs[0], devices.on_cpu()
    return Trainer(
        network=network,
        optimiser=config.optimiser.name,
        clip=config.optimiser.clip,
        averaging=config.optimiser.averaging,
        uses_dropout=any(any(each.dropout.values()) for each in configs),
        batch_size=config.batch_size,
        slots=config.slots or (16 if on_cpu else 64),
        vectorise=config.vectorise == "vmap" or (config.vectorise == "auto" and not on_cpu),
        for_accelerator=not on_cpu,
        mesh=devices.data_mesh(config.data_parallel),
        frozen_layers=config.encoder.frozen_layers,
        bfloat16=config.encoder.bfloat16,
    )


def make_settings(config: ConfigDict) -> Settings:
    """The rates of a run's members, each of which has a seed of its own."""
    rates = Settings(
        seed=None,
        learning_rate=config.optimiser.learning_rate,
        tensor_rate=config.optimiser.tensor_rate,
        dropout=config.dropout.hidden,
        word_dropout=config.dropout.word,
        unknown_rate=config.dropout.unknown,
        root_weight=config.root_weight,
        penalties=config.penalty.to_dict(),
        encoder_rate=config.encoder.learning_rate,
        frozen={},
    )
    seeds = [np.random.SeedSequence([config.seed, member]).generate_state(1)[0] for member in range(config.members)]
    return stack([jax.tree.map(np.float32, rates)._replace(seed=seed) for seed in seeds])


def train_and_evaluate(config: ConfigDict, workdir: PathLike) -> dict[str, Any]:
    """Trains a model, or resumes its run.

    Args:
      config: From `get_config`. Keys that it lacks take their defaults.
      workdir: The folder for checkpoints, logs, `results.json` and the finished `model`.

    Returns:
      What `results.json` holds: the scores on dev and test, and what the run used.
    """
    return train_together([config], [workdir])[0]


def train_together(configs: Sequence[ConfigDict], workdirs: Sequence[PathLike]) -> list[dict[str, Any]]:
    """Trains several runs in one compiled program, each as `train_and_evaluate` would.

    Args:
      configs: The runs' configs, which differ only in `SHAPELESS_KEYS`.
      workdirs: A folder for each.

    Returns:
      Each run's results.
    """
    configs = [complete(config) for config in configs]
    experiment, epochs, members = prepare(configs[0], workdirs[0]), configs[0].epochs, configs[0].members
    trainer = make_trainer(experiment.model.network, configs)
    settings = [make_settings(config) for config in configs]
    with contextlib.ExitStack() as held:
        runs = [
            held.enter_context(Run(workdir, config, experiment.hashes, get_config()))
            for workdir, config in zip(workdirs, configs, strict=True)
        ]
        if runs[0].writes:
            experiment.inputs.keep()
        results = [run.finished(epochs) for run in runs]
        checkpoints = {}
        for number, run in enumerate(runs):
            if results[number] is None:
                firsts, frozen = zip(
                    *map(trainer.split, experiment.first_params(settings[number].seed.tolist())), strict=True
                )
                state = stack([trainer.start(params) for params in firsts])
                settings[number] = settings[number]._replace(frozen=stack(frozen))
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
                    experiment,
                    runs[number],
                    configs[number].select,
                    checkpoints[number]._replace(state=own),
                    settings[number].frozen,
                    line,
                )
        return [
            found
            or _finish(experiment, runs[n], configs[n].select, with_frozen(checkpoints[n].best, settings[n].frozen))
            for n, found in enumerate(results)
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
    experiment: Experiment, run: Run, select: str, checkpoint: _Checkpoint, frozen: Params, line: dict[str, Any]
) -> _Checkpoint:
    """Scores the epoch on dev, keeps its parameters if they are the best so far, and records it."""
    params = checkpoint.state.average or checkpoint.state.params
    dev, _ = _evaluate(experiment, with_frozen(params, frozen), "dev")
    line |= {f"dev_{name}": dev[name] for name in _SELECTED["both"]}
    if _best_epoch([*run.history, line], select) == line["epoch"]:
        checkpoint = checkpoint._replace(best=params)
    run.record(checkpoint, line)
    return checkpoint


def _finish(experiment: Experiment, run: Run, select: str, best: Params) -> dict[str, Any]:
    """Scores the best epoch on dev and test, saves its model and writes the results."""
    model = experiment.model
    measured = {split: _evaluate(experiment, best, split) for split in experiment.splits if split != "train"}
    if model.oracle:
        log.warning("These are oracle scores: the priors hold gold labels from dev and test.")
    if run.writes:
        words = best["words"].reshape(len(best["words"]), model.network.vocabulary_size, -1)
        dataclasses.replace(model, params=best | {"words": words}).save(run.folder / "model")
    results = {split: found for split, (found, _) in measured.items()}
    score = sum(results["dev"][name] for name in _SELECTED[select])
    summary = {
        "oracle": model.oracle,
        "selection_score": score,
        "best_epoch": _best_epoch(run.history, select),
        "train_trees": len(experiment.splits["train"].trees),
    }
    if experiment.inputs.left_out:
        summary["left_out"] = experiment.inputs.left_out
    return run.finish(results | summary, {split: outcomes for split, (_, outcomes) in measured.items()})
