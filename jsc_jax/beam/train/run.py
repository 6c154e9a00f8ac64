"""A whole training run of the paper's JSC, as `fit` drives it."""

import dataclasses
from typing import Any

from ml_collections import ConfigDict

from jsc_jax.beam.classify.voting import calibrate
from jsc_jax.beam.config import default
from jsc_jax.beam.train.experiment import Experiment
from jsc_jax.beam.train.initial_model import settings_of
from jsc_jax.beam.train.rounds import JointState, JointTrainer
from phrasewise_core.data.examples import Examples
from phrasewise_core.io.files import PathLike
from phrasewise_core.pretrain.named_resources import public_name
from phrasewise_core.runs.evaluation import evaluate
from phrasewise_core.runs.fit import Trained, Training, fit
from phrasewise_core.runs.workdir import Run


def train_on(
    config: ConfigDict, classes: tuple[str, ...], splits: dict[str, Examples], workdir: PathLike
) -> dict[str, Any]:
    """Trains by a complete config, or resumes, in `workdir`, and returns what its `results.json` holds."""
    experiment = Experiment.gather(config, classes, splits, workdir)
    run = Run(workdir, config, experiment.hashes, default())

    def prepare() -> Training:
        trainer = experiment.prepare()
        if run.writes:
            experiment.inputs.keep()
        return Training(
            state=trainer.blank(),
            start=trainer.start,
            step=trainer.round,
            evaluate=lambda state: {"dev_score": trainer.dev_score(trainer.pipeline(state))},
            finish=lambda best: _finish(experiment, trainer, best),
            remedy="Lower classifier.cost or network.learning_rate.",
        )

    return fit(run, config.rounds, prepare)


def _finish(experiment: Experiment, trainer: JointTrainer, best: JointState) -> Trained:
    """Calibrates the best round's model on dev, and scores it."""
    pipeline, splits = trainer.pipeline(best), experiment.splits
    calibration, _ = calibrate(trainer.dev_ballot(pipeline), trainer.dev_gold)
    model = dataclasses.replace(trainer.model, pipeline=pipeline, calibration=calibration)
    summary = {
        "cost": float(best.cost),
        "dev_cuts": trainer.dev_cuts(pipeline),
        "train_count": len(splits["train"]),
        "train_skipped": dict(+splits["train"].skipped),
        "corpus_left_out": {public_name(name): count for name, count in experiment.inputs.left_out.items()},
    }
    if experiment.initial:
        summary["init_settings"] = settings_of(model)
    return Trained(model, {name: evaluate(model, each) for name, each in splits.items() if name != "train"}, summary)
