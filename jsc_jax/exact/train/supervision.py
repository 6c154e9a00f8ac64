"""Annotations laid out on the lattice of their words, and padded into batches."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jsc_jax.exact.model import Model
from jsc_jax.exact.targets import MOST_TARGETS, TARGET_WORDS, target_bounds, window_bounds
from jsc_jax.exact.train.annotations import Annotation, Mark, from_examples
from jsc_jax.exact.windows import Group, PaddedWords, Windows
from jsc_jax.exact.words import PUNCTUATION, Words
from phrasewise_core.data.examples import Examples
from phrasewise_core.protocols import Span
from phrasewise_core.text import ragged


class PaddedLabels(NamedTuple):
    """What is known of a batch of windows.

    Attributes:
      probabilities: Each text's label, in the row that `PaddedWords.owners` gives it, times the share of its
        windows that the batch holds. Zeros without one.
      marked: 1 where a window's marks are known.
      marks: The probability that each unit is a negative one, and a positive one.
      asking: The words in the marked unit that starts at each word, or 0 if there is none whose targets are known.
      targets: For each of that unit's targets, how many words further on it starts, and its words. Zeros for none.
    """

    probabilities: Float[Any, "windows classes"]
    marked: Float[Any, "windows"]
    marks: Float[Any, "windows words lengths 2"]
    asking: Int[Any, "windows words"]
    targets: Int[Any, "windows words most 2"]


class PaddedBatch(NamedTuple):
    """What `loss` and `train_step` take."""

    words: PaddedWords
    labels: PaddedLabels


def _word_range(words: Words, places: Int[np.ndarray, "spans 2"]) -> tuple[Int[np.ndarray, "spans"], ...]:
    """The first word that each span touches and the one after its last, less any punctuation at its ends."""
    solid = np.append(np.flatnonzero(words.roles & PUNCTUATION == 0), len(words.roles))
    low = np.searchsorted(words.ends[solid[:-1]], places[:, 0], "right")
    high = np.searchsorted(words.starts[solid[:-1]], places[:, 1])
    return solid[low], np.where(high > low, solid[high - 1] + 1, solid[low])


def _unit_chances(
    marks: Sequence[Mark], first: Int[np.ndarray, "marks"], sizes: Int[np.ndarray, "marks"], words: int, lengths: int
) -> Float[np.ndarray, "words lengths 2"]:
    """Marks that overlap share their words' probability, and one that is too long for a unit becomes several."""
    kinds, weights = np.array([mark.kind for mark in marks], int), np.array([mark.weight for mark in marks], float)
    covered, heaviest = ragged.ranges(first, sizes), np.ones(len(first))
    load = np.bincount(covered, np.repeat(weights, sizes), words)
    np.maximum.at(heaviest, ragged.owners(sizes), load[covered])
    mark, parts = ragged.pieces(sizes, lengths)
    chances = np.zeros((words, lengths, 2), np.float16)
    cells = covered[ragged.starts(parts)], parts - 1, kinds[mark]
    np.add.at(chances, cells, (weights / heaviest)[mark].astype(np.float16))
    return chances


def _target_cells(
    marks: Sequence[Mark], first: Int[np.ndarray, "marks"], origins: Int[np.ndarray, "marks"], windows: Windows
) -> Int[np.ndarray, "words most 2"]:
    """As `PaddedLabels.targets`. A target where prediction would not look for one is left out."""
    owners = ragged.owners(np.array([len(mark.targets or ()) for mark in marks], int))
    places = np.array([place for mark in marks for place in mark.targets or ()], int).reshape(-1, 2)
    start, end = _word_range(windows.words, places + origins[owners, None])
    low, high = target_bounds(windows, first[owners])
    near = (low <= start) & (start < end) & (end <= high)
    owners, start, end = owners[near], start[near], end[near]
    rank = ragged.positions(np.bincount(owners))
    values = np.stack([start - first[owners], np.minimum(end - start, TARGET_WORDS)], axis=1)
    cells, kept = np.zeros((len(windows.words.roles), MOST_TARGETS, 2), np.int8), rank < MOST_TARGETS
    cells[first[owners[kept]], rank[kept]] = values[kept]
    return cells


