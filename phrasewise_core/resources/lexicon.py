"""Lexicons, which give words and phrases a polarity score, and the tables that they are kept in."""

import dataclasses
import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasewise_core.data.tables import Record, read_records
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, open_output
from phrasewise_core.text import labels
from phrasewise_core.text.phrase_index import PhraseIndex, Words
from phrasewise_core.text.tokens import Style, phrase_words

_WORD_SCORES = dict(zip(labels.FIVE, (-2.0, -1.0, 0.0, 1.0, 2.0), strict=True))
_THOUSANDS = re.compile(r"(?<=\d)(?<!^0)[,.\s](?=\d{3}(?!\d))")
_HEADINGS = (
    ("phrase", "word", "term", "text", "ngram"),
    ("score", "polarity", "sentiment", "label", "value"),
    ("count", "frequency"),
)
_EXPECTED = (
    "A lexicon's columns are a phrase, a score (a signed number, or positive or negative) and perhaps a whole count. "
    "Mend the file, or name its columns in a header: phrase, score, count."
)


class Entry(NamedTuple):
    """A phrase, its signed score, and how often it was seen. A count of 0 means that none is known."""

    phrase: str
    score: float
    occurrences: int = 0


@dataclasses.dataclass(frozen=True)
class Lexicon:
    """Phrases with scores, in a form that is looked up a whole array at a time.

    Attributes:
      index: Gives every phrase a row.
      scores: Each row's score. It is NaN on a row that is only a word or a prefix of some entry.
      counts: How often each row's phrase was seen, or 0.
    """

    index: PhraseIndex
    scores: Float[np.ndarray, "rows"]
    counts: Int[np.ndarray, "rows"]

    @classmethod
    def from_words(
        cls, phrases: list[Words], scores: Float[np.ndarray, "phrases"], counts: Int[np.ndarray, "phrases"]
    ) -> "Lexicon":
        """Builds a lexicon from tokenised phrases. A repeated one gets the mean score, weighted by counts."""
        index, rows = PhraseIndex.build(phrases)
        weights = np.maximum(counts, 1)
        with np.errstate(invalid="ignore"):
            mean = np.bincount(rows, scores * weights, len(index)) / np.bincount(rows, weights, len(index))
        return cls(index, mean.astype(np.float32), np.bincount(rows, counts, len(index)).astype(np.int32))

    @classmethod
    def from_entries(cls, entries: Iterable[Entry], style: Style) -> "Lexicon":
        """Builds a lexicon from entries, each tokenised as running text would be."""
        kept = [(words, entry) for entry in entries if (words := phrase_words(entry.phrase, style))]
        scores = np.array([entry.score for _, entry in kept])
        return cls.from_words([words for words, _ in kept], scores, np.array([entry.occurrences for _, entry in kept]))

    def keep(self, mask: Bool[np.ndarray, "rows"]) -> "Lexicon":
        """A lexicon of only the entries that `mask` marks."""
        rows = np.flatnonzero(mask & ~np.isnan(self.scores))
        phrases = self.index.phrases()
        return Lexicon.from_words([phrases[row] for row in rows], self.scores[rows], self.counts[rows])

    def entries(self) -> Iterator[Entry]:
        """Yields the entries from the most positive to the most negative."""
        phrases = self.index.phrases()
        for row in np.argsort(-self.scores, kind="stable")[: np.isfinite(self.scores).sum()]:
            yield Entry(" ".join(phrases[row]), float(self.scores[row]), int(self.counts[row]))

    def to_arrays(self) -> storage.Arrays:
        return {**vars(self), "index": self.index.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: storage.Arrays) -> "Lexicon":
        return cls(PhraseIndex.from_arrays(arrays["index"]), arrays["scores"], arrays["counts"])


def write_lexicon(entries: Iterable[Entry], path: PathLike) -> None:
    """Writes a TSV of phrase, score and count, which `read_lexicon` reads back."""
    with open_output(path) as stream:
        stream.write("phrase\tscore\tcount\n")
        for phrase, score, count in entries:
            # A leading space keeps a spreadsheet from running the cell, and the reader ignores it.
            guard = " " if phrase[0] in '=+-@"' else ""
            stream.write(f"{guard}{phrase}\t{score:.6g}\t{count}\n")


def _score(cell: str) -> float:
    """A number, or the score of a class such as `positive`. NaN for anything else."""
    number = labels.number_in(cell)
    return _WORD_SCORES.get(labels.standard_name(cell) or "", math.nan) if number is None else number


