"""Opening any table as a stream of rows, and accounting for every row."""

import contextlib
import dataclasses
import itertools
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from phrasewise_core.data.tables import delimited
from phrasewise_core.data.tables.cells import Record, has_text_name, kind_of
from phrasewise_core.data.tables.columns import Layout, choose_columns, find_column
from phrasewise_core.data.tables.formats import Parsed, parse_file, parse_memory
from phrasewise_core.data.tables.header import Grid
from phrasewise_core.data.tables.options import TableOptions
from phrasewise_core.data.tables.sheets import Sheet, open_sheet
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, decode_blocks, display_name, open_bytes, split_lines

# A path, or what is in memory already: texts, dictionaries, or a pandas or Polars frame.
Source = PathLike | Iterable[str] | Iterable[Mapping[str, Any]]
# A row's line and cells, one of its texts and, where several columns hold texts, the name of that one's.
Text = tuple[int, list[str], str, str | None]

# The apostrophe that our CSV output puts before a cell that a spreadsheet would run as a formula.
_GUARD = re.compile(r"^'(?='*(?:\s*[=+\-@]|[\t\n]))")


@dataclasses.dataclass
class Table:
    """An open table.

    Attributes:
      name: The file's name, for messages.
      layout: Its columns, and which of them hold what.
      rows: A stream of each row's line and cells. A row has a cell for every column.
      original: What holds the cells with their types, if anything does: a `Sheet`, a `pyarrow.dataset.Dataset` or
        a frame. A row's line is then its number there, from 1.
      from_spreadsheet: Whether it is a workbook, or has a byte-order mark or an encoding as spreadsheets write them.
      skipped: Rows of data that are left out, by reason. A caller that drops a row adds it here.
    """

    name: str
    layout: Layout
    rows: Iterator[Record]
    original: Any = None
    from_spreadsheet: bool = False
    skipped: Counter[str] = dataclasses.field(default_factory=Counter)

    def find(self, asked: str, flag: str) -> int:
        """The index of the column that `--flag` gives, by its name or by its number from 1."""
        return find_column(self.layout.columns, asked, flag, self.name)

    def texts(self) -> Iterator[Text]:
        """Streams `rows` as texts: each row's, blank or not, or with several columns of texts each filled cell."""
        first, *others = self.layout.texts
        if not others:
            for line, cells in self.rows:
                yield line, cells, cells[first], None
            return
        names = self.layout.columns
        # SurveyMonkey, for one, gives several columns the same name.
        questions = {n: names[n] if names.count(names[n]) == 1 else f"{names[n]}_{n + 1}" for n in self.layout.texts}
        for line, cells in self.rows:
            filled = [(line, cells, cells[n], question) for n, question in questions.items() if cells[n].strip()]
            self.skipped["without a text"] += not filled
            yield from filled


def _reasons(skipped: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in skipped.items() if count)


def report_skipped(name: str, skipped: Counter[str]) -> None:
    """Warns of rows that are dropped after reading. `open_table` reports its own."""
    if skipped.total():
        log.warning(f"{name}: skipped {skipped.total():,} rows: {_reasons(skipped)}.")