@dataclasses.dataclass(frozen=True)
class Supervision:
    """The annotations of a run, by text and by word. The arrays are those of `PaddedLabels`, not yet padded."""

    windows: Windows
    probabilities: Float[np.ndarray, "texts classes"]
    marked: Float[np.ndarray, "texts"]
    marks: Float[np.ndarray, "words lengths 2"]
    asking: Int[np.ndarray, "words"]
    targets: Int[np.ndarray, "words most 2"]

    @classmethod
    def of(cls, annotations: Sequence[Annotation], windows: Windows, classes: int, lengths: int) -> "Supervision":
        """Lays annotations out on the `windows` of their texts, for units of at most `lengths` words."""
        words, marks = windows.words, [mark for each in annotations for mark in each.marks or ()]
        origins = np.repeat(words.origins, [len(each.marks or ()) for each in annotations])
        first, end = _word_range(words, np.array([mark[:2] for mark in marks], int).reshape(-1, 2) + origins[:, None])
        kept = np.flatnonzero(end > first)
        marks, origins, first = [marks[place] for place in kept.tolist()], origins[kept], first[kept]
        sizes = np.minimum(end[kept], window_bounds(windows, first)[1]) - first

        asking, known = np.zeros(len(words.roles), np.int8), np.array([m.targets is not None for m in marks], bool)
        asking[first[known]] = np.minimum(sizes[known], lengths)
        shares = np.array([each.probabilities or [0.0] * classes for each in annotations], np.float32)
        shares /= np.maximum(np.bincount(windows.owners, minlength=len(annotations)), 1)[:, None]
        marked = np.array([each.marks is not None for each in annotations], np.float32)
        chances = _unit_chances(marks, first, sizes, len(words.roles), lengths)
        return cls(windows, shares, marked, chances, asking, _target_cells(marks, first, origins, windows))

    def pad(self, group: Group) -> PaddedLabels:
        """The annotations of one batch."""
        texts, height = self.windows.owners[group.windows], len(group.cells)
        shares = np.zeros((height, self.probabilities.shape[1]), np.float32)
        np.add.at(shares, group.owners[: len(texts)], self.probabilities[texts])
        marked = ragged.pad_rows(self.marked[texts], height)
        return PaddedLabels(shares, marked, *map(group.take, (self.marks, self.asking, self.targets)))


def pad_texts(
    model: Model, texts: Sequence[str], labels: Sequence[str] = (), spans: Sequence[Sequence[Span] | None] = ()
) -> PaddedBatch:
    """Makes one batch for `apply`, `loss` and `train_step`. Row `i` of the logits then belongs to text `i`.

    Args:
      model: The model whose vocabulary and classes to use.
      texts: The texts.
      labels: If given, each text's class, or "" for none.
      spans: If given, each text's marked spans, or None where nobody marked it.
    """
    names, marks = list(labels or [""] * len(texts)), [None if own is None else tuple(own) for own in spans]
    examples = Examples("The batch", list(texts), names, spans=marks)
    annotations = from_examples(examples.within(model.labels), model.labels)
    if len(annotations) < len(texts):
        raise ValueError(f"A text is labelled neutral, which is none of the model's classes {model.labels}.")
    windows, allowed = model.cut(texts)
    count = len(windows.owners)
    group = windows.group(np.arange(count), max(count, len(texts)), ragged.round_up(windows.room.max(initial=1), 8))
    group = group._replace(owners=ragged.pad_rows(windows.owners.astype(np.int32), len(group.cells)))
    supervision = Supervision.of(annotations, windows, len(model.labels), model.spec.max_words)
    return PaddedBatch(windows.pad(group, allowed), supervision.pad(group))
