"""What training is told of each text, from people or from a teacher, laid out on the lattice of its words."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jsc_jax.exact.network import TARGET_WORDS
from jsc_jax.exact.windows import Group, Windows
from jsc_jax.exact.words import PUNCTUATION, Words
from phrasewise_core.data.examples import Examples
from phrasewise_core.protocols import Span
from phrasewise_core.text import ragged

KINDS = ("negative", "positive")
UNKNOWN, NO_TARGET = -2, -1


class Mark(NamedTuple):
    """A signed span in code points, with the probability that it is one unit.

    `kind` is a place in `KINDS`. `target_start` may be `NO_TARGET`, or `UNKNOWN` where nobody said.
    """

    start: int
    end: int
    kind: int
    weight: float = 1.0
    target_start: int = UNKNOWN
    target_end: int = UNKNOWN


class Lesson(NamedTuple):
    """A text with each class's probability and its marks. Either may be None: not known."""

    text: str
    probabilities: Sequence[float] | None
    marks: Sequence[Mark] | None


def lessons_from(examples: Examples, classes: Sequence[str]) -> list[Lesson]:
    """People's labels and spans as lessons. If any span has a target, then those without one have none."""
    absent = NO_TARGET if any(span.target for spans in examples.spans for span in spans or ()) else UNKNOWN
    certain = {name: [float(name == each) for each in classes] for name in classes}

    def marks(spans: Sequence[Span]) -> list[Mark]:
        signed = (span for span in spans if span.label in KINDS)
        return [Mark(*span[:2], KINDS.index(span.label), 1.0, *(span.target or (absent, absent))) for span in signed]

    rows = zip(examples.texts, examples.labels, examples.spans, strict=True)
    return [Lesson(text, certain.get(label), None if spans is None else marks(spans)) for text, label, spans in rows]


class PaddedLessons(NamedTuple):
    """The lessons of a batch of windows.

    Attributes:
      probabilities: The label, times the window's weight; zeros without one.
      marked: 1 where a window's marks are known.
      marks: The probability that each unit is a negative one, and a positive one.
      targets: For the marked unit that starts at each word: its further words, how many words further on its
        target starts, and the target's words (0 for no target, and -1 where none is known).
    """

    probabilities: Float[Any, "*windows classes"]
    marked: Float[Any, "*windows"]
    marks: Float[Any, "*windows words lengths 2"]
    targets: Int[Any, "*windows words 3"]


def _word_range(words: Words, starts: np.ndarray, ends: np.ndarray) -> tuple[Int[np.ndarray, "n"], ...]:
    """The first word that each span touches and the one after its last, less any punctuation at its ends."""
    solid = np.append(np.flatnonzero(words.roles & PUNCTUATION == 0), len(words.roles))
    low = np.searchsorted(words.ends[solid[:-1]], starts, "right")
    high = np.searchsorted(words.starts[solid[:-1]], ends)
    return solid[low], np.where(high > low, solid[high - 1] + 1, solid[low])


@dataclasses.dataclass(frozen=True)
class Course:
    """All the lessons of a run, by window and by word. Each window of a long text has a share of its label."""

    windows: Windows
    by_window: tuple[Float[np.ndarray, "windows classes"], Float[np.ndarray, "windows"]]
    marks: Float[np.ndarray, "words lengths 2"]
    targets: Int[np.ndarray, "words 3"]

    @classmethod
    def of(cls, lessons: Sequence[Lesson], windows: Windows, classes: int, lengths: int) -> "Course":
        words, owners = windows.words, windows.owners
        shares = np.array([each.probabilities or [0.0] * classes for each in lessons], np.float32)
        shares = shares[owners] / np.bincount(owners)[owners, None].astype(np.float32)
        marked = np.array([each.marks is not None for each in lessons], np.float32)[owners]
        listed = np.array([mark for each in lessons for mark in each.marks or ()], np.float64).reshape(-1, 6)
        origin = np.repeat(words.origins, [len(each.marks or ()) for each in lessons])
        first, end = _word_range(words, listed[:, 0] + origin, listed[:, 1] + origin)
        listed, origin, first, end = listed[kept := end > first], origin[kept], first[kept], end[kept]
        window = np.searchsorted(windows.first, first, "right") - 1
        low, high = windows.first[window], windows.first[window] + windows.lengths[window]
        sizes = np.minimum(end, high) - first

        target, target_end = _word_range(words, listed[:, 4] + origin, listed[:, 5] + origin)
        inside = (listed[:, 4] >= 0) & (low <= target) & (target < target_end) & (target_end <= high)
        target_sizes = np.where(inside, np.minimum(target_end - target, TARGET_WORDS), 0)
        known = np.flatnonzero(inside | (listed[:, 4] == NO_TARGET))[::-1]  # Of two targets, the first is kept.
        targets = np.full((len(words.roles), 3), -1, np.int16)
        targets[first[known]] = np.stack([np.minimum(sizes, lengths) - 1, target - first, target_sizes], axis=1)[known]

        # Marks that overlap, such as a phrase listed once for each target, share their words' probability.
        covered = ragged.ranges(first, sizes)
        load = np.bincount(covered, np.repeat(listed[:, 3], sizes), len(words.roles))
        heaviest = np.ones(len(first))
        np.maximum.at(heaviest, ragged.owners(sizes), load[covered])
        mark, parts = ragged.pieces(sizes, lengths)  # A span that is too long for one unit becomes several.
        cells = covered[ragged.starts(parts)], parts - 1, listed[mark, 2].astype(int)
        marks = np.zeros((len(words.roles), lengths, 2), np.float16)
        np.add.at(marks, cells, (listed[:, 3] / heaviest)[mark].astype(np.float16))
        return cls(windows, (shares, marked), marks, targets)

    def pad(self, group: Group) -> PaddedLessons:
        shares, marked = (ragged.pad_rows(each[group.windows], len(group.cells)) for each in self.by_window)
        return PaddedLessons(shares, marked, group.take(self.marks).astype(np.float32), group.take(self.targets, -1))
