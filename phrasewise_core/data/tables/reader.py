"""Opening a table of any format as a stream of rows, and accounting for every row."""

import contextlib
import dataclasses
import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from phrasewise_core.data.tables import separators
from phrasewise_core.data.tables.columns import Layout, choose_columns
from phrasewise_core.data.tables.delimited import CSV_SEPARATORS, NO_SEPARATOR, split_records
from phrasewise_core.data.tables.header import Grid, find_header
from phrasewise_core.data.tables.json_records import json_table
from phrasewise_core.data.tables.options import TableOptions
from phrasewise_core.data.tables.sheets import sheet_records
from phrasewise_core.data.tables.values import Nested, Record, is_date, is_value
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, decode_pieces, display_name, open_bytes, whole_lines

_PREVIEW_LINES = 200
# Labelled rows are held in memory anyway, and a file may have `label` or `spans` only on its later ones.
_JSON_LOOK_AHEAD = {False: 1_000, True: 100_000}
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*(?:\{\s*"|"(?:[^"\\]|\\.)*+"\s*(?:,\s*"|\]\s*$)))')
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel file (.xls) or a workbook with a password. Save it as .xlsx or CSV",
    b"PAR1\x15": "a Parquet file. Save it as CSV or JSON Lines",
    b"%PDF-": "a PDF. Give its texts as CSV or one a line",
    b"BZh91AY": "packed with bzip2. Unpack it, or pack it with gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or pack it with gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd. Unpack it, or pack it with gzip",
}
# The apostrophe that our CSV output puts before a cell that a spreadsheet would run as a formula.
_GUARDED = re.compile(r"'+(?:\s*[=+\-@]|[\t\n])")


@dataclasses.dataclass
class Table:
    """An open table.

    Attributes:
      name: The file's name, for messages.
      layout: Its columns, and which of them hold what.
      rows: A stream of each row's line and cells. A row has a cell for every column.
      skipped: Rows of data that are left out, by reason. A caller that drops a row adds it here.
    """

    name: str
    layout: Layout
    rows: Iterator[Record]
    skipped: Counter[str] = dataclasses.field(default_factory=Counter)


@dataclasses.dataclass
class _Source:
    """A file cut into records, with what is known of it so far."""

    kind: str
    layout: Layout
    records: Iterator[Record]
    separator: str = ""
    every_record_is_a_row: bool = False


def _reasons(skipped: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in skipped.items() if count)


def report_skipped(name: str, skipped: Counter[str]) -> None:
    """Warns of rows that are dropped after reading. `open_table` reports its own."""
    if skipped.total():
        log.warning(f"{name}: skipped {skipped.total():,} rows: {_reasons(skipped)}.")


@contextlib.contextmanager
def open_table(path: PathLike, options: TableOptions, labelled: bool, quiet: bool = False) -> Iterator[Table]:
    """Opens CSV, TSV, JSON, xlsx or plain text, gzipped or not, as a stream of rows.

    It logs the columns that it chose and, once the rows run out, how many were read and how many skipped.
    Those two add up to the file's rows, less the header.

    Args:
      path: The file, or `-` for standard input.
      options: What the user stated, which is never overruled.
      labelled: Whether labels, or else marked spans, are needed. If not, the file may be one text a line.
      quiet: Whether to log only what went amiss, as suits a folder of many files.

    Raises:
      UserError: If the file cannot be read in just one way. The message names the cause and the flag.
    """
    options.check(labelled)
    name, level = display_name(path), logging.DEBUG if quiet else logging.INFO
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    with open_bytes(path) as stream:
        source = _open_source(stream, name, suffix, options, labelled)
        log.log(level, f"{name}: {_describe(source, labelled)}.")
        table = Table(name, source.layout, iter(()))
        table.rows = _rows(source, table, level)
        yield table


def _open_source(stream: IO[bytes], name: str, suffix: str, options: TableOptions, labelled: bool) -> _Source:
    """Settles the format: the one stated, else the one that the first bytes or the extension leave no doubt about."""
    stated = options.input_format if options.input_format != "auto" else "csv" if options.separator else ""
    head = stream.peek(8)  # type: ignore[attr-defined]
    for signature, remedy in _OTHER_FORMATS.items():
        if head.startswith(signature):
            raise UserError(f"{name} is {remedy}.")
    if (stated == "xlsx" and head) or head.startswith(b"PK\x03\x04"):
        if stated not in ("", "xlsx"):
            flag = f"--separator={options.separator}" if options.separator else f"--input_format={stated}"
            raise UserError(f"{name} is an xlsx workbook or a zip archive, which {flag} does not fit. Leave that out.")
        return _open_sheet(stream, name, options, labelled)
    pieces = decode_pieces(stream, name, options.encoding)
    preview = _preview(pieces)
    pieces = itertools.chain(preview, pieces)
    may_be_lines = not (labelled or options.text_column or options.label_column or stated or suffix in _TABLE_SUFFIXES)
    start = "".join(line[:1000] for line in preview)
    looks_like_json = _JSON_START.match(start) and not (may_be_lines and suffix == ".txt" and '":' not in start)
    if stated in ("json", "jsonl") or (not stated and (suffix in _JSON_SUFFIXES or looks_like_json)):
        return _open_json(pieces, name, options, labelled)
    lines = whole_lines(pieces, name)
    if stated == "text":
        return _one_text_a_line(lines)
    return _open_delimited(lines, name, suffix, options, labelled, may_be_lines)


def _open_delimited(
    lines: Iterator[str], name: str, suffix: str, options: TableOptions, labelled: bool, may_be_lines: bool
) -> _Source:
    """Opens lines as a table or, where `may_be_lines` and nothing shows columns, as one text a line."""
    preview = _preview(lines)
    lines = itertools.chain(preview, lines)
    cut, hint = separators.best_cut(preview, options, suffix, name), separators.separator_hint(preview)
    if hint and not (options.separator or cut.grid.named or separators.is_plainly_a_table(cut, "")):
        if labelled or not (may_be_lines or options.text_column or options.input_format != "auto"):
            raise UserError(f"{name}: no comma, tab, semicolon or | sets the labels off. It seems to need {hint}.")
        log.warning(f"{name}: each line seems to hold a label too. To leave it out of the text, pass {hint}.")
    if may_be_lines and not separators.is_plainly_a_table(cut, suffix):
        return _one_text_a_line(lines)
    layout = _delimited_layout(cut, options, name, labelled)
    records = split_records(lines, cut.separator, cut.grid.width, name, spaced=cut.spaced)
    if "predicted_label" in layout.columns:
        records = ((line, [_unguard(cell) for cell in cells]) for line, cells in records)
    kind = {"\t": "cut at tabs", NO_SEPARATOR: "a single column"}.get(cut.separator, f"cut at {cut.separator!r}")
    return _Source(kind, layout, records, cut.separator)


def _preview(lines: Iterator[str]) -> list[str]:
    """Takes the first lines from a stream, and more for as long as all are blank."""
    preview: list[str] = []
    while more := list(itertools.islice(lines, _PREVIEW_LINES)):
        preview += more
        if any(map(str.strip, more)):
            break
    return preview


def _empty(name: str) -> UserError:
    return UserError(f"{name} is empty. Give a file with at least one row.")


def _unclear(grid: Grid, name: str, more: str = "") -> UserError:
    return UserError(
        f"{name}: cannot tell whether {[cell[:40] for cell in grid.rows[0][:12]]} is a header. Give --text_column "
        f"and any --label_column, by name if it is and by number if it is not{more}."
    )


def _unguard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _GUARDED.match(cell) else cell


def _one_text_a_line(lines: Iterator[str]) -> _Source:
    records = ((number, [line.removesuffix("\n")]) for number, line in enumerate(lines, 1))
    return _Source("one text a line", Layout(["text"], 0, None, 0), records, every_record_is_a_row=True)


def _delimited_layout(cut: separators.Cut, options: TableOptions, name: str, labelled: bool) -> Layout:
    """Chooses the columns, unless the real trouble is that the lines were not cut into any."""
    grid = cut.grid
    if not grid.rows and not grid.names:
        raise _empty(name)
    stated = options.separator or options.input_format in ("csv", "tsv")
    if grid.width == 1 and (labelled or not (grid.names or options.text_column or (stated and not options.separator))):
        flag = f"--separator={options.separator}" if options.separator else f"--input_format={options.input_format}"
        cause = f"{flag} leaves the lines in one piece" if stated else "the file seems to have a single column"
        remedy = (
            "Labels need a column of their own. Say what stands between the cells with --separator"
            if labelled
            else "Pass --text_column=NAME if it has a header, --input_format=text for one text a line, "
            "or --separator for what stands between its cells"
        )
        raise UserError(f"{name}: {cause}, starting {(grid.names or grid.rows[0])[0][:80]!r}. {remedy}.")
    if not (grid.names or options.text_column or grid.width == 1 or separators.has_values(grid)):
        raise _unclear(grid, name, "; or --separator if the cells are cut wrongly; or --input_format=text")
    return choose_columns(grid, options, name, labelled)


def _open_sheet(stream: IO[bytes], name: str, options: TableOptions, labelled: bool) -> _Source:
    if options.encoding:
        log.warning(f"{name}: a workbook states its own encoding, so --encoding applies only to other files.")
    records = sheet_records(stream, name)
    preview = list(itertools.islice(records, _PREVIEW_LINES))
    # A sheet's rows end at their last filled cell, or run on through cells that are only styled.
    width = max((number for _, cells in preview for number, cell in enumerate(cells, 1) if cell.strip()), default=0)
    if not width:
        raise _empty(name)
    grid = find_header([(line, (cells + [""] * width)[:width]) for line, cells in preview], options)
    if grid.names is None and not options.text_column and not separators.has_values(grid):
        raise _unclear(grid, name)
    return _Source("a workbook", choose_columns(grid, options, name, labelled), itertools.chain(preview, records))


def _open_json(pieces: Iterator[str], name: str, options: TableOptions, labelled: bool) -> _Source:
    keys, records = json_table(pieces, name, _JSON_LOOK_AHEAD[labelled])
    preview = list(itertools.islice(records, _PREVIEW_LINES))
    if not keys:
        raise _empty(name)
    layout = choose_columns(Grid(keys, -1, [cells for _, cells in preview], len(keys)), options, name, labelled)

    def checked() -> Iterator[Record]:
        for line, cells in itertools.chain(preview, records):
            for number in (layout.text, layout.label) if labelled else (layout.text,):
                if number is not None and type(cells[number]) is Nested:
                    raise UserError(f"{name}, line {line}: {keys[number]} is a list or an object. Make it a string.")
            yield line, cells

    return _Source("JSON", layout, checked(), every_record_is_a_row=True)


def _describe(source: _Source, labelled: bool) -> str:
    """How a file is being read, for the log."""
    layout = source.layout
    if source.every_record_is_a_row and not layout.header_line:
        return source.kind
    header = {0: ["no header"], -1: []}.get(layout.header_line, [f"header on line {layout.header_line}"])
    roles = {"text": layout.text} | ({"label": layout.label, "spans": layout.spans} if labelled else {})
    chosen = [
        f"{role} from column {number + 1}" + (f" ({layout.columns[number]})" if layout.header_line else "")
        for role, number in roles.items()
        if number is not None
    ]
    return f"{', '.join([source.kind, *header])}; {', '.join(chosen)}"


def _rows(source: _Source, table: Table, level: int) -> Iterator[Record]:
    """Yields the rows of data at the table's width, and at the end logs what became of every record."""
    layout, width = source.layout, len(source.layout.columns)
    padding: Counter[str] = Counter()
    mended: Counter[str] = Counter()
    header = layout.columns if layout.header_line > 0 and width > 1 else None
    count = 0
    for line, cells in source.records:
        if not source.every_record_is_a_row:
            if line == layout.header_line:
                continue
            if not "".join(cells).strip() and (cells != [""] or width > 1 or not source.separator):
                padding["empty"] += 1
                continue
            if line < layout.header_line:
                padding["above the header"] += 1
                continue
            if len(cells) != width:
                cells = _to_width(cells, source, f"{table.name}, line {line}", mended)
        count += 1
        if cells == header:
            table.skipped["repeating the header"] += 1
        else:
            yield line, cells
    if mended:
        log.warning(f"{table.name}: uneven rows: {_reasons(mended)}.")
    skipped = table.skipped + padding
    summary = f"{table.name}: read {count - table.skipped.total():,} rows, skipped {skipped.total():,}"
    summary += f": {_reasons(skipped)}." if skipped else "."
    log.log(logging.WARNING if table.skipped.total() else level, summary)


def _to_width(cells: list[str], source: _Source, place: str, mended: Counter[str]) -> list[str]:
    """Pads a short row, and mends a long one if its surplus can only be part of the text."""
    layout, separator, width = source.layout, source.separator, len(source.layout.columns)
    if len(cells) < width:
        if separator:
            mended["with too few cells"] += 1
        return cells + [""] * (width - len(cells))
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    surplus = len(cells) - width
    unquoted = separator not in ("", *CSV_SEPARATORS) and not (layout.header_line and separator in "\t|")
    if surplus and unquoted and layout.text == width - 1 and is_date(cells[-1].strip()):
        mended["with a date after the text, which is left out"] += 1
        cells, surplus = cells[:-1], surplus - 1
    if not surplus:
        return cells
    if unquoted and (layout.text == width - 1 or (width == 2 and is_value(cells[-1].strip()))):
        mended["with the separator inside the text, where it stays"] += 1
        end = layout.text + surplus + 1
        return [*cells[: layout.text], separator.join(cells[layout.text : end]), *cells[end:]]
    remedy = "Put a text that holds the separator in quotes." if separator else "Give every column a name."
    raise UserError(f"{place}: {len(cells)} cells where {width} are expected. {remedy}")
