"""JSC as a scikit-learn classifier of texts."""

import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from jsc_jax.config import complete, get_config
from jsc_jax.model import classify, load
from jsc_jax.train.run import train_on
from phrasewise_core.data import datasets
from phrasewise_core.data.examples import Examples
from phrasewise_core.errors import UserError
from phrasewise_core.limits import checked_texts
from phrasewise_core.text import labels

_KEYS = {"beam": "beam", "top": "top", "cost": "classifier.cost", "rounds": "rounds", "init": "init", "seed": "seed"}


def _texts(given: Iterable[str]) -> list[str]:
    if isinstance(given, str) or getattr(given, "ndim", 1) != 1:
        raise UserError("Expected a list or a column of texts, such as ['not bad'] or frame['text'].")
    return list(checked_texts(given))


class JSCClassifier(ClassifierMixin, BaseEstimator):
    """`config` is a config's name or file, and `changes` sets its dotted keys. An argument left None keeps its value.

    `fit` holds out a dev split to choose on, and leaves the trained model in `model_`.
    """

    def __init__(
        self,
        config: str = "",
        *,
        beam: int | None = None,
        top: int | None = None,
        cost: float | None = None,
        rounds: int | None = None,
        init: str | None = None,
        seed: int | None = None,
        changes: Mapping[str, Any] | None = None,
    ) -> None:
        self.config, self.beam, self.top, self.cost, self.rounds = config, beam, top, cost, rounds
        self.init, self.seed, self.changes = init, seed, changes

    def fit(self, X: Iterable[str], y: Any) -> "JSCClassifier":
        texts, y = _texts(X), column_or_1d(y)
        check_consistent_length(texts, y)
        given = {key: getattr(self, name) for name, key in _KEYS.items() if getattr(self, name) is not None}
        config = complete(get_config(self.config, {**(self.changes or {}), **given}))
        self.classes_, numbers = np.unique(y, return_inverse=True)
        names = [str(name) for name in self.classes_]
        if set(names) in ({"0", "1"}, {"-1", "1"}, {"-1", "0", "1"}):
            names = list(labels.STANDARD[len(names)])
        classes = labels.choose_classes(names, 0)
        examples = Examples("The training data", texts, [names[n] for n in numbers], list(range(1, len(texts) + 1)))
        with tempfile.TemporaryDirectory(prefix="phrasewise-") as workdir:
            train_on(config, classes, datasets.split_examples(examples, {}, classes, config.data.dev_share), workdir)
            self.model_ = load(workdir)
        self._columns = [classes.index(name) for name in names]
        return self

    def predict_proba(self, X: Iterable[str]) -> Float[np.ndarray, "texts classes"]:
        check_is_fitted(self)
        return np.concatenate([np.zeros((0, len(self.classes_))), *classify(self.model_, _texts(X))])[:, self._columns]

    def predict(self, X: Iterable[str]) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
