"""Finding what separates a text file's cells, or that it is no table at all."""

import csv
import dataclasses
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from phrasewise_core.data.tables.delimited import CSV_SEPARATORS, NO_SEPARATOR, split_records
from phrasewise_core.data.tables.header import Grid, find_header
from phrasewise_core.data.tables.options import TableOptions
from phrasewise_core.data.tables.values import is_date, is_label, is_value

# The rarer a character is in prose, the more it says to find it on every line.
USUAL_SEPARATORS = ("\t", "|", ";", ",")

_LABEL = r"(?i:positive|negative|neutral|pos|neg|-?\d)"
_MARKS = r"[@#~^*=:/\\$%&+<>]{1,3}"
_OTHER_SEPARATOR = re.compile(rf"({_MARKS}) ?{_LABEL}\s*$|^{_LABEL} ?({_MARKS})|^(?:text|label)({_MARKS}| )\w+$")


class Cut(NamedTuple):
    """A file's first lines, cut at one separator. `spaced` says that a space follows it, as people type CSV."""

    separator: str
    spaced: bool
    grid: Grid


def best_cut(preview: Sequence[str], options: TableOptions, suffix: str, name: str) -> Cut:
    """Cuts the first lines at the separator that the user gave, or else at the one that shows a table best.

    Args:
      preview: The file's first lines.
      options: What the user stated. `csv` allows commas and semicolons, as spreadsheets write either.
      suffix: The file's extension. It only settles close cases, since many a `.csv` holds tabs.
      name: The file's name, for messages.
    """
    stated = options.separator_characters or {"tsv": "\t"}.get(options.input_format)
    if stated:
        return _cut(preview, stated, options, name)
    allowed = CSV_SEPARATORS if options.input_format == "csv" else USUAL_SEPARATORS
    cuts = [_cut(preview, each, options, name) for each in allowed if any(each in line for line in preview)]
    single = _cut(preview, "," if options.input_format == "csv" else NO_SEPARATOR, options, name)
    needed = max((int(n) for n in (options.text_column, options.label_column) if n.isdecimal()), default=0)

    def evidence(cut: Cut) -> tuple[int, ...]:
        grid = cut.grid
        several = grid.width > 1
        regular, valued = several and grid.regular, several and has_values(grid)
        expected = {".csv": ","}.get(suffix) == cut.separator
        return (
            grid.named * several,
            regular and cut.separator == "\t" and grid.header_line <= 1,
            several and grid.names is not None,
            grid.named,
            valued and regular,
            valued,
            grid.width >= needed,
            regular or (expected and all(len(cells) > 1 for cells in grid.rows)),
            not several,
        )

    return max([*(cut for cut in cuts if cut.grid.width > 1), single], key=evidence)


def _cut(preview: Sequence[str], separator: str, options: TableOptions, name: str) -> Cut:
    spaced = separator in CSV_SEPARATORS and _is_spaced(preview, separator)
    width = _first_width(preview, separator)
    records = list(split_records(preview, separator, width, name, strict=False, spaced=spaced))
    grid = find_header(records, options)
    if grid.names is None and separator not in CSV_SEPARATORS and grid.rows:
        if separator in USUAL_SEPARATORS:
            grid = dataclasses.replace(grid, width=_used_width(grid))
        else:
            # Nobody quotes a text that holds a separator such as @, so the shortest rows show the width.
            width = min((len(cells) for cells in grid.rows if len(cells) > 1), default=1)
            grid = dataclasses.replace(grid, width=width, rows=[cells for cells in grid.rows if len(cells) <= width])
    return Cut(separator, spaced, grid)


def _used_width(grid: Grid) -> int:
    """The width of a file without a header, less the tab that ends each line of some, and what strays in behind it."""
    columns = grid.columns.copy()
    while len(columns) > 1 and not columns[-1].cells:
        columns.pop()
    *_, before, last = [columns[0], *columns]
    strays = last.sparse and before.holds_prose and (last.holds_words or last.mostly(is_date))
    return len(columns) - strays


def _first_width(preview: Sequence[str], separator: str) -> int:
    """The commonest number of cells under CSV's rules, which is good enough to tell stray quotes by."""
    if separator in CSV_SEPARATORS or separator == NO_SEPARATOR:
        return 1
    lines = [line.replace("\t", " ").replace(separator, "\t") for line in preview] if separator != "\t" else preview
    try:
        widths = Counter(len(cells) for cells in csv.reader(lines, delimiter="\t") if cells)
    except csv.Error:
        widths = Counter(line.count(separator) + 1 for line in preview)
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _is_spaced(preview: Sequence[str], separator: str) -> bool:
    """Whether the spaces after separators are layout. In a file that a program wrote they belong to the cells."""
    kept, dropped = (
        [cells for _, cells in split_records(preview, separator, 1, "", strict=False, spaced=spaced) if len(cells) > 1]
        for spaced in (False, True)
    )
    if kept and all(cell.startswith(" ") for cell in kept[0][1:]):
        return True
    return [[cell.lstrip(" ") for cell in cells] for cells in kept] != [
        [cell.lstrip(" ") for cell in cells] for cells in dropped
    ]


def has_values(grid: Grid) -> bool:
    """Whether some column holds numbers or labels from top to bottom."""
    return any(column.mostly(is_value) and 2 * len(column.cells) > len(grid.rows) for column in grid.columns)


def is_plainly_a_table(cut: Cut, suffix: str) -> bool:
    """Whether a file that might hold one text a line leaves no doubt that it has columns instead."""
    grid = cut.grid
    if grid.width < 2:
        return False
    if grid.named and suffix != ".txt":
        return True
    if not grid.regular or not grid.rows:
        return False
    if grid.named > 1 or (grid.named and cut.separator == "\t"):
        return True
    if cut.separator == "\t" or any(column.mostly(is_label, 1) for column in grid.columns):
        return has_values(grid) and (len(grid.rows) > 1 or suffix != ".txt")
    return suffix != ".txt" and len(grid.rows) > 2 and has_values(grid)


def separator_hint(preview: Sequence[str]) -> str:
    """The flag to suggest if the lines have labels set off by a character that is never tried, else nothing."""
    lines = [line.strip() for line in preview if line.strip()]
    matches = (_OTHER_SEPARATOR.search(line if len(line) < 80 else f"{line[:30]} {line[-30:]}") for line in lines)
    found = Counter(match[match.lastindex or 0] for match in matches if match)
    for separator, count in found.most_common(1):
        if count > 0.8 * len(lines):
            return f"--separator={separator}" if separator in "@:" else f"--separator={separator!r}"
    return ""