def _find_header(rows: list[Record]) -> tuple[list[int], list[Record]] | None:
    """The columns of the phrase, the score and the count (-1 if it has none), and the rows below the header."""
    for place, (_, cells) in enumerate(rows[:20]):
        columns = [next((n for n, cell in enumerate(cells) if labels.fold(cell) in names), -1) for names in _HEADINGS]
        if min(columns[:2]) >= 0:
            return columns, rows[place + 1 :]
    return None


def _are_associations(rows: list[Record]) -> bool:
    """Whether rows are a word, a category and 0 or 1 for whether they go together, as in NRC's emotion lexicon."""
    flags = {cells[2] if len(cells) == 3 and labels.number_in(cells[1]) is None else "" for _, cells in rows}
    return "0" in flags and flags <= {"0", "1"}


def _headerless_count(cells: list[str]) -> str:
    """The count of a row without a header. One that is no whole number makes the row an error."""
    rest = cells[2:]
    while rest and not rest[-1]:
        rest.pop()
    if len(rest) == 2 and all(cell.isdecimal() and len(cell) < 10 for cell in rest):
        return str(sum(map(int, rest)))  # NRC's PMI lexicons count positive and negative texts apart.
    if len(rest) == 2 and rest[1].startswith("["):
        return ""  # VADER's has the spread of its ratings, and then the ratings.
    return "|".join(rest)


def read_lexicon(path: PathLike) -> list[Entry]:
    """Reads a user's lexicon.

    Args:
      path: A table of phrase, score and an optional count, in that order unless a header gives another.
        A score is a number or a class such as `positive`. NRC's and VADER's published layouts are read too.

    Raises:
      UserError: If a row does not fit, or the scores are plainly something else, such as ids.
    """
    records = read_records(path, lambda cell: math.isfinite(_score(cell)))
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in records]
    header = _find_header(rows)
    columns, rows = header or ([0, 1, -1], rows)
    total = len(rows)
    if columns == [0, 1, -1] and _are_associations(rows):
        rows = [(line, cells[:2]) for line, cells in rows if cells[2] == "1" and labels.is_standard(cells[1])]
    entries = []
    for line, cells in rows:
        phrase, score, count = (cells[column] if 0 <= column < len(cells) else "" for column in columns)
        count = _THOUSANDS.sub("", count if header else _headerless_count(cells)).removesuffix(".0") or "0"
        if not (phrase and abs(_score(score)) < 1e30 and count.isdecimal() and len(count) < 10):
            raise UserError(f"{path}, line {line}: found {' | '.join(cells)[:80]!r}. {_EXPECTED}")
        entries.append(Entry(phrase, _score(score), int(count)))
    if not entries:
        raise UserError(f"{path} has no entries. {_EXPECTED}")
    *others, last = entries
    if labels.fold(last.phrase) == "total" and math.isclose(last.score, sum(entry.score for entry in others)):
        raise UserError(f"{path}, line {rows[-1][0]}: this looks like a row of totals. Remove it, or move it up.")
    _check_scores(entries, str(path), stated=bool(header))
    skipped = f"{total - len(entries):,}" + ": they tie no word to a polarity" * (total > len(entries))
    log.info(f"{path}: phrase from column {columns[0] + 1}, score from column {columns[1] + 1}.")
    log.info(f"{path}: read {len(entries):,} rows, skipped {skipped}.")
    return entries


def _check_scores(entries: list[Entry], name: str, stated: bool) -> None:
    """Refuses ids in the place of phrases or scores, as the treebank's `phrase|id` has, and doubts one-sided scores."""
    scores = [entry.score for entry in entries]
    if len(entries) > 1 and all(entry.phrase.isdecimal() for entry in entries):
        raise UserError(f"{name} has numbers where the phrases should be. {_EXPECTED}")
    if min(scores) < 0:
        return
    could_be_ids = len(set(scores)) == len(scores) and max(scores) > 10
    if not stated and all(score.is_integer() for score in scores) and (could_be_ids or max(scores) > 100):
        raise UserError(f"{name}: the second column looks like ids or counts, not scores. {_EXPECTED}")
    if max(scores) > 0 and len(set(scores)) > 1:
        log.warning(f"{name}: no score is below 0, so no phrase counts as negative. Centre the scale on 0.")
