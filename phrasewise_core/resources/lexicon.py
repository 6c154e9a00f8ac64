"""Phrases with a polarity score, and their TSV file."""

import dataclasses
import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasewise_core.data import records
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike, open_output, read_lines
from phrasewise_core.text import labels
from phrasewise_core.text.phrase_index import PhraseIndex, Words
from phrasewise_core.text.tokens import Style, phrase_words

_WORD_SCORES = dict(zip(labels.FIVE, (-2.0, -1.0, 0.0, 1.0, 2.0), strict=True))
_THOUSANDS = re.compile(r"(?<=\d)[,.\s](?=\d{3}(?!\d))")
_HEADINGS = (
    ("phrase", "word", "term", "text", "ngram"),
    ("score", "polarity", "sentiment", "label", "value"),
    ("count", "frequency"),
)


class Entry(NamedTuple):
    """A count of 0 means that none is known."""

    phrase: str
    score: float
    occurrences: int = 0


@dataclasses.dataclass(frozen=True)
class Lexicon:
    """`scores` is NaN on the rows of `index` that are only a word or a prefix of some entry."""

    index: PhraseIndex
    scores: Float[np.ndarray, "rows"]
    counts: Int[np.ndarray, "rows"]

    @classmethod
    def from_words(
        cls, phrases: list[Words], scores: Float[np.ndarray, "phrases"], counts: Int[np.ndarray, "phrases"]
    ) -> "Lexicon":
        """A repeated phrase gets the mean of its scores, weighted by their counts."""
        index, rows = PhraseIndex.build(phrases)
        weights = np.maximum(counts, 1)
        with np.errstate(invalid="ignore"):
            mean = np.bincount(rows, scores * weights, len(index)) / np.bincount(rows, weights, len(index))
        return cls(index, mean.astype(np.float32), np.bincount(rows, counts, len(index)).astype(np.int32))

    @classmethod
    def from_entries(cls, entries: Iterable[Entry], style: Style) -> "Lexicon":
        kept = [(words, entry) for entry in entries if (words := phrase_words(entry.phrase, style))]
        scores = np.array([entry.score for _, entry in kept])
        return cls.from_words([words for words, _ in kept], scores, np.array([entry.occurrences for _, entry in kept]))

    def keep(self, mask: Bool[np.ndarray, "rows"]) -> "Lexicon":
        rows = np.flatnonzero(mask & ~np.isnan(self.scores))
        phrases = self.index.phrases()
        return Lexicon.from_words([phrases[row] for row in rows], self.scores[rows], self.counts[rows])

    def entries(self) -> Iterator[Entry]:
        """From the most positive to the most negative."""
        phrases = self.index.phrases()
        for row in np.argsort(-self.scores, kind="stable")[: np.isfinite(self.scores).sum()]:
            yield Entry(" ".join(phrases[row]), float(self.scores[row]), int(self.counts[row]))

    def to_arrays(self) -> storage.Arrays:
        return {**vars(self), "index": self.index.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: storage.Arrays) -> "Lexicon":
        return cls(PhraseIndex.from_arrays(arrays["index"]), arrays["scores"], arrays["counts"])


def write_lexicon(entries: Iterable[Entry], path: PathLike) -> None:
    with open_output(path) as stream:
        stream.write("phrase\tscore\tcount\n")
        for phrase, score, count in entries:
            # A leading space keeps a spreadsheet from running the cell, and the reader ignores it.
            guard = " " if phrase[0] in '=+-@"' else ""
            stream.write(f"{guard}{phrase}\t{score:.6g}\t{count}\n")


def _score(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return _WORD_SCORES.get(labels.fold(cell), math.nan)


def _cells(path: PathLike) -> Iterator[records.Record]:
    """The rows under the first separator that gives most of them a score."""
    lines = [line + "\n" for _, line in read_lines(path)]

    def split(separator: str, lines: list[str]) -> Iterator[records.Record]:
        return (
            records.tab_records(lines, 2)
            if separator == "\t"
            else records.csv_records(lines, separator, str(path), False)
        )

    def scored(separator: str) -> int:
        return sum(any(math.isfinite(_score(cell)) for cell in cells[1:]) for _, cells in split(separator, lines[:200]))

    for line, cells in split(max("\t;|,", key=scored), lines):
        if "".join(cells).strip():
            yield line, [cell.strip() for cell in cells]


def read_lexicon(path: PathLike) -> list[Entry]:
    """Reads phrase, score and an optional count, in that order unless a header gives another."""
    rows = list(_cells(path))
    columns = [0, 1, 2]
    for place, (_, cells) in enumerate(rows[:20]):
        found = [next((n for n, cell in enumerate(cells) if labels.fold(cell) in names), -1) for names in _HEADINGS]
        if min(found[:2]) >= 0:
            columns, rows = found, rows[place + 1 :]
            break
    entries = []
    for line, cells in rows:
        phrase, score, count = (cells[column] if 0 <= column < len(cells) else "" for column in columns)
        count = _THOUSANDS.sub("", count).removesuffix(".0") or "0"
        if not (phrase and abs(_score(score)) < 1e30 and count.isdecimal() and len(count) < 10):
            raise UserError(
                f"{path}, line {line}: expected a phrase, a score and perhaps a whole count, found "
                f"{' | '.join(cells)[:80]!r}. Mend the line, or add the header phrase, score, count."
            )
        entries.append(Entry(phrase, _score(score), int(count)))
    if not entries:
        raise UserError(f"{path} has no entries. Write a phrase and its score on each line.")
    *others, last = entries
    if labels.fold(last.phrase) == "total" and math.isclose(last.score, sum(entry.score for entry in others)):
        raise UserError(f"{path}, line {rows[-1][0]}: this looks like a row of totals. Remove it, or move it up.")
    return entries
