"""What every model offers and what it returns, so that commands, writers and reports are written once."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from os import PathLike
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Float


class Span(NamedTuple):
    """A stretch of a text, in code points, that someone marked `negative`, `neutral` or `positive`.

    `target` is the start and end of what it is about, and `category` the kind of thing that is, such as
    `food#quality`, where those were marked too.
    """

    start: int
    end: int
    label: str
    target: tuple[int, int] | None = None
    category: str = ""


@dataclasses.dataclass(frozen=True, slots=True)
class Target:
    """What a key phrase is about, such as *soup* in "The soup was cold". Offsets are in code points."""

    text: str
    start: int
    end: int


@dataclasses.dataclass(frozen=True, slots=True)
class KeyPhrase:
    """A phrase that a person would underline. `label` is `negative` or `positive`, and `score` has its sign."""

    text: str
    start: int
    end: int
    label: str
    score: float
    target: Target | None = None

    def to_dict(self) -> dict[str, Any]:
        """The phrase as a `jsonl` record holds it."""
        about = self.target and {"text": self.target.text, "start": self.target.start, "end": self.target.end}
        place = {"text": self.text, "start": self.start, "end": self.end}
        return place | {"label": self.label, "score": self.score, "target": about}


@dataclasses.dataclass(frozen=True)
class Prediction:
    """What any model says of a text. Each kind of model adds `phrases`, its full analysis.

    Attributes:
      text: The text as it was given.
      label: The most probable class.
      probabilities: Each class's probability, in the order of the model's `labels`.
      key_phrases: The few phrases that carried the sentiment, in the text's order and never overlapping.
    """

    text: str
    label: str
    probabilities: dict[str, float]
    key_phrases: list[KeyPhrase] = dataclasses.field(default_factory=list, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """The record that `--format=jsonl` writes."""
        return {
            "text": self.text,
            "label": self.label,
            "probabilities": dict(self.probabilities),
            "key_phrases": [phrase.to_dict() for phrase in self.key_phrases],
        }


class Model(Protocol):
    """A trained model of either paper."""

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of its classes."""

    def predict(self, texts: str | Iterable[str]) -> Sequence[Prediction]:
        """One result for each text, in a list even for a single one."""

    def predict_stream(self, texts: str | Iterable[str]) -> Iterator[Prediction]:
        """The same results in order, holding only a batch of texts at a time."""

    def classify(self, texts: Iterable[str]) -> Iterator[Float[np.ndarray, "texts classes"]]:
        """The probabilities alone, a batch at a time, for callers that need no phrases."""

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes a self-contained model folder."""


@runtime_checkable
class Constrainable(Protocol):
    """A model that can be told which stretches of a text are units, and what each of them says."""

    def predict_marked(self, texts: Sequence[str], spans: Sequence[Sequence[Span]]) -> Sequence[Prediction]:
        """Predicts with each of a text's spans as one unit of the given label. Spans must not overlap."""
