"""Cutting lines into cells at a separator, with or without CSV's rules for quotes."""

import csv
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator

from phrasewise_core.data.tables.values import Record, is_value
from phrasewise_core.errors import UserError
from phrasewise_core.limits import MAX_LINE_CHARACTERS, MAX_TEXT_CHARACTERS

# These are so common in prose that every writer quotes a cell that holds one.
CSV_SEPARATORS = (",", ";")
# No line holds this character, so a file cut at it has a single column.
NO_SEPARATOR = "\x00"

_INSIDE_QUOTES = re.compile(r'(?:[^"]++|"")*+')


def split_records(
    lines: Iterable[str], separator: str, width: int, name: str, *, strict: bool = True, spaced: bool = False
) -> Iterator[Record]:
    """Cuts lines into records. A blank line gives a record without cells.

    Args:
      lines: The file's lines, with their line feeds.
      separator: What stands between cells.
      width: The number of columns, which tells a stray quote from one that opens a cell.
      name: The file's name, for messages.
      strict: Whether a CSV file's quotes must balance. With other separators they never need to.
      spaced: Whether spaces after a CSV file's separators are to be dropped.
    """
    if separator in CSV_SEPARATORS:
        return _csv_records(lines, separator, name, strict, spaced)
    return _loosely_quoted_records(lines, separator, width)


def _csv_records(lines: Iterable[str], separator: str, name: str, strict: bool, spaced: bool) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{name}, line {line}: the quotes do not balance ({error}). "
            'Put the cell in quotes and write each " in it as "".'
        ) from error


def _loosely_quoted_records(lines: Iterable[str], separator: str, width: int) -> Iterator[Record]:
    """Records of a file that may or may not quote its cells: spreadsheets do, and SemEval's tweets do not."""
    numbered, ahead = enumerate(lines, 1), deque[tuple[int, str]]()

    def upcoming() -> Iterator[list[str]]:
        for place in itertools.count():
            ahead.extend(itertools.islice(numbered, int(place == len(ahead))))
            if place == len(ahead):
                return
            yield ahead[place][1].removesuffix("\n").split(separator)

    while entry := ahead.popleft() if ahead else next(numbered, None):
        number, line = entry[0], entry[1].removesuffix("\n")
        cells = line.split(separator) if line else []
        if '"' in line and (line[0] == '"' or separator + '"' in line):
            cells, taken = _unquote_record(cells, upcoming(), separator, width)
            for _ in range(taken):
                ahead.popleft()
        yield number, cells


def _closing_quote(piece: str, start: int) -> int:
    """Where the first quote that is not doubled stands from `start` on, or the length if there is none."""
    return _INSIDE_QUOTES.match(piece, start).end()  # type: ignore[union-attr]


def _unquote_record(
    first: list[str], upcoming: Iterator[list[str]], separator: str, width: int
) -> tuple[list[str], int]:
    """Takes the quotes off a record's cells, joining the pieces of a cell that holds separators or line breaks.

    Pieces are joined only if the quotes are well formed and no row is swallowed by it.

    Args:
      first: The record's first line, cut at every separator.
      upcoming: The lines after it, cut in the same way. They are read only as far as needed.
      separator: What stands between cells.
      width: The number of columns.

    Returns:
      The cells, and how many of the upcoming lines they took.
    """
    alone = [
        piece[1:-1].replace('""', '"')
        if piece.startswith('"') and _closing_quote(piece, 1) == len(piece) - 1
        else piece
        for piece in first
    ]
    cells: list[str] = []
    pieces, taken = deque(first), 0
    while pieces:
        piece = pieces.popleft()
        if not piece.startswith('"') or (end := _closing_quote(piece, 1)) < len(piece) - 1:
            cells.append(piece)
            continue
        parts, size = [piece], len(piece)
        while end == len(piece):
            parts.append(separator if pieces else "\n")
            if not pieces:
                line = next(upcoming, None)
                if line is None or size > MAX_TEXT_CHARACTERS or _are_two_rows(first, line, width):
                    return alone, 0
                pieces, taken = deque(line), taken + 1
            piece = pieces.popleft()
            parts.append(piece)
            end, size = _closing_quote(piece, 0), size + len(piece) + 1
        if end != len(piece) - 1:
            return alone, 0
        cells.append("".join(parts)[1:-1].replace('""', '"'))
    return (alone, 0) if _fills(first, width) and not _fills(cells, width) else (cells, taken)


def _fills(cells: list[str], width: int) -> bool:
    return len(cells) >= width and not any(cells[width:])


def _are_two_rows(first: list[str], second: list[str], width: int) -> bool:
    """Whether two lines are each a whole row, with ids and labels in the same columns."""

    def pattern(cells: list[str]) -> list[bool]:
        return [not cell or is_value(cell.strip()) for cell in cells[:width]]

    return 1 < width <= min(len(first), len(second)) and pattern(first) == pattern(second)
