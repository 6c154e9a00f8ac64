"""Tuning a model on a user's own rows, and measuring whether that helped."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Int
from ml_collections import ConfigDict

from jsc_jax.exact.config import default
from jsc_jax.exact.model import Model
from jsc_jax.exact.train import experiment, rehearsal, run
from jsc_jax.exact.train.annotations import Annotation
from jsc_jax.exact.train.trainer import Trainer
from phrasewise_core.data.examples import squeezed
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.console import track
from phrasewise_core.io.files import PathLike
from phrasewise_core.runs import metrics
from phrasewise_core.runs.fit import check_finite
from phrasewise_core.runs.significance import paired_interval
from phrasewise_core.runs.workdir import Run

_FOLDS = 5
_ENOUGH_FOR_DEV = 2000  # From this many rows on, a dev split is large enough to judge by.


def _answers(model: Model, texts: Sequence[str], used: Bool[np.ndarray, "classes"]) -> Int[np.ndarray, "texts"]:
    """The likeliest of the classes that the user's rows have."""
    return np.where(used, np.concatenate(list(model.classify(texts))), -1).argmax(axis=1)


def compare(
    gold: Int[np.ndarray, "rows"], before: Int[np.ndarray, "rows"], after: Int[np.ndarray, "rows"]
) -> dict[str, Any]:
    """Both sets of answers' scores, and each difference with its 95% interval by a paired bootstrap over rows."""
    classes, numbers = np.unique([gold, before, after], return_inverse=True)
    gold, *answers = numbers.reshape(3, -1)
    old, new = (metrics.Outcomes(np.arange(len(gold)), gold, each) for each in answers)
    figures: dict[str, Any] = {"count": len(gold), "before": {}, "after": {}, "difference": {}}
    for name, metric in (("macro_f1", metrics.macro_f1), ("accuracy", metrics.accuracy)):
        first, second = (float(metric(metrics.confusion(gold, each, len(classes)))) for each in answers)
        low, high = paired_interval(new, old, metric, len(classes))
        figures["before"][name], figures["after"][name] = first, second
        figures["difference"][name] = {"estimate": second - first, "low": low, "high": high}
    return figures


def _tuned(config: ConfigDict, model: Model, annotations: Sequence[Annotation]) -> Model:
    """The model after all rounds. A fold takes seconds, so none is checkpointed."""
    trainer = Trainer(config, model, annotations)
    state = trainer.start()
    for number in range(1, config.rounds + 1):
        state, losses = trainer.round(state, number)
        check_finite([losses], f"round {number}", run.REMEDY)
    return trainer.model(state.params)


def _folds(texts: Sequence[str], gold: Int[np.ndarray, "rows"], seed: int) -> Int[np.ndarray, "rows"]:
    """Deals each class round the folds. Copies of a text share a fold, or it would be judged by its own label."""
    order = np.lexsort([np.random.default_rng(seed).random(len(gold)), gold])
    dealt: dict[str, int] = {}
    keys = list(map(squeezed, texts))
    for row in order:
        dealt.setdefault(keys[row], len(dealt) % _FOLDS)
    return np.array([dealt[key] for key in keys])


def _cross_validate(
    config: ConfigDict, model: Model, rows: Sequence[Annotation], rehearsed: list[Annotation], used: np.ndarray
) -> dict[str, Any]:
    gold = np.array([np.argmax(each.probabilities) if each.probabilities else -1 for each in rows])
    texts = [each.text for each in rows]
    folds, before = _folds(texts, gold, config.seed), _answers(model, texts, used)
    after = before.copy()
    for fold in track(np.unique(folds) if folds.any() else [], "Folds", _FOLDS):
        tuned = _tuned(config, model, [*itertools.compress(rows, folds != fold)] + rehearsed)
        after[folds == fold] = _answers(tuned, [*itertools.compress(texts, folds == fold)], used)
    return compare(gold[gold >= 0], before[gold >= 0], after[gold >= 0])


def tune(config: ConfigDict, workdir: PathLike) -> dict[str, Any]:
    """Tunes the model that `config.init` names, saves it in `workdir`, and says how much better it has become.

    With few rows and no dev split, every row is judged by a model that was tuned on the other folds, and the saved
    model learns from all rows. Otherwise this is an ordinary run, judged on test if there is one and else on dev.

    Returns:
      `before`, `after` and their `difference`, with the `method` and the `count` of rows behind them.
    """
    held_out = config.data.dev or config.data.test
    data = experiment.load_data(config, least_for_dev=0 if held_out else _ENOUGH_FOR_DEV)
    judged = data.splits.get("test") or data.splits.get("dev") or data.splits["train"]
    if not (judged := judged.keep(map(bool, judged.labels))):
        raise UserError(f"{judged.name} has no label to judge by. For spans alone, use jsc-jax train --init=english.")
    model, used = (
        experiment.start_model(config, data),
        np.isin(data.classes, judged.labels + data.splits["train"].labels),
    )
    data = dataclasses.replace(data, annotations=rehearsal.with_own_marks(model, data.annotations))
    if "dev" in data.splits:
        run.train_on(config, data, workdir)
        before, after = (_answers(each, judged.texts, used) for each in (model, Model.read(storage.locate(workdir))))
        method = "test split" if "test" in data.splits else "dev split"
        return {"method": method, **compare(judged.numbers(data.classes), before, after)}
    hashes = experiment.run_hashes(config, data) | {"folds": _FOLDS, "rounds": config.rounds}
    with Run(workdir, config, hashes, default()) as tuning:
        if not (results := tuning.finished(0)):
            rehearsed = rehearsal.missing_classes(model, data.annotations)
            results = _cross_validate(config, model, data.annotations, rehearsed, used)
            tuned = _tuned(config, model, data.annotations + rehearsed)
            if tuning.writes:
                tuned.save(tuning.folder / "model")
            results = tuning.finish({"method": f"{_FOLDS}-fold cross-validation", **results, "oracle": False}, {})
    return {key: results[key] for key in ("method", "count", "before", "after", "difference")}
