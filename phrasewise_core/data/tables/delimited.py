"""Cutting lines into cells with `csv`, and finding the separator under which they make a table.

Sniffers, `csv`'s and CleverCSV's alike, cut a single column of prose at its commas. So we ask whether a table results.
"""

import contextlib
import csv
import dataclasses
import re
import shlex
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from phrasewise_core.data.tables.cells import Record, has_text_name, kind_of
from phrasewise_core.data.tables.header import Grid, find_header
from phrasewise_core.data.tables.options import TableOptions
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

    @property
    def description(self) -> str:
        return {"\t": "cut at tabs", NO_SEPARATOR: "a single column"}.get(self.separator, f"cut at {self.separator!r}")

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


def _cut(preview: Sequence[str], separator: str, asked: Sequence[str]) -> tuple[Dialect, Grid]:
    """The table that a file's first lines make under a separator."""
    # Spaces after the separator are layout if the first row and most others have them. Else they are in the cells.
    rows = [cells for _, cells in Dialect(separator).records(preview[:100], "", strict=False) if len(cells) > 1]
    spaced = [all(cell.startswith(" ") for cell in cells[1:]) for cells in rows]
    dialect = Dialect(separator, separator in CSV_SEPARATORS and any(spaced[:1]) and 2 * sum(spaced) > len(spaced))
    grid = find_header(list(dialect.records(preview, "", strict=False)), asked)
    if grid.names or separator in CSV_SEPARATORS:
        return dialect, grid
    if separator not in SEPARATORS:
        # Nobody quotes a text that holds a separator such as @, so the shortest rows show the width.
        width = min((len(cells) for cells in grid.rows if len(cells) > 1), default=1)
        return dialect, dataclasses.replace(grid, width=width, rows=[row for row in grid.rows if len(row) <= width])
    # Some of SemEval's files end each line with a tab, behind which a few lines have a date or more of the text.
    last = grid.columns[-1] if grid.width > 2 and grid.columns[-2].kind == "words" else None
    strays = bool(last and last.share_filled <= 0.5 and last.kind in ("", "words", "date"))
    return dialect, dataclasses.replace(grid, width=grid.width - strays)


def _plainness(table: tuple[Dialect, Grid], may_be_lines: bool) -> tuple[bool, ...]:
    """How plainly a grid is a table of several columns. It is empty for one that may be prose cut at its commas."""
    dialect, grid = table
    if grid.width < 2 or 2 * sum(len(cells) > 1 for cells in grid.rows) < len(grid.rows) - 1:
        return ()
    is_tab = dialect.separator == "\t"
    uneven = sum(len(cells) < grid.width or (not is_tab and any(cells[grid.width :])) for cells in grid.rows)
    regular = uneven <= 0.1 * len(grid.rows)
    kinds = {column.kind for column in grid.columns if column.holds_values and column.share_filled > 0.5}
    is_named = any(map(has_text_name, grid.names or ()))
    header = is_named or (bool(grid.names) and grid.certainty > 1)
    if may_be_lines:
        is_laid_out = is_named or (len(grid.rows) > (1 if is_tab else 2) and not dialect.spaced)
        valued = "label" in kinds or (bool(kinds) and is_laid_out)
        plain = (regular and valued) or (header and not dialect.spaced and (regular or grid.header_line == 1))
    else:
        plain = header or bool(kinds) or (not dialect.spaced and (regular or grid.header_line == 1))
    return (header, regular and not dialect.spaced, regular and bool(kinds), grid.names is not None, regular) * plain


def find_table(
    preview: Sequence[str], options: TableOptions, name: str, labelled: bool, may_be_lines: bool
) -> tuple[Dialect, Grid] | None:
    """The table that a file's first lines make under the stated separator, or else under the plainest.

    Returns:
      The dialect and the grid, or None for one text a line, which needs `may_be_lines` or `--input_format=text`.
    """
    if options.format == "text":
        return None
    stated, tried = options.separator_characters, CSV_SEPARATORS if options.format else SEPARATORS
    separators = [stated] if stated else [each for each in tried if any(each in line for line in preview)]
    tables = [_cut(preview, separator, options.columns) for separator in separators]
    tables = [table for table in tables if stated or _plainness(table, may_be_lines)]
    if not tables and may_be_lines:
        return None
    tables = tables or [_cut(preview, NO_SEPARATOR, options.columns)]
    dialect, grid = max(tables, key=lambda table: _plainness(table, may_be_lines))
    if not (stated or grid.certainty > 1) and (labelled or not options.columns) and (mark := _label_mark(preview)):
        hint = f"--separator={shlex.quote(mark)}"
        raise UserError(f"{name}: no comma, tab, semicolon or | sets the labels off. It seems to need {hint}.")
    if grid.width == 1 and grid.rows and (labelled or (options.separator and not grid.names)):
        cause = (
            f"{options.flag} leaves the lines in one piece" if options.format else "it seems to have a single column"
        )
        raise UserError(f"{name}: {cause}. Say what stands between its cells with --separator.")
    return dialect, grid


def _label_mark(preview: Sequence[str]) -> str:
    """What sets a label off on nearly every line, if it is nothing that is tried as a separator."""
    matches = (_OTHER_SEPARATOR.search(f"{line[:30]} {line[-30:]}".strip()) for line in preview if line.strip())
    marks = Counter(match[1] or match[2] if match else "" for match in matches)
    return next((mark for mark, count in marks.items() if count > 0.8 * marks.total()), "")
