"""The plain values that every model returns, so that commands, writers and reports are written once."""

import dataclasses
from typing import Any, NamedTuple

# The label of a row that has no answer.
UNSCORED = "unscored"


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
    """A phrase that a person would underline.

    `label` is `negative` or `positive`, and `score` has its sign. `targets` are the things that it is about.
    """

    text: str
    start: int
    end: int
    label: str
    score: float
    targets: list[Target] = dataclasses.field(default_factory=list, hash=False)

    @property
    def target(self) -> Target | None:
        """The first of `targets`, if there is one."""
        return self.targets[0] if self.targets else None

    def to_dict(self) -> dict[str, Any]:
        """The phrase as a `jsonl` record holds it."""
        targets = [{"text": each.text, "start": each.start, "end": each.end} for each in self.targets]
        own = {"text": self.text, "start": self.start, "end": self.end, "label": self.label, "score": self.score}
        return own | {"target": targets[0] if targets else None, "targets": targets}


@dataclasses.dataclass(frozen=True)
class Prediction:
    """What any model says of a text. Each kind of model adds `phrases`, its full analysis.

    Attributes:
      text: The text as it was given.
      label: The most probable class, or `unscored`.
      probabilities: Each class's probability, in the order of the model's `labels`.
      key_phrases: The few phrases that carried the sentiment, in the text's order and never overlapping.
      polarity: The probability of positive less that of negative, from -1 to 1.
      mixed: Whether the text has both a clear complaint and clear praise.
      reason: Why it is unscored, if it is: `blank`, `no_answer`, `not_english` or `too_long`. Its probabilities are
        then 0, and it has no key phrases.
    """

    text: str
    label: str
    probabilities: dict[str, float]
    key_phrases: list[KeyPhrase] = dataclasses.field(default_factory=list, kw_only=True)
    polarity: float = dataclasses.field(default=0.0, kw_only=True)
    mixed: bool = dataclasses.field(default=False, kw_only=True)
    reason: str | None = dataclasses.field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        """The record that `--format=jsonl` writes."""
        return {
            "text": self.text,
            "label": self.label,
            "probabilities": dict(self.probabilities),
            "key_phrases": [phrase.to_dict() for phrase in self.key_phrases],
            "polarity": self.polarity,
            "mixed": self.mixed,
            "reason": self.reason,
        }
