"""What a column holds, judged from its first cells: numbers, dates, ids, labels, names or prose."""

import functools
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from phrasewise_core.text.labels import is_standard

# The line on which a row starts, and its cells.
Record = tuple[int, list[str]]

_MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "?"])
_CALENDAR = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}|[ap]m)"
_KINDS = {
    "number": re.compile(r"[-+−$€£#]?[.,]?\d[\d\s.,]*+(?:[eE][-+]?\d+|%)?"),
    "date": re.compile(rf"(?=.*\d)(?:[\d\s.,:/+\-]|{_CALENDAR}|[A-Z]{{2,3}}T|UTC|[TZ])++"),
    "code": re.compile(r"https?://\S*|(?=\S*[\d@])[\w.:/@+=\-]+", re.ASCII),
}
# A word, or two characters of a script that writes no spaces.
_WORD = re.compile("[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\\s\u0e00-\u0eff\u3040-\u9fff]+")


def as_cell(value: Any) -> str:
    """A typed value as a CSV file would spell it. Any library's missing value is an empty cell."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    text = value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
    return "" if text in ("None", "nan", "NaT", "<NA>") else text.removesuffix(".0")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or one of the ways in which programs write that."""
    return cell.strip().lower() in _MISSING


def kind_of(cell: str) -> str:
    """`number`, `date`, `code` (an id, an address or a link), `label`, `json`, `words`, or nothing if it is missing."""
    cell = cell.strip()
    if is_missing(cell):
        return ""
    if cell.startswith(('{"', '[{"', '["', "[]")) and cell.endswith(("}", "]")):
        return "json"
    if len(cell) < 30 and is_standard(cell):
        return "label"
    return next((kind for kind, pattern in _KINDS.items() if len(cell) < 300 and pattern.fullmatch(cell)), "words")


def is_phrase(cell: str, fewest: int = 3) -> bool:
    """Whether a cell is running text of at least `fewest` words, unlike a name or an address with their capitals."""
    words = _WORD.findall(cell[:300])
    if len(words) < fewest + 3 * cell[:1].isdigit():  # A house's number starts it.
        return False
    if cell.isupper():
        return len(words) >= fewest + 2 and not any(map(str.isdigit, cell))
    lower, title = sum(word.islower() for word in words[1:]), sum(word.istitle() and word != "I" for word in words[1:])
    return lower > title or cell == cell.upper()  # Some scripts have no capitals.


class Column:
    """The filled cells among some rows of a column, and what they say about all of it."""

    def __init__(self, rows: Sequence[list[str]], number: int) -> None:
        self.cells = [cells[number].strip() for cells in rows if number < len(cells) and not is_missing(cells[number])]
        self.share_filled = len(self.cells) / max(len(rows), 1)
        self.distinct = set(self.cells)

    @functools.cached_property
    def kind(self) -> str:
        """The `kind_of` most cells, `words` for a mixture, or nothing for an empty column."""
        kinds = Counter(map(kind_of, self.cells[:100]))
        return next((kind for kind, count in kinds.items() if count >= 0.7 * kinds.total()), "words" if kinds else "")

    @property
    def holds_values(self) -> bool:
        return self.kind not in ("", "words")

    @functools.cached_property
    def holds_prose(self) -> bool:
        """Whether a third of the different cells are running text. Many a survey's answer is a single word."""
        return self.kind == "words" and self.share(is_phrase) >= 0.3

    @functools.cached_property
    def holds_choices(self) -> bool:
        """Whether a few short values recur, alone or in lists, as a category's or a Likert scale's do."""
        choices = {choice.strip() for cell in self.distinct for choice in re.split("[;,|]", cell)}
        short = sum(len(choice.split()) for choice in choices) < 6 * len(choices)
        return short and len(choices) <= min(len(self.cells) / 2, 15) and self.share(lambda c: c[-1] in ".!") < 0.5

    @property
    def mean_length(self) -> float:
        return sum(map(len, self.cells)) / max(len(self.cells), 1)

    def share(self, test: Callable[[str], object]) -> float:
        """The share of the different cells that pass a test."""
        return sum(bool(test(cell)) for cell in self.distinct) / max(len(self.distinct), 1)
