"""The base class of every model. A model supplies the step that scores one batch, and gets the rest."""

import abc
import dataclasses
import functools
import itertools
import os
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from jaxtyping import Float

from phrasewise_core.errors import UserError
from phrasewise_core.io.files import PathLike
from phrasewise_core.io.overlap import overlapped
from phrasewise_core.limits import checked_texts
from phrasewise_core.predict import corrections
from phrasewise_core.predict.batch import Batch
from phrasewise_core.predict.phrase_list import PhraseList
from phrasewise_core.predict.screening import Screened
from phrasewise_core.predict.unscored import find_reasons
from phrasewise_core.protocols import Prediction, Span
from phrasewise_core.text import labels, ragged

# One text or many. None and NaN stand for a blank one.
OneOrMany = str | None | Iterable[str | None]

_KEPT_MODELS = 2
_unpickled: dict[str, "Model"] = {}
_forked_from_jax = False


def _note_fork() -> None:
    global _forked_from_jax
    bridge = sys.modules.get("jax._src.xla_bridge")  # JAX has no public way to ask without starting its devices.
    _forked_from_jax = bool(bridge and bridge.backends_are_initialized())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def _text(value: Any, number: int) -> str:
    """A value that is no string: blank if it is a data frame's way to leave one out, and else refused."""
    if value is None or str(value) in ("nan", "<NA>", "NaT"):
        return ""
    raise UserError(f"Text {number}: expected a string, found {type(value).__name__}.")


def _strings(texts: Any) -> Iterator[str]:
    if isinstance(texts, Mapping) or hasattr(type(texts), "columns"):
        raise UserError(
            f"Expected texts, but got a {type(texts).__name__}, whose keys would be scored in their place. "
            "Pass one column of it, or give a data frame to predict_frame."
        )
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        texts = [texts]
    return (text if isinstance(text, str) else _text(text, number) for number, text in enumerate(texts, 1))


