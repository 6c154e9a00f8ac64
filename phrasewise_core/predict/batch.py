"""A model's results for many texts, as columns. Result objects are made from them only when someone reads one."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasewise_core.protocols import UNSCORED, KeyPhrase, Prediction, Target
from phrasewise_core.text import labels


class KeyPhraseColumns(NamedTuple):
    """All the key phrases of a batch and their targets, end to end. Offsets are code points within each text.

    Attributes:
      rows: Each phrase's text, in rising order. A text's phrases come in its order and never overlap.
      starts: Where each phrase starts.
      ends: Where it ends.
      scores: Above zero for a positive phrase, and below for a negative one.
      target_phrases: Each target's phrase, in rising order. A phrase may have any number, the chief one first.
      target_starts: Where each target starts.
      target_ends: Where it ends.
    """

    rows: Int[np.ndarray, "phrases"]
    starts: Int[np.ndarray, "phrases"]
    ends: Int[np.ndarray, "phrases"]
    scores: Float[np.ndarray, "phrases"]
    target_phrases: Int[np.ndarray, "targets"]
    target_starts: Int[np.ndarray, "targets"]
    target_ends: Int[np.ndarray, "targets"]

    @classmethod
    def of(cls, key_phrases: Sequence[Sequence[KeyPhrase]]) -> "KeyPhraseColumns":
        """Makes the columns from a list of key phrases for each text."""
        phrases = [phrase for own in key_phrases for phrase in own]
        places = [(row, phrase.start, phrase.end) for row, own in enumerate(key_phrases) for phrase in own]
        targets = [(number, each.start, each.end) for number, phrase in enumerate(phrases) for each in phrase.targets]
        scores = np.array([phrase.score for phrase in phrases], float)
        return cls._make([*np.array(places, int).reshape(-1, 3).T, scores, *np.array(targets, int).reshape(-1, 3).T])

    def by_text(self, texts: Sequence[str]) -> list[list[KeyPhrase]]:
        """The inverse of `of`. Scores are rounded to four places."""
        rounded = self._replace(scores=self.scores.astype(float).round(4))
        rows, starts, ends, scores, *targets = (column.tolist() for column in rounded)
        by_text: list[list[KeyPhrase]] = [[] for _ in texts]
        phrases = []
        for row, start, end, score, positive in zip(rows, starts, ends, scores, self.scores > 0, strict=True):
            phrases.append(KeyPhrase(texts[row][start:end], start, end, "positive" if positive else "negative", score))
            by_text[row].append(phrases[-1])
        for number, start, end in zip(*targets, strict=True):
            phrases[number].targets.append(Target(texts[rows[number]][start:end], start, end))
        return by_text


@dataclasses.dataclass(frozen=True, eq=False)
class Batch:
    """What a model says of some texts. Iterating over it gives a `Prediction` for each.

    Attributes:
      texts: The texts.
      classes: The model's `labels`.
      probabilities: Each text's probability of each class.
      key_phrases: None if they were not asked for, and the model saved time by leaving them out.
      result: Makes the model's own kind of `Prediction`, with its whole analysis. It is given a row's number and,
        as keywords, that row's value of every field of `Prediction`. Without it there is no analysis.
      reasons: Why a row is unscored, by its number. `Model` fills this in.
    """

    texts: Sequence[str]
    classes: tuple[str, ...]
    probabilities: Float[np.ndarray, "texts classes"]
    key_phrases: KeyPhraseColumns | None = None
    result: Callable[..., Prediction] | None = None
    reasons: Mapping[int, str] = dataclasses.field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.texts)

    @functools.cached_property
    def labels(self) -> list[str]:
        """Each text's most probable class, or `unscored`."""
        winners = self.probabilities.argmax(axis=1)
        winners[list(self.reasons)] = -1
        return np.array([*self.classes, UNSCORED], object)[winners].tolist()

    @property
    def polarity(self) -> Float[np.ndarray, "texts"]:
        """The probability of the positive classes less that of the negative ones."""
        return (self.probabilities @ np.array([labels.sign(name) for name in self.classes], float)).clip(-1, 1)

    @property
    def mixed(self) -> Bool[np.ndarray, "texts"]:
        """Whether each text has a key phrase of each sign."""
        sides = np.zeros((2, len(self)), bool)
        if phrases := self.key_phrases:
            sides[(phrases.scores > 0).astype(int), phrases.rows] = True
        return sides[0] & sides[1]

    def __iter__(self) -> Iterator[Prediction]:
        key_phrases = (self.key_phrases or KeyPhraseColumns.of([])).by_text(self.texts)
        probabilities, polarity, mixed = self.probabilities.tolist(), self.polarity.tolist(), self.mixed.tolist()
        result = self.result or (lambda row, **fields: Prediction(**fields))
        for row, text in enumerate(self.texts):
            yield result(
                row,
                text=text,
                label=self.labels[row],
                probabilities=dict(zip(self.classes, probabilities[row], strict=True)),
                key_phrases=key_phrases[row],
                polarity=polarity[row],
                mixed=mixed[row],
                reason=self.reasons.get(row),
            )

    def columns(self, explain: bool = True) -> dict[str, Any]:
        """The columns that a table of results adds to the user's, by name.

        Numbers are arrays, and the others lists. `reason` holds None for a scored row, as `mixed` does throughout
        if the model left out the key phrases.

        Args:
          explain: Whether to give `positive_phrases` and `negative_phrases`, each joined by semicolons.
        """
        columns: dict[str, Any] = {"predicted_label": self.labels}
        columns |= {f"p_{name}": column for name, column in zip(self.classes, self.probabilities.T, strict=True)}
        if explain:
            columns |= {"positive_phrases": self._joined_phrases(1), "negative_phrases": self._joined_phrases(-1)}
        mixed = self.mixed.tolist() if self.key_phrases else [None] * len(self)
        reasons = list(map(self.reasons.get, range(len(self))))
        return columns | {"polarity": self.polarity, "mixed": mixed, "reason": reasons}

    def _joined_phrases(self, sign: int) -> list[str]:
        cells, texts = [""] * len(self), self.texts
        if phrases := self.key_phrases:
            chosen = phrases.scores * sign > 0
            for row, start, end in zip(*(column[chosen].tolist() for column in phrases[:3]), strict=True):
                cells[row] = f"{cells[row]}; {texts[row][start:end]}" if cells[row] else texts[row][start:end]
        return cells


def column_type(name: str) -> type:
    """The type of the values in a column that is added to the user's. A field that `Batch` lacks holds lists."""
    if name == "polarity" or name.startswith("p_"):
        return float
    if name in ("predicted_label", "positive_phrases", "negative_phrases", "reason", "question"):
        return str
    return bool if name == "mixed" else list


def out_of_the_way(columns: Sequence[Any], added: Sequence[str]) -> list[Any]:
    """The user's column names, with the prefix `input_` on any that an added column has too."""
    names = []
    for column in columns:
        name = column
        while name in added or (name != column and name in columns):
            name = f"input_{name}"
        names.append(name)
    return names
