"""A whole training run: the rounds, the choice of the best on dev, the checkpoints and the results."""

import dataclasses
import time
from typing import Any

from ml_collections import ConfigDict

from jsc_jax.beam.classify.voting import calibrate
from jsc_jax.beam.config import default
from jsc_jax.beam.train.experiment import Ingredients
from jsc_jax.beam.train.initial_model import settings_of
from jsc_jax.beam.train.rounds import Joint
from phrasewise_core.data.examples import Examples
from phrasewise_core.io.console import track
from phrasewise_core.io.files import PathLike
from phrasewise_core.nn import devices
from phrasewise_core.pretrain.named_resources import public_name
from phrasewise_core.runs.evaluation import evaluate
from phrasewise_core.runs.fit import check_finite
from phrasewise_core.runs.workdir import Run


def train_on(
    config: ConfigDict, classes: tuple[str, ...], splits: dict[str, Examples], workdir: PathLike
) -> dict[str, Any]:
    """Trains by a complete config, or resumes, in `workdir`, and returns what its `results.json` holds."""
    ingredients = Ingredients.gather(config, classes, splits, workdir)
    with Run(workdir, config, ingredients.hashes, default()) as run:
        if results := run.finished(config.rounds):
            return results
        if run.writes:
            ingredients.inputs.keep()
        joint = Joint(ingredients.prepare(), devices.data_mesh(config.data_parallel))
        if run.writes:
            ingredients.inputs.keep()  # By now there may be a pretrained network too.
        state, best = run.restore((joint.blank(),) * 2)
        if not run.history:
            state = joint.start(state)
        for number in track(rounds := range(len(run.history) + 1, config.rounds + 1), "Rounds", len(rounds)):
            started = time.perf_counter()
            state, line = joint.round(state, number)
            seconds = time.perf_counter() - started
            check_finite([state, line], f"round {number}", "Lower classifier.cost or network.learning_rate.")
            score = joint.dev_score(joint.pipeline(state))
            if all(score >= earlier["dev_score"] for earlier in run.history):
                best = state
            run.record((state, best), {"round": number, "seconds": seconds, **line, "dev_score": score})

        pipeline = joint.pipeline(best)
        calibration, _ = calibrate(joint.dev_ballot(pipeline), joint.dev_gold)
        model = dataclasses.replace(joint.experiment.model, pipeline=pipeline, calibration=calibration)
        if run.writes:
            model.save(run.folder / "model")
        measured = {name: evaluate(model, examples) for name, examples in splits.items() if name != "train"}
        picked, train = max(reversed(run.history), key=lambda line: line["dev_score"]), ingredients.splits["train"]
        summary = {
            "oracle": False,
            "selection_score": picked["dev_score"],
            "best_round": picked["round"],
            "cost": float(best.cost),
            "train_count": len(train),
            "train_skipped": dict(+train.skipped),
            "corpus_left_out": {public_name(name): count for name, count in ingredients.inputs.left_out.items()},
        }
        if config.init:
            summary["init_settings"] = settings_of(model)
        results = {name: found for name, (found, _) in measured.items()}
        return run.finish(results | summary, {name: outcomes for name, (_, outcomes) in measured.items()})
