"""Cutting lines into cells with `csv`, and finding the separator under which they make a table."""

import contextlib
import csv
import dataclasses
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from phrasewise_core.data.tables.cells import Record, kind_of
from phrasewise_core.data.tables.header import Grid, find_header, has_text_name
from phrasewise_core.errors import UserError

# The rarer a character is in prose, the more it says to find it on every line.
SEPARATORS = ("\t", "|", ";", ",")
# These are so common in prose that every writer quotes a cell that holds one.
CSV_SEPARATORS = (";", ",")
# No decoded line holds this character, so a file that is cut at it has a single column.
NO_SEPARATOR = "\ud800"

_MOST_LINES_IN_A_CELL = 1000
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_LABEL, _MARKS = r"(?i:positive|negative|neutral|pos|neg|-?\d)", r"[@#~^*=:/\\$%&+<>]{1,3}"
_OTHER_SEPARATOR = re.compile(rf"({_MARKS}) ?{_LABEL}$|^{_LABEL} ?({_MARKS})")


class Dialect(NamedTuple):
    """What stands between a file's cells. `spaced` says that a space follows it, as people type CSV."""

    separator: str
    spaced: bool = False

    def records(self, lines: Iterable[str], name: str, strict: bool = True) -> Iterator[Record]:
        """Cuts lines into records. If `strict`, a CSV file's quotes must balance; other files' never need to."""
        csv.field_size_limit(2**31 - 1)
        if self.separator not in CSV_SEPARATORS:
            yield from _loosely_quoted(lines, self.separator)
            return
        reader, line = csv.reader(lines, delimiter=self.separator, skipinitialspace=self.spaced, strict=strict), 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            remedy = 'Put the cell in quotes and write each " in it as "".'
            raise UserError(f"{name}, line {line}: the quotes do not balance ({error}). {remedy}") from error


def _loosely_quoted(lines: Iterable[str], separator: str) -> Iterator[Record]:
    """Records of a file that may or may not quote its cells: spreadsheets do, and SemEval's tweets do not.

    A record is read as CSV if its quotes are well formed and swallow no other row. Otherwise they are part of the text.
    """
    numbered, ahead = enumerate(lines, 1), deque[tuple[int, str]]()

    def take() -> tuple[int, str] | None:
        return ahead.popleft() if ahead else next(numbered, None)

    def offer(taken: list[tuple[int, str]]) -> Iterator[str]:
        yield taken[0][1].replace(separator, NO_SEPARATOR)
        while len(taken) < _MOST_LINES_IN_A_CELL and (entry := take()):
            taken.append(entry)
            yield entry[1].replace(separator, NO_SEPARATOR)

    def shape(line: str) -> list[bool]:
        return [kind_of(cell) == "words" for cell in line.split(separator)]

    while entry := take():
        line = entry[1].removesuffix("\n")
        cells = line.split(separator) if line else []
        if '"' in line and (line[0] == '"' or separator + '"' in line):
            taken, quoted = [entry], []
            with contextlib.suppress(csv.Error):
                quoted = next(csv.reader(offer(taken), delimiter=NO_SEPARATOR, strict=True))
            is_whole = len(cells) >= max(len(quoted), 2)
            if quoted and not (is_whole and any(shape(other) == shape(line) for _, other in taken[1:])):
                cells = [cell.replace(NO_SEPARATOR, separator) for cell in quoted]
            else:
                ahead.extendleft(reversed(taken[1:]))
                cells = [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]
        yield entry[0], cells


def dialect_of(preview: Sequence[str], separator: str) -> Dialect:
    """Spaces after the separator are layout if the first row and most others have them. Else they are in the cells."""
    rows = [cells for _, cells in Dialect(separator).records(preview[:100], "", strict=False) if len(cells) > 1]
    spaced = [all(cell.startswith(" ") for cell in cells[1:]) for cells in rows]
    return Dialect(separator, separator in CSV_SEPARATORS and any(spaced[:1]) and 2 * sum(spaced) > len(spaced))


def cut(preview: Sequence[str], dialect: Dialect, asked: Sequence[str]) -> Grid:
    """The table that a file's first lines make under a dialect."""
    grid = find_header(list(dialect.records(preview, "", strict=False)), asked)
    if grid.names or dialect.separator in CSV_SEPARATORS:
        return grid
    if dialect.separator not in SEPARATORS:
        # Nobody quotes a text that holds a separator such as @, so the shortest rows show the width.
        width = min((len(cells) for cells in grid.rows if len(cells) > 1), default=1)
        return dataclasses.replace(grid, width=width, rows=[cells for cells in grid.rows if len(cells) <= width])
    # Some of SemEval's files end each line with a tab, behind which a few lines have a date or more of the text.
    last = grid.columns[-1] if grid.width > 2 and grid.columns[-2].kind == "words" else None
    strays = bool(last and last.share_filled <= 0.5 and last.kind in ("", "words", "date"))
    return dataclasses.replace(grid, width=grid.width - strays)


def find_table(preview: Sequence[str], separators: Sequence[str], asked: Sequence[str], doubt: int) -> Dialect | None:
    """The dialect under which the first lines make the plainest table of several columns, if they make any.

    Args:
      preview: The file's first lines.
      separators: Those to try. Of two that do as well, the earlier wins.
      asked: The columns that the user gave.
      doubt: 0 for a file that must be a table, 1 if it may be one text a line, and 2 if its name says that it is.
    """
    found: dict[Dialect, tuple[bool, ...]] = {}
    for dialect in (dialect_of(preview, each) for each in separators if any(each in line for line in preview)):
        grid = cut(preview, dialect, asked)
        if grid.width < 2 or 2 * sum(len(cells) > 1 for cells in grid.rows) < len(grid.rows) - 1:
            continue
        surplus = [dialect.separator != "\t" and any(cells[grid.width :]) for cells in grid.rows]
        regular = sum(len(cells) < grid.width for cells in grid.rows) + sum(surplus) <= 0.1 * len(grid.rows)
        kinds = {column.kind for column in grid.columns if column.holds_values and column.share_filled > 0.5}
        header = grid.names is not None and (grid.certainty > 1 or any(map(has_text_name, grid.names)))
        valued = "label" in kinds or (kinds and len(grid.rows) > 1 and dialect.separator == "\t")
        if doubt == 2:
            plain = regular and (valued or (header and (kinds or dialect.separator == "\t")))
        elif doubt:
            is_first = header and not dialect.spaced and dialect.separator in preview[0]
            plain = is_first or (regular and (header or valued or (kinds and len(grid.rows) > 2)))
        else:
            plain = header or kinds or (not dialect.spaced and (regular or grid.header_line == 1))
        if plain:
            found[dialect] = (header, regular and bool(kinds), grid.names is not None, regular)
    return max(found, key=found.__getitem__, default=None)


def separator_hint(preview: Sequence[str]) -> str:
    """The flag to suggest if the lines have labels set off by a character that is never tried, else nothing."""
    lines = [line.strip() for line in preview if line.strip()]
    matches = (_OTHER_SEPARATOR.search(f"{line[:30]} {line[-30:]}") for line in lines)
    found = Counter(match[1] or match[2] for match in matches if match)
    hints = (mark if mark in "@:" else repr(mark) for mark, count in found.items() if count > 0.8 * len(lines))
    return next((f"--separator={hint}" for hint in hints), "")
