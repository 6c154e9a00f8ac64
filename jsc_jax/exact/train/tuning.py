"""Tuning a model on a user's own rows, and measuring whether that helped."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int
from ml_collections import ConfigDict

from jsc_jax.exact.config import default
from jsc_jax.exact.model import Model
from jsc_jax.exact.train import experiment, run
from jsc_jax.exact.train.experiment import Data
from jsc_jax.exact.train.lessons import KINDS, Lesson, Mark
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.console import track
from phrasewise_core.io.files import PathLike
from phrasewise_core.runs import metrics
from phrasewise_core.runs.fit import check_finite
from phrasewise_core.runs.workdir import Run
from phrasewise_core.text import labels

_FOLDS = 5
_ENOUGH_FOR_DEV = 2000  # From this many rows on, a dev split is large enough to judge by.
_RESAMPLES = 2000


def _answers(model: Model, texts: Sequence[str]) -> Int[np.ndarray, "texts"]:
    return np.concatenate(list(model.classify(texts))).argmax(axis=1)


def _anchored(model: Model, lessons: Sequence[Lesson]) -> list[Lesson]:
    """Gives unmarked rows that the model gets right its own key phrases as marks, so that it does not forget them."""
    if not any(map(labels.sign, model.labels)):
        return list(lessons)  # Such classes have no key phrases, and marking none would silence every unit.
    anchored = []
    for lesson, found in zip(
        lessons, model.predict_stream((lesson.text for lesson in lessons), screen=False), strict=True
    ):
        if lesson.marks is None and lesson.probabilities and lesson.probabilities[model.labels.index(found.label)]:
            lesson = lesson._replace(
                marks=[Mark(each.start, each.end, KINDS.index(each.label)) for each in found.key_phrases]
            )
        anchored.append(lesson)
    return anchored


def compare(
    gold: Int[np.ndarray, "rows"], before: Int[np.ndarray, "rows"], after: Int[np.ndarray, "rows"], classes: int
) -> dict[str, Any]:
    """Both sets of answers' scores, and each difference with its 95% interval by a paired bootstrap over rows."""
    cells = np.bincount((gold * classes + before) * classes + after, minlength=classes**3)
    draws = np.random.default_rng(0).multinomial(len(gold), cells / len(gold), _RESAMPLES)
    counts = np.concatenate([cells[None], draws]).reshape(-1, classes, classes, classes)
    found: dict[str, Any] = {"count": len(gold), "before": {}, "after": {}, "difference": {}}
    for name, metric in (("macro_f1", metrics.macro_f1), ("accuracy", metrics.accuracy)):
        old, new = metric(counts.sum(axis=3)), metric(counts.sum(axis=2))
        low, high = np.quantile((new - old)[1:], [0.025, 0.975]).tolist()
        found["before"][name], found["after"][name] = float(old[0]), float(new[0])
        found["difference"][name] = {"estimate": float(new[0] - old[0]), "low": low, "high": high}
    return found


def _fit(config: ConfigDict, model: Model, lessons: Sequence[Lesson]) -> Model:
    trainer = experiment.make_trainer(config, model, lessons)
    state = trainer.start()
    for number in range(1, config.rounds + 1):
        state, line = trainer.round(state, number)
        check_finite([line], f"round {number}", "Lower exact.learning_rate.")
    return trainer.model(state.params)


def _folds(lessons: Sequence[Lesson], gold: Int[np.ndarray, "rows"], seed: int) -> Int[np.ndarray, "rows"]:
    """Deals each class round the folds. Copies of a text share a fold, or it would be judged by its own label."""
    order = np.lexsort([np.random.default_rng(seed).random(len(gold)), gold])
    dealt: dict[str, int] = {}
    keys = ["".join(lesson.text.casefold().split()) for lesson in lessons]
    for row in order:
        dealt.setdefault(keys[row], len(dealt) % _FOLDS)
    return np.array([dealt[key] for key in keys])


def _cross_validate(config: ConfigDict, model: Model, lessons: Sequence[Lesson]) -> dict[str, Any]:
    gold = np.array([np.argmax(lesson.probabilities) if lesson.probabilities else -1 for lesson in lessons])
    texts, folds = [lesson.text for lesson in lessons], _folds(lessons, gold, config.seed)
    before = _answers(model, texts)
    after = before.copy()
    for fold in track(np.unique(folds) if folds.any() else [], "Folds", _FOLDS):
        tuned = _fit(config, model, [lesson for lesson, own in zip(lessons, folds, strict=True) if own != fold])
        after[folds == fold] = _answers(tuned, [texts[row] for row in np.flatnonzero(folds == fold)])
    return compare(gold[gold >= 0], before[gold >= 0], after[gold >= 0], len(model.labels))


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
    model = experiment.start_model(config, data)
    data = Data(data.classes, data.splits, _anchored(model, data.lessons), data.credits)
    if "dev" in data.splits:
        run.train_on(config, data, workdir)
        before, after = (_answers(each, judged.texts) for each in (model, Model.read(storage.locate(workdir))))
        method = "test split" if "test" in data.splits else "dev split"
        return {"method": method, **compare(judged.numbers(data.classes), before, after, len(data.classes))}
    hashes = {"data.train": data.splits["train"].hash, **experiment.source_hashes(config)}
    with Run(workdir, config, hashes | {"folds": _FOLDS, "rounds": config.rounds}, default()) as tuning:
        if not (results := tuning.finished(0)):
            results = {"method": f"{_FOLDS}-fold cross-validation", **_cross_validate(config, model, data.lessons)}
            tuned = _fit(config, model, data.lessons)
            if tuning.writes:
                tuned.save(tuning.folder / "model")
            results = tuning.finish(results | {"oracle": False}, {})
    return {key: results[key] for key in ("method", "count", "before", "after", "difference")}
