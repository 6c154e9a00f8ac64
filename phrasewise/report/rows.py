"""The rows of a report once the model has read them, kept on disk so that a file of any size fits in memory."""

import array
import marshal
import random
import tempfile
import weakref
from collections.abc import Iterator
from typing import NamedTuple

from phrasewise_core.protocols import Prediction
from phrasewise_core.text import labels

# A key phrase's start, end and side (-1 or 1), and its target's start and end.
Phrase = tuple[int, int, int, tuple[int, int] | None]

_IN_MEMORY_BYTES = 32 << 20


class Row(NamedTuple):
    """A text with its number in the file, its label's side (-1, 0 or 1) and probability, and its key phrases."""

    number: int
    text: str
    side: int
    confidence: float
    phrases: list[Phrase]


class RowStore:
    """A list of rows that spills into a nameless temporary file. Add every row before reading any."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._offsets = array.array("q", [0])
        weakref.finalize(self, self._file.close)

    def add(self, number: int, found: Prediction) -> None:
        phrases = []
        for each in found.key_phrases:
            target = each.target and (int(each.target.start), int(each.target.end))
            phrases.append((int(each.start), int(each.end), -1 if each.label == "negative" else 1, target))
        confidence = float(found.probabilities[found.label])
        record = marshal.dumps((number, str(found.text), labels.sign(found.label), confidence, phrases))
        self._offsets.append(self._offsets[-1] + self._file.write(record))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> Row:
        start = self._file.seek(self._offsets[index])
        return Row(*marshal.loads(self._file.read(self._offsets[index + 1] - start)))

    def __iter__(self) -> Iterator[Row]:
        return map(self.__getitem__, range(len(self)))

    def sample(self, size: int) -> Iterator[Row]:
        """All the rows or, if they take more than about `size` bytes, a seeded sample of that size."""
        count = min(len(self), -(-len(self) * size // max(1, self._offsets[-1])))
        return map(self.__getitem__, sorted(random.Random(0).sample(range(len(self)), count)))
