"""What a column holds, judged from its first cells: prose, labels, numbers or ids."""

import re
from collections.abc import Callable, Sequence

from phrasewise_core.text.labels import is_standard, number_in

# A row's cells, with the line on which it starts.
Record = tuple[int, list[str]]

_MOST = 0.8
_LONGEST_VALUE = 48
_NUMBER = re.compile(r"[-+−$€£#]?[.,]?\d[\d\s.,:/_+\-]*+(?:[eE][-+]?\d+|%)?")
_CALENDAR = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6})"
_CLOCK = r"(?:(?:T|,? )\d\d?:\d\d[\d:.]*(?: ?(?:[A-Z]{1,4}|[ap]m|[-+][\d:]+))*)?"
_DATE = re.compile(
    rf"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
    rf"(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{1,4}}|{_CALENDAR}\.? \d\d?|\d\d?[- ]{_CALENDAR}(?:-\d{{2,4}})?)"
    rf"(?:,? \d{{4}})?{_CLOCK}(?: \d{{4}})?"
)
_CODE = re.compile(r"(?:https?://\S*|(?=\S*\d)[\w.:/@+=\-]+)", re.ASCII)
_ANSWERS = frozenset(["yes", "no", "y", "n", "true", "false"])
_MISSING = frozenset(["", "na", "n/a", "nan", "null", "none", "-", "?"])
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u9fff]")


class Nested(str):
    """A JSON list or object, written out as a cell. It can be kept as a column but is never a text."""

    __slots__ = ()


def is_date(cell: str) -> bool:
    return len(cell) <= _LONGEST_VALUE and bool(_DATE.fullmatch(cell))


def is_label(cell: str) -> bool:
    """Whether a cell spells a standard class, such as `positive` or `NEG`."""
    return len(cell) <= _LONGEST_VALUE and is_standard(cell)


def is_figure(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return len(cell) <= _LONGEST_VALUE and bool(_NUMBER.fullmatch(cell) or _DATE.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Whether a cell is plainly neither a text nor a column's name."""
    return is_figure(cell) or is_label(cell) or cell.lower() in _ANSWERS


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or one of the ways in which programs write that."""
    return cell.lower() in _MISSING


def word_count(cell: str) -> float:
    """About how many words a cell has, also in scripts that write no spaces."""
    return max(len(cell.split()), 0 if cell.isascii() else len(_UNSPACED.findall(cell)) / 2)


class Column:
    """The filled cells among a column's first rows, and what they say about the whole column."""

    def __init__(self, rows: Sequence[list[str]], number: int) -> None:
        found = [cells[number] for cells in rows if number < len(cells)]
        self.nested = any(isinstance(cell, Nested) for cell in found)
        self.cells = [cell for cell in map(str.strip, found) if not is_missing(cell)]
        self.sparse = 2 * len(self.cells) < len(rows)

    def mostly(self, test: Callable[[str], object], share: float = _MOST) -> bool:
        """Whether at least `share` of the filled cells pass a test."""
        return bool(self.cells) and sum(bool(test(cell)) for cell in self.cells) >= share * len(self.cells)

    @property
    def holds_words(self) -> bool:
        """Whether these could be texts: they are not numbers, dates, labels, ids, links or JSON."""
        return bool(self.cells) and not self.nested and not self.mostly(lambda c: is_value(c) or _CODE.fullmatch(c))

    @property
    def holds_prose(self) -> bool:
        """Whether these are words, and at least half of the cells have several."""
        return self.holds_words and self.mostly(lambda cell: word_count(cell) > 1, 0.5)

    @property
    def holds_grades(self) -> bool:
        """Whether these are whole numbers from -1 to 5, as stars and numbered classes are, and no running index."""
        numbers = [number_in(cell) for cell in self.cells]
        if not numbers or not set(numbers) <= set(range(-1, 6)):
            return False
        return len(numbers) < 3 or numbers != [(numbers[0] or 0) + step for step in range(len(numbers))]

    @property
    def repeats(self) -> bool:
        """Whether a few values recur, as a category's do."""
        return 2 * len(set(self.cells)) <= len(self.cells)

    @property
    def mean_words(self) -> float:
        return sum(map(word_count, self.cells)) / max(len(self.cells), 1)
