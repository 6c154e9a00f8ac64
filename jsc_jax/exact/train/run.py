"""A training run of the exact JSC: rounds, selection on dev, checkpoints and results."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from jsc_jax.exact.config import default
from jsc_jax.exact.model import Model
from jsc_jax.exact.train import experiment
from jsc_jax.exact.train.experiment import Data
from phrasewise_core.data import datasets
from phrasewise_core.data.examples import Examples
from phrasewise_core.io.console import track
from phrasewise_core.io.files import PathLike
from phrasewise_core.runs.evaluation import Scores, evaluate
from phrasewise_core.runs.fit import check_finite
from phrasewise_core.runs.workdir import Run


def _measure(model: Model, examples: Examples) -> Scores:
    """The usual scores, and what share of the cut's units have 1, 2, 3, ... words."""
    found, outcomes = evaluate(model, examples)
    counts = np.zeros(model.design.max_words)
    for first in range(0, len(examples), 10_000):
        sizes = model.analyse(examples.texts[first : first + 10_000]).reading.sizes
        counts += np.bincount(sizes, minlength=len(counts) + 1)[1:]
    shares = counts / max(counts.sum(), 1)
    return found | {"long_unit_share": float(shares[1:].sum()), "unit_length_shares": shares.tolist()}, outcomes


def train_on(
    config: ConfigDict, data: Data, workdir: PathLike, hashes: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Trains, or resumes, in `workdir`, and returns what `results.json` holds.

    Dev picks the round by the mean of `macro_f1` and, where the run learns from marked spans, `phrase_f1`.

    Args:
      config: A complete config.
      data: What the run learns from and is scored on.
      workdir: Its folder.
      hashes: What else identifies the run, such as its teacher.
    """
    splits = data.splits
    identity = {f"data.{name}": splits[name].hash if name in splits else "" for name in datasets.SPLITS}
    learns_spans = config.exact.span_weight and any(lesson.marks for lesson in data.lessons)
    with Run(workdir, config, identity | experiment.source_hashes(config) | dict(hashes or {}), default()) as run:
        if results := run.finished(config.rounds):
            return results
        trainer = experiment.make_trainer(config, experiment.start_model(config, data), data.lessons)
        state = trainer.start()
        state, best = run.restore((state, state.params))
        for number in track(rounds := range(len(run.history) + 1, config.rounds + 1), "Rounds", len(rounds)):
            started = time.perf_counter()
            state, line = trainer.round(state, number)
            line = {"round": number, "seconds": time.perf_counter() - started, **line}
            check_finite([line], f"round {number}", "Lower exact.learning_rate and encoder.learning_rate.")
            found, _ = evaluate(trainer.model(state.params), splits["dev"])
            judges = ["macro_f1", "phrase_f1"] if learns_spans or "macro_f1" not in found else ["macro_f1"]
            line["dev_score"] = float(np.mean([found[key] for key in judges if key in found]))
            if all(line["dev_score"] >= earlier["dev_score"] for earlier in run.history):
                best = state.params
            run.record((state, best), line)

        model = trainer.model(best).as_stored()
        if run.writes:
            model.save(run.folder / "model")
        measured = {name: _measure(model, examples) for name, examples in splits.items() if name != "train"}
        picked = max(reversed(run.history), key=lambda line: line["dev_score"])
        results = {name: found for name, (found, _) in measured.items()} | {
            "oracle": False,
            "selection_score": picked["dev_score"],
            "best_round": picked["round"],
            "train_count": len(data.lessons),
            "train_skipped": dict(+splits["train"].skipped),
        }
        return run.finish(results, {name: outcomes for name, (_, outcomes) in measured.items()})
