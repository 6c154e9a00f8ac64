"""Choosing the columns that hold the texts and the labels."""

import difflib
from collections.abc import Iterable
from typing import NamedTuple

from phrasewise_core.data.tables.header import LABEL_NAMES, TEXT_NAMES, Grid, name_words
from phrasewise_core.data.tables.options import TableOptions
from phrasewise_core.data.tables.values import is_label
from phrasewise_core.errors import UserError
from phrasewise_core.text.labels import fold

# A column with one of these as its last word is taken for the labels only if it holds grades, such as stars.
_GRADE_WORDS = (*LABEL_NAMES, "star", "overall", "score", "liked")
_TWEET_ID_DIGITS = 15
_TELLING_ROWS = 10


class Layout(NamedTuple):
    """Where things stand in a table.

    Attributes:
      columns: The columns' names. Without a header they are `text`, `label` and `column_<number>`.
      text: The index of the texts' column.
      label: The index of the labels' column, if there is one.
      header_line: The header's line. It is 0 without a header, and -1 for JSON.
      spans: The index of the marked spans' column, if there is one.
    """

    columns: list[str]
    text: int
    label: int | None
    header_line: int
    spans: int | None = None


def choose_columns(grid: Grid, options: TableOptions, name: str, labelled: bool) -> Layout:
    """Takes the columns that the user gave; else those with a known name; else those that their values single out.

    Args:
      grid: The table's first rows.
      options: What the user stated.
      name: The file's name, for messages.
      labelled: Whether labels, or else marked spans, are needed.

    Raises:
      UserError: If a column is missing, or two could be meant.
    """
    place = f"{name}, line {grid.header_line}" if grid.header_line > 0 else name
    text = _stated(grid, options.text_column, "text_column", place)
    label = _stated(grid, options.label_column, "label_column", place)
    if text is not None and text == label:
        raise UserError(f"{place}: --text_column and --label_column are both {_describe(grid, [text])}. Change one.")
    if text is None:
        text = _only(grid, _text_candidates(grid, label, place), "text", place)
    spans = _spans_column(grid)
    if label is None:
        found = _label_candidates(grid, text, labelled)
        if labelled and not found and spans is None:
            raise UserError(
                f"{place}: found the texts in {_describe(grid, [text])} but no column of labels. "
                f"{_listing(grid)} Give it with --label_column."
            )
        if found and (labelled or len(found) == 1):
            label = _only(grid, found, "label", place)
    roles = {text: "text", label: "label"}
    names = grid.names or [roles.get(number, f"column_{number + 1}") for number in range(grid.width)]
    return Layout(names, text, label, grid.header_line, spans)


def _describe(grid: Grid, numbers: Iterable[int]) -> str:
    return " or ".join(
        f"{grid.names[number]} (column {number + 1})" if grid.names and grid.names[number] else f"column {number + 1}"
        for number in numbers
    )


def _listing(grid: Grid) -> str:
    if grid.names:
        return f"The columns are: {', '.join(name[:40] for name in grid.names[:40])}."
    return f"There seems to be no header, and the first row is {[cell[:40] for cell in grid.rows[0][:12]]}."


def _only(grid: Grid, found: list[int], role: str, place: str) -> int:
    if len(found) > 1:
        raise UserError(f"{place}: the {role} could be {_describe(grid, found)}. Choose with --{role}_column.")
    return found[0]


def _stated(grid: Grid, asked: str, flag: str, place: str) -> int | None:
    """The column that a flag gives: by a name in the header, or else by number."""
    if not asked:
        return None
    names = grid.names or []
    found = [number for number, name in enumerate(names) if name == asked]
    found = found or [number for number, name in enumerate(names) if fold(name) == fold(asked)]
    if found:
        return _only(grid, found, flag.removesuffix("_column"), place)
    if asked.isdecimal() and 0 < int(asked) <= grid.width:
        return int(asked) - 1
    if asked.isdecimal():
        remedy = f"Give a number from 1 to {grid.width}, or --separator if the cells are cut wrongly."
    elif nearest := difflib.get_close_matches(asked, names, 1):
        remedy = f"Did you mean {nearest[0]}?"
    else:
        remedy = "Give one of these names, or a number." if names else "Give the column's number."
    raise UserError(f"{place}: there is no column {asked} for --{flag}. {_listing(grid)} {remedy}")


