"""JSC as a scikit-learn classifier of texts."""

import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Float
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from jsc_jax.config import complete, get_config
from jsc_jax.models import load
from jsc_jax.training import train_on
from phrasewise_core.data import datasets
from phrasewise_core.data.examples import Examples
from phrasewise_core.errors import UserError
from phrasewise_core.limits import checked_texts
from phrasewise_core.text import labels

_KEYS = {"beam": "beam", "top": "top", "cost": "classifier.cost", "rounds": "rounds", "init": "init", "seed": "seed"}
_SCALES = ({0, 1}, {-1, 1}, {0, 4}, {1, 5}, {-1, 0, 1}, {0, 2, 4}, {0, 1, 2, 3, 4}, {1, 2, 3, 4, 5})
_BOOLEANS = {"false": 0, "true": 1}


def _texts(given: Iterable[str]) -> list[str]:
    if isinstance(given, str) or getattr(given, "ndim", 1) != 1:
        raise UserError("Expected a list or a column of texts, such as ['not bad'] or frame['text'].")
    return list(checked_texts(given))


def _labels(given: Any) -> np.ndarray:
    """The labels as an array. Missing, continuous or mixed ones are refused, as by scikit-learn's own classifiers."""
    if given is None:
        raise UserError("JSCClassifier requires y to be passed, but the target y is None.")
    # NumPy would turn a NaN among strings into the label "nan".
    if any(label is None or label != label for label in np.asarray(given, object).flat):
        raise UserError("Input y contains NaN. Drop the rows that have no label.")
    array = check_array(column_or_1d(given, warn=True), ensure_2d=False, dtype=None, input_name="y")
    check_classification_targets(array)
    return array


def _class_names(distinct: np.ndarray) -> list[str]:
    """The model's name for each label: a standard class, as in a file, where the label spells one or numbers one."""
    names = [str(label) for label in distinct]
    numbers = [_BOOLEANS.get(labels.fold(name), labels.number_in(name)) for name in names]
    if set(numbers) in _SCALES:
        scale, ranks = np.unique(np.array(numbers), return_inverse=True)
        names = [labels.STANDARD[len(scale)][rank] for rank in ranks]
    names = [labels.standard_name(name) or name for name in names]
    # A model takes `Good` and `good` for one class, and a blank for none, but to scikit-learn each is a class.
    if len(set(map(labels.fold, names)) - {""}) < len(names):
        return [f"{number}: {name}" for number, name in enumerate(names)]
    return names


class JSCClassifier(ClassifierMixin, BaseEstimator):
    """Trains and applies a JSC inside scikit-learn's `Pipeline`, `GridSearchCV` or `cross_val_score`.

    The data comes from `fit` alone, which holds out `data.dev_share` of it to choose C and the round on.
    An argument that is None leaves the config's value as it is.

    Args:
      config: A config's name or file, or nothing for the defaults.
      beam: How many candidates a text has at most.
      top: How many of them vote.
      cost: The SVM's C, or 0 to choose it.
      rounds: How many rounds to train.
      init: A model to start from.
      seed: The random seed.
      changes: Any other keys of the config, such as `{"network.kind": "gru"}`.

    Attributes:
      classes_: The distinct labels, in the order of `predict_proba`'s columns.
      model_: The trained `Model`, whose `predict` also gives the phrases.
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
        """Trains on the texts `X` and their labels `y`, which are strings, booleans or whole numbers."""
        texts, y = _texts(X), _labels(y)
        check_consistent_length(texts, y)
        given = {key: getattr(self, name) for name, key in _KEYS.items() if getattr(self, name) is not None}
        config = complete(get_config(self.config, {**(self.changes or {}), **given}))
        distinct, numbers = np.unique(y, return_inverse=True)
        names = _class_names(distinct)
        classes = labels.choose_classes(names, 0)
        examples = Examples("The training data", texts, [names[n] for n in numbers])
        splits = datasets.split_examples(examples, {}, classes, config.data.dev_share)
        with tempfile.TemporaryDirectory(prefix="phrasewise-") as workdir:
            train_on(config, classes, splits, workdir)
            self.model_ = load(workdir)
        self.classes_, self._columns = distinct, [self.model_.labels.index(name) for name in names]
        return self

    def predict_proba(self, X: Iterable[str]) -> Float[np.ndarray, "texts classes"]:
        """Each text's probability of each of `classes_`."""
        check_is_fitted(self)
        batches = [np.zeros((0, len(self.model_.labels))), *self.model_.classify(_texts(X))]
        # A tuned model may keep classes that `y` lacked. A text with nothing on the others is split evenly.
        shares = np.concatenate(batches)[:, self._columns] + 1e-30
        return shares / shares.sum(axis=1, keepdims=True)

    def predict(self, X: Iterable[str]) -> np.ndarray:
        """Each text's likeliest label."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