def _restore(identity: str, kind: type["Model"], fields: dict[str, Any]) -> "Model":
    """Unpickles a model. A worker that gets the same one with every task keeps the first, warm and compiled."""
    if (model := _unpickled.get(identity)) is None:
        model = kind.__new__(kind)
        vars(model).update(fields, _identity=identity)
        for oldest in list(_unpickled)[: 1 - _KEPT_MODELS]:
            _unpickled.pop(oldest, None)
        model = _unpickled.setdefault(identity, model)
    return model


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model(abc.ABC):
    """A trained model of any kind.

    A subclass is a frozen dataclass that defines `score_batch` and `save`. Only its fields are pickled, so caches and
    compiled functions belong in cached properties.

    Attributes:
      labels: The names of its classes.
      language: `en` if it learned from English alone, so that texts in other languages are left unscored.
    """

    labels: tuple[str, ...]
    language: str | None = dataclasses.field(default=None, kw_only=True)

    # About how many characters `score_batch` gets at a time, and how many threads may be in it at once.
    batch_characters: ClassVar[int] = 200_000
    batch_threads: ClassVar[int] = 1

    @abc.abstractmethod
    def score_batch(self, texts: Sequence[str], explain: bool) -> Batch:
        """The model's own step. It gets at least one text. An empty one must have no key phrases.

        Args:
          texts: The texts, none over the limit of length.
          explain: If false, only the probabilities will be read, so the key phrases and the analysis may be left out.
        """

    def score_words(self, texts: Sequence[str], words: Any, explain: bool) -> Batch:
        """`score_batch` for texts that the model's own `Screen` has read already."""
        return self.score_batch(texts, explain)

    def score_marked(self, texts: Sequence[str], spans: Sequence[Sequence[Span]]) -> Batch:
        """`score_batch` where the user has said what some phrases mean. A model may override it to do better.

        Args:
          texts: The texts. One without spans must get exactly the answer of `score_batch`.
          spans: For each text its listed phrases, in order and not overlapping, each negative, neutral or positive.
        """
        return corrections.overrule(functools.partial(self.score_batch, explain=True), texts, spans)

    @abc.abstractmethod
    def save(self, folder: PathLike) -> None:
        """Writes a self-contained model folder."""

    def predict(self, texts: OneOrMany, *, screen: bool = True) -> list[Prediction]:
        """One result for each text, in a list even for a single one.

        Args:
          texts: A string, or any iterable of them, such as a list or a Series. None and NaN are blank.
          screen: Whether a text that is blank, no answer, not English or too long is `unscored`, with a `reason`.
            If false, every text gets a class, and one that is too long is an error.
        """
        return list(self.predict_stream(texts, screen=screen))

    def predict_stream(self, texts: OneOrMany, *, screen: bool = True) -> Iterator[Prediction]:
        """The results of `predict` in order, holding only a few batches of texts at a time."""
        return itertools.chain.from_iterable(self.predict_batches(texts, screen=screen))

    def classify(self, texts: OneOrMany) -> Iterator[Float[np.ndarray, "texts classes"]]:
        """The probabilities alone, a batch at a time. No text is screened out, so each row sums to 1."""
        return (batch.probabilities for batch in self.predict_batches(texts, screen=False, explain=False))

    def predict_frame(self, frame: Any, text_column: Any = None) -> Any:
        """A copy of a pandas or Polars frame, with the columns that `predict` adds to a CSV. Its index and types stay.

        Args:
          frame: The frame.
          text_column: The column of texts. By default it is chosen as in a file. Given a list, there is a row for
            each filled cell of those columns, whose `question` names its column.
        """
        from phrasewise_core.predict.frames import with_predictions

        return with_predictions(frame, text_column, self.labels, self.predict_batches)

    def predict_batches(self, texts: OneOrMany, *, screen: bool = True, explain: bool = True) -> Iterator[Batch]:
        """The results of `predict` as columns. Later batches are computed while the caller handles this one."""
        strings = _strings(texts) if screen else checked_texts(_strings(texts))
        batches = ragged.text_batches(strings, self.batch_characters)
        if not screen:
            return self._in_threads(lambda batch: self.score_batch(batch, explain), batches)
        screened = ((batch, Screened(find_reasons(batch, self.language))) for batch in batches)
        return self.score_screened(screened, explain)

    def score_screened(self, batches: Iterable[tuple[list[str], Screened]], explain: bool) -> Iterator[Batch]:
        """`predict_batches` for batches whose unscored texts have been found, as by a `Screen`."""
        return self._in_threads(lambda batch: self._screened(batch[0], batch[1], explain), batches)

    def _in_threads(self, score: Callable[[Any], Batch], batches: Iterable[Any]) -> Iterator[Batch]:
        import jax  # Not before it is needed, since a command may fork a helper first.

        if _forked_from_jax:
            raise UserError(
                "This process was forked from one that had started JAX, so a prediction would hang. Start workers "
                'with spawn, as in multiprocessing.get_context("spawn").Pool().'
            )
        device = jax.config.jax_default_device  # type: ignore[attr-defined]

        def on_device(batch: Any) -> Batch:
            with jax.default_device(device):  # The caller's choice holds for its own thread alone.
                return score(batch)

        return overlapped(on_device, batches, self.batch_threads)

    def _screened(self, texts: list[str], screened: Screened, explain: bool) -> Batch:
        (reasons, words), given = screened, screened.scored(texts)
        batch = self.score_batch(given, explain) if words is None else self.score_words(given, words, explain)
        probabilities = np.array(batch.probabilities, float)
        probabilities[list(reasons)] = 0
        return dataclasses.replace(batch, texts=texts, probabilities=probabilities, reasons=reasons)

    @functools.cached_property
    def _identity(self) -> str:
        return uuid.uuid4().hex

    def __reduce__(self) -> tuple[Any, ...]:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return _restore, (self._identity, type(self), fields)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Corrected(Model):
    """A model that obeys a list of phrases. A text without any of them gets exactly the model's own answer."""

    model: Model
    phrases: PhraseList

    @classmethod
    def of(cls, model: Model, phrases: PhraseList) -> "Corrected":
        if not {-1, 1} <= set(map(labels.sign, model.labels)):
            raise UserError(
                f"Your own phrases need a model with negative and positive classes, not {', '.join(model.labels)}."
            )
        return cls(model.labels, model, phrases, language=model.language)

    def score_batch(self, texts: Sequence[str], explain: bool) -> Batch:
        spans = [self.phrases.find(text) for text in texts]
        return self.model.score_marked(texts, spans) if any(spans) else self.model.score_batch(texts, explain)

    def save(self, folder: PathLike) -> None:
        """Refuses, since a model folder has no place for the list."""
        raise UserError("A model is saved without your own phrases. Load it without them to save it.")
