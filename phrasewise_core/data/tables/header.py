"""Finding the row that names a table's columns, or that there is none."""

import dataclasses
import functools
import re
from collections import Counter
from collections.abc import Sequence

from phrasewise_core.data.tables.options import TableOptions
from phrasewise_core.data.tables.values import Column, Record, is_figure, is_label, is_missing, is_value
from phrasewise_core.text.labels import fold

TEXT_NAMES = ("text", "sentence", "tweet", "review", "comment", "content", "body", "message", "phrase", "feedback",
              "review text", "tweet text", "full text")  # fmt: skip
LABEL_NAMES = ("label", "sentiment", "polarity", "class", "category", "target", "rating", "stars", "labels")

_SEARCHED_ROWS = 20
_NAME_WORDS = frozenset([*TEXT_NAMES, *LABEL_NAMES, "id", "score"])
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|[./]")


@dataclasses.dataclass(frozen=True)
class Grid:
    """A table's first rows, parted into the header and the data.

    Attributes:
      names: The header's cells, or None if there is no header.
      header_line: The header's line. It is 0 without a header, and -1 for JSON's keys, which stand on no line.
      rows: The filled rows below the header.
      width: The number of columns.
      named: How much of the header was known by name: 0 (none), 1 (a column) or 2 (both, or those asked for).
    """

    names: list[str] | None
    header_line: int
    rows: list[list[str]]
    width: int
    named: int = 0

    @functools.cached_property
    def columns(self) -> list[Column]:
        return [Column(self.rows, number) for number in range(self.width)]

    @property
    def regular(self) -> bool:
        """Whether nearly every row has a cell for each column, and no more."""
        whole = sum(len(cells) >= self.width and not "".join(cells[self.width :]).strip() for cells in self.rows)
        return whole >= 0.9 * len(self.rows)


def name_words(name: str) -> list[str]:
    """The words of a column's name, in the singular: `verified_reviews` and `VerifiedReview` give the same."""
    return [word if word in _NAME_WORDS else word.removesuffix("s") for word in fold(_HUMP.sub(" ", name)).split()]


def find_header(preview: Sequence[Record], options: TableOptions) -> Grid:
    """Parts a table's first records into any titles, the header and the data.

    The header is the row with the names that the user gave; else one with names that we know; else a first row
    that is unlike the rest. A column given by number is never looked for among the cells.
    """
    filled = [(line, cells) for line, cells in preview if "".join(cells).strip()]
    rows = [cells for _, cells in filled]
    width = _usual_width(rows)
    place, named = _named_header(rows, options, width)
    if place is None:
        place = _unlike_first_row(rows, width, options.text_column.isdecimal())
        # A row that names groups of columns has gaps, and the header follows it.
        while (
            place is not None and _filled(rows[place]) < width - 1 and _unlike_first_row(rows[place + 1 :], width) == 0
        ):
            place += 1
    if place is None:
        return Grid(None, 0, rows, width)
    names, below = [cell.strip() for cell in rows[place]], rows[place + 1 :]
    below = [cells for cells in below if cells != rows[place]]
    if _has_row_names(names, below):
        names = ["", *names]
    return Grid(names, filled[place][0], below, len(names), named)


def _usual_width(rows: Sequence[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width > 1, -width), default=0)


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _named_header(rows: list[list[str]], options: TableOptions, width: int) -> tuple[int | None, int]:
    """The place of the row that names columns, and `Grid.named` for it."""
    stated = [column for column in (options.text_column, options.label_column) if column]
    asked = {fold(column) for column in stated if not column.isdecimal()}
    found: list[tuple[bool, bool, int, int]] = []
    data_above = False
    for place, cells in enumerate(rows[:_SEARCHED_ROWS]):
        folded = {fold(cell) for cell in cells if len(cell) < 1000}
        has_asked, has_values = bool(asked) and asked <= folded, any(is_value(cell.strip()) for cell in cells)
        named = 2 if has_asked else sum(not folded.isdisjoint(names) for names in (TEXT_NAMES, LABEL_NAMES))
        # One known word may just be somebody's text, so the rows above must look like titles.
        as_wide = sum(_filled(above) >= _filled(cells) for above in rows[:place])
        at_text = cells[int(options.text_column) - 1 :][:1] if options.text_column.isdecimal() else []
        could_be_data = has_values or data_above or as_wide > (0 if stated else 2) or not all(map(_is_name, at_text))
        if named == 2 or (named and not could_be_data):
            found.append((has_asked, _filled(cells) > 1, named, -place))
        data_above |= has_values and _filled(cells) >= max(width, 2)
    if not found:
        return None, 0
    _, several, named, place = max(found)
    # A title such as "Review" may stand above a header whose names we do not know.
    if not several and named == 1 and (lower := _unlike_first_row(rows, width)) is not None and lower > -place:
        return lower, 0
    return -place, named


def _unlike_first_row(rows: list[list[str]], width: int, by_number: bool = False) -> int | None:
    """The place of the first row that is no title, if it has words where the rows below have values."""
    start = next((place for place, cells in enumerate(rows[:_SEARCHED_ROWS]) if _filled(cells) > 1), None)
    if start is None or any(is_value(cell.strip()) for cells in rows[:start] for cell in cells):
        return None
    first, below = [cell.strip() for cell in rows[start]], rows[start + 1 :]
    if first[first[0] == "" :] == [str(number) for number in range(len(first) - (first[0] == ""))]:
        # pandas numbers the columns that have no name.
        return start if any(Column(below, number).holds_words for number in range(width)) else None
    if any(map(is_value, first)):
        return None
    name_like = all(map(_is_name, first))
    if name_like and (_has_row_names(first, below) or any(map(_is_compound_name, first))):
        return start
    for number, cell in enumerate(first):
        column = Column(below, number)
        if is_missing(cell) or cell in column.cells:
            continue
        is_name = name_like or not _NAME_WORDS.isdisjoint(name_words(cell))
        if column.mostly(is_label) and is_name:
            return start
        # Whoever gives columns by number most likely has no header, so it takes more to find one.
        if column.mostly(is_figure) and not cell[0].isdigit() and (is_name or not by_number):
            return start
        if name_like and column.repeats and len(column.cells) > (_SEARCHED_ROWS if by_number else 3):
            return start
    return None


def _is_compound_name(cell: str) -> bool:
    """Whether a cell is an identifier such as `review_body`, or just `id`."""
    words = name_words(cell)
    return cell.isidentifier() and (len(words) > 1 or words == ["id"]) and not _NAME_WORDS.isdisjoint(words)


def _is_name(cell: str) -> bool:
    words = cell.split()
    return len(words) < 2 or (len(words) < 4 and not _NAME_WORDS.isdisjoint(name_words(cell)))


def _has_row_names(names: list[str], below: list[list[str]]) -> bool:
    """Whether each row starts with a number that the header has no cell for, as R's `write.table` leaves it."""
    whole = [cells for cells in below[:-1] or below if len(cells) == len(names) + 1 and cells[-1]]
    numbers = {cells[0] for cells in whole if cells[0].isdecimal()}
    return bool(below) and len(numbers) >= max(0.9 * (len(below) - 1), 1) and "1" in numbers
