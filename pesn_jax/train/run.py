"""Training runs: what PESN gives the shared training loop."""

import dataclasses
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from pesn_jax.config import complete, get_config
from pesn_jax.fast.inference import node_probabilities
from pesn_jax.nn.network import Params
from pesn_jax.train.evaluation import measure
from pesn_jax.train.experiment import Experiment, prepare
from pesn_jax.train.step import Hyperparameters, Trainer, TrainState, with_frozen
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike
from phrasewise_core.nn import devices
from phrasewise_core.runs.evaluation import Scores
from phrasewise_core.runs.fit import Line, Trained, Training, fit_together
from phrasewise_core.runs.workdir import Run

# Runs that differ only in keys that start so have the same shapes, and can train at once.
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
    experiment = prepare(configs[0], workdirs[0])
    trainer, members = Trainer.of(experiment.model.network, configs), configs[0].members
    runs = [Run(folder, each, experiment.hashes, get_config()) for folder, each in zip(workdirs, configs, strict=True)]
    hyperparameters: dict[int, Hyperparameters] = {}

    def training(place: int) -> Training:
        if place == 0 and runs[0].writes:
            experiment.inputs.keep()
        state, hyperparameters[place] = trainer.start(configs[place], experiment.model.params)
        frozen = hyperparameters[place].frozen
        return Training(
            state=state,
            weights=lambda state: state.average or state.params,
            evaluate=lambda params: _dev_line(experiment, with_frozen(params, frozen)),
            finish=lambda params: _trained(experiment, with_frozen(params, frozen)),
            select=[f"dev_{name}" for name in _SELECTED[configs[place].select]],
            remedy="Lower optimiser.learning_rate, or set optimiser.clip.",
        )

    def epoch(states: dict[int, TrainState], number: int) -> dict[int, tuple[TrainState, Line]]:
        pairs = [(state, hyperparameters[place]) for place, state in states.items()]
        state, joined = jax.tree.map(lambda *arrays: np.concatenate(arrays), *pairs)
        state, costs = devices.to_host(trainer.epoch(state, joined, experiment.forests["train"], number))
        shares = {place: slice(order * members, (order + 1) * members) for order, place in enumerate(states)}
        return {
            place: (jax.tree.map(itemgetter(share), state), {"loss": float(costs[share].mean())})
            for place, share in shares.items()
        }

    return fit_together(runs, configs[0].epochs, training, epoch, "epoch")


def _scores(experiment: Experiment, params: Params, split: str) -> Scores:
    model, forest = experiment.model, experiment.forests[split]
    probabilities = node_probabilities(model.network, jax.device_put(params), forest)
    return measure(experiment.splits[split], forest, probabilities, model.labels)


def _dev_line(experiment: Experiment, params: Params) -> Line:
    figures, _ = _scores(experiment, params, "dev")
    return {f"dev_{name}": figures[name] for name in _SELECTED["both"]}


def _trained(experiment: Experiment, params: Params) -> Trained:
    """The model with these parameters, and its scores on dev and test."""
    model = experiment.model
    if model.oracle:
        log.warning("These are oracle scores: the priors hold gold labels from dev and test.")
    summary: dict[str, Any] = {"oracle": model.oracle, "train_trees": len(experiment.splits["train"].trees)}
    if experiment.inputs.left_out:
        summary["left_out"] = experiment.inputs.left_out
    words = params["words"].reshape(len(params["words"]), model.network.vocabulary_size, -1)
    return Trained(
        dataclasses.replace(model, params=params | {"words": words}),
        {split: _scores(experiment, params, split) for split in experiment.splits if split != "train"},
        summary,
    )