@contextlib.contextmanager
def open_table(source: Source, options: TableOptions, labelled: bool, quiet: bool = False) -> Iterator[Table]:
    """Opens CSV, TSV, JSON, xlsx, Parquet or plain text, or rows that are in memory, as a stream of rows.

    A file is read through once before it is handed over, so that a fault in it comes before the work on it. The log
    gets the columns that were chosen and, once the rows run out, how many were read and how many skipped.

    Args:
      source: The file, `-` for standard input, a data frame, dictionaries or texts.
      options: What the user stated, which is never overruled.
      labelled: Whether labels, or else marked spans, are needed. If not, the file may be one text a line.
      quiet: Whether to log only what went amiss, as suits a folder of many files.

    Raises:
      UserError: If the table cannot be read in just one way. The message names the cause and the flag.
    """
    options.check(labelled)
    with contextlib.ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            name, parsed = display_name(source), parse_file(source, options, labelled, stack)
        else:
            name, quiet = "The labelled rows" if labelled else "The rows", True
            parsed = parse_memory(source, name, options)
        level = logging.DEBUG if quiet else logging.INFO
        layout = (_sheet_layout if isinstance(parsed.original, Sheet) else _layout)(parsed, options, name, labelled)
        log.log(level, f"{name}: {_describe(parsed, layout, labelled)}.")
        # Other formats have been parsed whole by now, and labelled rows are all read before any work on them.
        if (parsed.separator or not parsed.grid) and not (parsed.once or labelled):
            width, start = len(layout.columns), parsed.grid.last_header_line if parsed.grid else 0
            for line, cells in parsed.read():
                if len(cells) > width and line > start:
                    _to_width(cells, layout, parsed.separator, f"{name}, line {line}", Counter())
        table = Table(name, layout, iter(()), parsed.original, parsed.from_spreadsheet)
        table.rows = _rows(parsed, table, level)
        if parsed.separator and "predicted_label" in layout.columns:
            table.rows = ((line, [_GUARD.sub("", cell) for cell in cells]) for line, cells in table.rows)
        yield table


def _layout(parsed: Parsed, options: TableOptions, name: str, labelled: bool) -> Layout:
    grid = parsed.grid or Grid(["text"], [], 1)
    if not (grid.rows or grid.names):
        raise UserError(f"{name} is empty. Give at least one row.")
    if not (grid.names or grid.certainty or options.text_columns):
        raise UserError(
            f"{name}: cannot tell whether {[cell[:40] for cell in grid.rows[0][:12]]} is a header. Give "
            "--text_column and any --label_column, by name if it is and by number if it is not."
            + (" Or give --separator, or --input_format=text for one text a line." if parsed.separator else "")
        )
    if parsed.grid and not (parsed.once or options.text_columns) and any(len(each.cells) < 20 for each in grid.columns):
        # A question may have been added to a survey late.
        later = itertools.islice(parsed.read(), len(grid.rows) + 25, 70_000, 7)
        grid = dataclasses.replace(grid, rows=grid.rows + [cells for _, cells in later])
    return choose_columns(grid, options, name, labelled)


def _sheet_layout(parsed: Parsed, options: TableOptions, name: str, labelled: bool) -> Layout:
    """A sheet's layout. The texts may be missing because they are on another sheet, or are formulas without values."""
    formulas, titles = parsed.original.uncomputed(), parsed.original.titles
    remedy = "holds a formula with no stored value. Open the workbook in a spreadsheet and save it, which stores them."
    try:
        layout = _layout(parsed, options, name, labelled)
    except UserError as error:
        formula = "".join(f" Cell {cell} {remedy}" for cell, _ in list(formulas.values())[:1])
        sheets = f" --sheet chooses among the sheets: {', '.join(titles)}." * (len(titles) > 1)
        raise UserError(f"{error}{formula}{sheets}") from None
    for column, (cell, zero) in formulas.items():
        may_be_text = not options.text_columns and any(map(has_text_name, layout.columns[column:][:1]))
        if column in layout.texts or (not zero and (may_be_text or (labelled and column == layout.label))):
            raise UserError(f"{name}: cell {cell} {remedy}")
        if not zero:
            log.warning(f"{name}: cell {cell} {remedy} Until then it is empty.")
    return layout


def _describe(parsed: Parsed, layout: Layout, labelled: bool) -> str:
    """How a table is being read, for the log."""
    if parsed.grid is None:
        return parsed.description
    header = {0: ", no header", -1: ""}.get(layout.header_line, f", header on line {layout.header_line}")
    roles = [("text", n) for n in layout.texts] + [("label", layout.label), ("spans", layout.spans)] * labelled
    chosen = [
        f"{role} from column {n + 1}" + f" ({layout.columns[n]})" * bool(layout.header_line)
        for role, n in roles
        if n is not None
    ]
    return f"{parsed.description}{header}; {', '.join(chosen)}"