def _text_candidates(grid: Grid, label: int | None, place: str) -> list[int]:
    """The columns that the best kind of evidence points to. There is at least one."""
    columns, names = grid.columns, grid.names or [""] * grid.width
    free = [number for number in range(grid.width) if number != label and not _is_topic(grid, number)]
    prose = [number for number in free if columns[number].holds_prose]

    def suits(number: int) -> bool:
        """A name is not enough: a column called `feedback` may hold 0 and 1, or a few fixed answers."""
        column = columns[number]
        if not column.cells:
            return not prose
        return column.holds_words and (number in prose or not (prose and column.repeats))

    if exact := [number for number in free if fold(names[number]) == "text" and not columns[number].nested]:
        doubtful = len(columns[exact[0]].cells) >= _TELLING_ROWS and not columns[exact[0]].holds_words
        return sorted({*exact, *prose}) if doubtful else exact
    named = [number for number in free if fold(names[number]) in TEXT_NAMES]
    compound = [number for number in free if set(name_words(names[number])[-1:]) & set(TEXT_NAMES)]
    if found := list(filter(suits, named)) or list(filter(suits, compound)):
        return found
    prose = [number for number in prose if not columns[number].sparse] or prose
    longest = max((columns[number].mean_words for number in prose), default=0)
    # Names, places and topics have a few words, where texts have many.
    found = [n for n in prose if columns[n].mean_words > min(4, longest / 2) or columns[n].mean_words == longest]
    found = [number for number in found if not columns[number].repeats] or found
    if not grid.names and found[-1:] == [grid.width - 1] and any(column.mostly(is_label) for column in columns):
        return found[-1:]  # SemEval's layouts end with the text.
    words = [number for number in free if columns[number].holds_words and fold(names[number]) not in LABEL_NAMES]
    if not (found or words or grid.names) and grid.width == 2 and columns[1].mostly(is_label):
        words = [] if columns[0].mostly(lambda cell: cell.replace("_", "").isdecimal()) else [0]  # As in `10/10`.
    found = found or words
    if found and grid.names and grid.width > 2 and _are_names(grid, found):
        raise UserError(f"{place}: no column plainly holds the texts. {_listing(grid)} Choose with --text_column.")
    if found:
        return found
    if not grid.rows:
        raise UserError(f"{place}: the file has a header but no rows. Give a file with at least one.")
    if any(columns[number].nested for number in free):
        remedy = "A text must be a JSON string, not a list or an object."
    else:
        remedy = "If it has only the ids of tweets, fetch their texts first. Otherwise give --text_column."
    raise UserError(f"{place}: the file has no text, only ids, numbers or labels. {_listing(grid)} {remedy}")


def _are_names(grid: Grid, numbers: list[int]) -> bool:
    """Whether columns are so short that they more likely hold people, places or categories than texts."""
    return all(grid.columns[n].mean_words < (2.5 if len(grid.rows) >= _TELLING_ROWS else 1.5) for n in numbers)


def _is_topic(grid: Grid, number: int) -> bool:
    """Whether a column is SemEval's topic, which stands between a tweet's id and its label."""
    columns = grid.columns
    return (
        grid.names is None
        and columns[0].mostly(lambda cell: cell.isdecimal() and len(cell) >= _TWEET_ID_DIGITS)
        and any(column.mostly(is_label) or column.holds_grades for column in columns[number + 1 :])
        and columns[number].mean_words < 2.5
        and (columns[number].repeats or columns[number].mostly(str.islower))
    )


def _label_candidates(grid: Grid, text: int, labelled: bool) -> list[int]:
    """The columns that the best kind of evidence points to. Numbers count as labels only where labels are needed."""
    columns, names = grid.columns, grid.names or [""] * grid.width
    # A model's own answers are never taken for the right ones.
    free = [number for number in range(grid.width) if number != text and not fold(names[number]).startswith("predict")]
    for wanted in (LABEL_NAMES[:1], LABEL_NAMES):
        if found := [number for number in free if fold(names[number]) in wanted]:
            return found
    spelled = [number for number in free if columns[number].mostly(is_label, 0.6)]
    if found := [number for number in spelled if not columns[number].sparse] or spelled:
        return found if grid.names else found[-1:]
    if not labelled:
        return []
    graded = [number for number in free if columns[number].holds_grades]
    return [number for number in graded if not grid.names or set(name_words(names[number])[-1:]) & set(_GRADE_WORDS)]


def _spans_column(grid: Grid) -> int | None:
    """JSON's key `spans`, or a column of that name that holds JSON objects."""
    for number, name in enumerate(grid.names or []):
        if fold(name) == "spans" and (
            grid.header_line < 0 or any(cell.startswith('[{"') for cell in grid.columns[number].cells)
        ):
            return number
    return None
