"""A training run of the exact JSC: what `fit` needs to know of it."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from jsc_jax.exact.config import default
from jsc_jax.exact.model import Model
from jsc_jax.exact.train import experiment, rehearsal
from jsc_jax.exact.train.experiment import RunData
from jsc_jax.exact.train.trainer import FlatParams, Trainer
from phrasewise_core.data.examples import Examples
from phrasewise_core.io.files import PathLike
from phrasewise_core.runs.evaluation import Scores, evaluate
from phrasewise_core.runs.fit import Trained, Training, fit
from phrasewise_core.runs.workdir import Run
from phrasewise_core.text import ragged

REMEDY = "Lower exact.learning_rate and encoder.learning_rate."


def _measure(model: Model, examples: Examples) -> Scores:
    """The usual scores, and what share of the cut's units have 1, 2, 3, ... words."""
    figures, outcomes = evaluate(model, examples)
    batches = ragged.text_batches(examples.texts, model.batch_characters)
    counts = np.bincount(np.concatenate([model.analyse(texts).units()[1] for texts in batches]))[1:]
    shares = ragged.pad_rows(counts / max(counts.sum(), 1), model.spec.max_words)
    return figures | {"long_unit_share": float(shares[1:].sum()), "unit_length_shares": shares.tolist()}, outcomes


def _training(config: ConfigDict, data: RunData, format_1: bool) -> Training:
    """`format_1` is for a workdir of the release before, whose checkpoint becomes a model that answers as it did."""
    first = experiment.start_model(config, data)
    first = dataclasses.replace(first, spec=dataclasses.replace(first.spec, format_1=format_1))
    rehearsed = rehearsal.missing_classes(first, data.annotations) if config.init else []
    trainer = Trainer(config, first, data.annotations + rehearsed)
    learns_spans = config.exact.span_weight and any(each.marks for each in data.annotations)

    def on_dev(weights: FlatParams) -> dict[str, float]:
        figures, _ = evaluate(trainer.model(weights), data.splits["dev"])
        judges = ["macro_f1", "phrase_f1"] if learns_spans or "macro_f1" not in figures else ["macro_f1"]
        return {"dev_score": float(np.mean([figures[key] for key in judges if key in figures]))}

    def finish(weights: FlatParams) -> Trained:
        model = trainer.model(weights).as_stored()
        scores = {name: _measure(model, examples) for name, examples in data.splits.items() if name != "train"}
        summary = {"train_count": len(data.annotations), "train_skipped": dict(+data.splits["train"].skipped)}
        return Trained(model, scores, summary)

    return Training(
        state=trainer.start(),
        step=trainer.round,
        weights=lambda state: state.params,
        evaluate=on_dev,
        finish=finish,
        remedy=REMEDY,
    )


def train_on(
    config: ConfigDict, data: RunData, workdir: PathLike, hashes: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Trains, or resumes, in `workdir`, and returns what `results.json` holds.

    Dev picks the round by the mean of `macro_f1` and, where the run learns from marked spans, `phrase_f1`.

    Args:
      config: A complete config.
      data: What the run learns from and is scored on.
      workdir: Its folder.
      hashes: What else identifies the run, such as its teacher.
    """
    run = Run(workdir, config, experiment.run_hashes(config, data) | dict(hashes or {}), default())
    return fit(run, config.rounds, lambda: _training(config, data, run.other_version))