def _rows(parsed: Parsed, table: Table, level: int) -> Iterator[Record]:
    """Yields the rows of data at the table's width, and at the end logs what became of every record."""
    layout, width, text = table.layout, len(table.layout.columns), table.layout.text
    first, last = (parsed.grid.header_line, parsed.grid.last_header_line) if parsed.grid else (-1, 0)
    header = layout.columns if first > 0 and width > 1 else None
    padding, mended, count = Counter[str](), Counter[str](), 0
    for line, cells in parsed.read():
        if line <= last or len(cells) != width or not cells[text].strip() or cells == header:
            # An empty record of JSON or of a frame is a blank text, and so is a `""` in a file of one column.
            if first >= 0 and not "".join(cells).strip() and not (cells == [""] and width == 1 and parsed.separator):
                padding["empty"] += 1
                continue
            if line <= last:
                padding["above the header" if line < first else "of a survey's header"] += line != first
                continue
            if cells == header:
                padding["repeating the header"] += 1
                continue
            if len(cells) != width:
                cells = _to_width(cells, layout, parsed.separator, f"{table.name}, line {line}", mended)
        count += 1
        yield line, cells
    if mended:
        log.warning(f"{table.name}: uneven rows: {_reasons(mended)}.")
    skipped = table.skipped + padding
    summary = f"{table.name}: read {count - table.skipped.total():,} rows, skipped {skipped.total():,}"
    summary += f": {_reasons(skipped)}." if skipped else "."
    log.log(logging.WARNING if table.skipped.total() else level, summary)


def _to_width(cells: list[str], layout: Layout, separator: str, place: str, mended: Counter[str]) -> list[str]:
    """Pads a short row, and mends a long one if its surplus can only be part of the text."""
    width = len(layout.columns)
    if len(cells) < width:
        mended["with too few cells"] += 1
        return cells + [""] * (width - len(cells))
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    unquoted = separator not in (delimited.SEPARATORS if layout.header_line else delimited.CSV_SEPARATORS)
    if len(cells) > width and unquoted and layout.text == width - 1 and kind_of(cells[-1]) == "date":
        mended["with a date after the text, which is left out"] += 1
        cells.pop()
    if len(cells) == width:
        return cells
    if unquoted and (layout.text == width - 1 or (width == 2 and kind_of(cells[-1]) != "words")):
        mended["with the separator inside the text, where it stays"] += 1
        end = layout.text + len(cells) - width + 1
        return [*cells[: layout.text], separator.join(cells[layout.text : end]), *cells[end:]]
    raise UserError(
        f"{place}: {len(cells)} cells where {width} are expected. Put a text that holds the separator in quotes."
    )


def read_records(path: PathLike, is_key: Callable[[str], object] = bool) -> list[Record]:
    """The filled records of a small delimited file or workbook, for a caller that knows its own kind of header.

    Args:
      path: The file, or `-` for standard input.
      is_key: Tells a cell that each row should have, such as a score. The separator that sets off most is taken.
    """
    name = display_name(path)
    with open_bytes(path) as stream:
        if stream.peek(4).startswith(b"PK\x03\x04"):
            records = open_sheet(stream.read(), name)[1]()
        else:
            lines = list(split_lines(decode_blocks(stream, name)))

            def keyed_rows(dialect: delimited.Dialect) -> int:
                rows = dialect.records(lines[:200], name, strict=False)
                return sum(len(cells) > 1 and any(map(is_key, cells)) for _, cells in rows)

            dialects = [delimited.Dialect(separator, spaced=True) for separator in delimited.SEPARATORS]
            records = max(dialects, key=keyed_rows).records(lines, name, strict=False)
    return [(line, cells) for line, cells in records if "".join(cells).strip()]
