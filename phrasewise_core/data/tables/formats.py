"""Opening each format, on disk or in memory, as a stream of records with its header found."""

import codecs
import contextlib
import dataclasses
import itertools
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from phrasewise_core.data.tables import delimited
from phrasewise_core.data.tables.cells import Record, as_cell
from phrasewise_core.data.tables.header import Grid, below_header, find_header
from phrasewise_core.data.tables.json_records import json_records
from phrasewise_core.data.tables.options import TableOptions
from phrasewise_core.data.tables.sheets import open_sheet
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, decode_blocks, display_name, open_bytes, split_lines

_PREVIEW_ROWS = 1000
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*(?:\{\s*"|"(?:[^"\\]|\\.)*+"\s*(?:,\s*"|\]\s*$)))')
_SIGNATURES = {b"PK\x03\x04": "xlsx", b"PAR1\x15": "parquet"}
_UNREAD = {
    b"\xd0\xcf\x11\xe0": "an old Excel file (.xls) or a workbook with a password. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF. Give its texts as CSV or one a line",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "packed with bzip2, xz or zstd. Unpack it, or pack it with gzip",
}


@dataclasses.dataclass
class Parsed:
    """A source that is cut into records.

    Attributes:
      description: The format, for the log.
      grid: Its first rows, with the header. None stands for one text a line.
      records: All of its records, titles and header included.
      original: What holds the cells with their types, as in `Table`.
      separator: What stands between the cells of a delimited file.
      again: Reads a file of lines once more from its start. A pipe cannot.
      advice: What to add to an error about the columns.
      from_spreadsheet: As in `Table`.
    """

    description: str
    grid: Grid | None
    records: Iterator[Record]
    original: Any = None
    separator: str = ""
    again: Callable[[], Iterator[Record]] | None = None
    advice: str = ""
    from_spreadsheet: bool = False


def _peek(stream: Iterator[Any], is_filled: Callable[[Any], object] = bool) -> tuple[list[Any], Iterator[Any]]:
    """A stream's first items, more of them for as long as none is filled, and the whole stream."""
    preview: list[Any] = []
    while more := list(itertools.islice(stream, _PREVIEW_ROWS)):
        preview += more
        if any(map(is_filled, more)):
            break
    return preview, itertools.chain(preview, stream)


def _with_names(description: str, names: Iterable[Any], records: Iterator[Record], original: Any = None) -> Parsed:
    preview, records = _peek(records)
    return Parsed(description, below_header([str(name) for name in names], preview), records, original)


def _typed(rows: Iterable[Iterable[Any]]) -> Iterator[Record]:
    return enumerate(([as_cell(value) for value in row] for row in rows), 1)


def _keyed(description: str, read: Callable[[], Iterable[tuple[int, Mapping[Any, Any]]]]) -> Parsed:
    """Records with keys, which are read twice so that every key has a column. Keys may differ in their case."""
    names: list[str] = []
    places: dict[Any, int] = {}
    for _, record in read():
        for key in () if record.keys() <= places.keys() else [key for key in record if key not in places]:
            alike = (n for n, name in enumerate(names) if name.casefold() == str(key).casefold() and name not in record)
            places[key] = next(alike, len(names))
            names += [str(key)] * (places[key] == len(names))

    def records() -> Iterator[Record]:
        for line, record in read():
            cells = [""] * len(names)
            for key, value in record.items():
                cells[places[key]] = str(value) if type(value) is float and value == value else as_cell(value)
            yield line, cells

    return _with_names(description, names, records())


def parse_memory(source: Any, name: str, options: TableOptions) -> Parsed:
    """Opens a pandas or Polars frame, dictionaries or texts."""
    if isinstance(source, Mapping | bytes) or not (isinstance(source, Iterable) or hasattr(source, "iter_rows")):
        raise UserError(f"{name} are a {type(source).__name__}. Give a path, texts, dictionaries or a data frame.")
    if options.encoding or options.separator or options.sheet or options.input_format != "auto":
        raise UserError(f"{name} are not a file, so encoding, separator, sheet and input_format have no effect.")
    if hasattr(source, "columns"):
        rows = source.iter_rows() if hasattr(source, "iter_rows") else source.itertuples(index=False, name=None)
        return _with_names("a data frame", source.columns, _typed(rows), source)
    preview, items = _peek(iter(source), lambda _: True)
    if not any(isinstance(item, Mapping) for item in preview):
        return Parsed("texts", None, _typed([item] for item in items))
    records = [item if isinstance(item, Mapping) else {"text": item} for item in items]
    return _keyed("dictionaries", lambda: enumerate(records, 1))


def _parquet(path: PathLike, name: str) -> Parsed:
    """Opens a Parquet file, or a folder of them."""
    try:
        import pyarrow.dataset
    except ImportError as error:
        raise UserError(f"{name} is Parquet, which needs an extra: pip install 'phrasewise[parquet]'.") from error
    try:
        dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
        schemas = [fragment.physical_schema for fragment in dataset.get_fragments()]
        dataset = dataset.replace_schema(
            pyarrow.unify_schemas([dataset.schema, *schemas], promote_options="permissive")
        )
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{name} is not readable as Parquet ({error}). Give a whole file or folder.") from error
    batches = dataset.to_batches(batch_size=10_000, batch_readahead=1, fragment_readahead=1)
    rows = (row for batch in batches for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
    return _with_names("Parquet", dataset.schema.names, _typed(rows), dataset)


@contextlib.contextmanager
def parse_file(path: PathLike, options: TableOptions, labelled: bool) -> Iterator[Parsed]:
    """Opens a file in the format that is stated, or else in the one that its first bytes or its extension show."""
    name, suffix = display_name(path), Path(str(path).lower().removesuffix(".gz")).suffix
    stated = options.input_format if options.input_format != "auto" else "csv" if options.separator else ""
    with contextlib.ExitStack() as stack:
        is_parquet = stated == "parquet" or (Path(path).is_dir() and any(Path(path).rglob("*.parquet")))
        stream: Any = None if is_parquet and Path(path).is_dir() else stack.enter_context(open_bytes(path))
        head = stream.peek(8) if stream else b"PAR1\x15"
        if unread := [remedy for signature, remedy in _UNREAD.items() if head.startswith(signature)]:
            raise UserError(f"{name} is {unread[0]}.")
        chosen = next((kind for signature, kind in _SIGNATURES.items() if head.startswith(signature)), stated)
        if stated not in ("", chosen):
            flag = f"--separator={options.separator}" if options.separator else f"--input_format={stated}"
            raise UserError(f"{name} is {'a workbook' if chosen == 'xlsx' else 'Parquet'}, which {flag} does not fit.")
        if options.sheet and chosen != "xlsx":
            raise UserError(f"{name} is no xlsx workbook, so --sheet has no effect on it. Leave it out.")
        if options.encoding and chosen in _SIGNATURES.values():
            log.warning(f"{name} states its own encoding, so --encoding applies only to other files.")
        if chosen == "parquet":
            if str(path) == "-":
                raise UserError("Parquet cannot be read from a pipe. Give the file's path.")
            yield _parquet(path, name)
        elif chosen == "xlsx":
            sheet, titles, records = open_sheet(stream.read(), name, options.sheet)
            preview, records = _peek(records, lambda record: any(record[1]))
            advice = f" --sheet chooses among the sheets: {', '.join(titles)}." * (len(titles) > 1)
            grid = find_header(preview, _asked(options))
            yield Parsed(f"the sheet {sheet.title}", grid, records, sheet, advice=advice, from_spreadsheet=True)
        else:
            parsed = _parse_text(stream, path, suffix, chosen, options, labelled, stack)
            is_utf8 = codecs.lookup(options.encoding or "utf-8").name == "utf-8"
            parsed.from_spreadsheet = not is_utf8 or head.startswith((codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE))
            yield parsed


def _asked(options: TableOptions) -> list[str]:
    return [*options.text_columns, *filter(None, [options.label_column])]


def _parse_text(
    stream: Any, path: PathLike, suffix: str, stated: str, options: TableOptions, labelled: bool, stack: Any
) -> Parsed:
    """Opens JSON, a delimited table or, where nothing calls for columns or shows any, one text a line."""
    name, asked, is_file = display_name(path), _asked(options), str(path) != "-" and Path(path).is_file()
    encoding = options.encoding

    def from_start() -> Iterator[str]:
        stream.seek(0)
        return decode_blocks(stream, name, encoding)

    blocks = decode_blocks(stream, name, encoding)
    start = next(blocks, "")
    blocks = itertools.chain([start], blocks)
    may_be_lines = not (labelled or asked or stated or suffix in (".csv", ".tsv", ".tab"))
    looks_like_json = _JSON_START.match(start) and not (may_be_lines and suffix == ".txt" and '":' not in start)
    if stated in ("json", "jsonl") or (not stated and (suffix in (".json", ".jsonl", ".ndjson") or looks_like_json)):
        if not is_file:  # JSON is read twice, so a pipe is copied to a file that has no name.
            stream, encoding = stack.enter_context(tempfile.TemporaryFile()), ""  # noqa: SIM115
            stream.writelines(block.encode() for block in blocks)
        return _keyed("JSON", lambda: json_records(from_start(), name))
    preview, lines = _peek(split_lines(blocks), str.strip)
    separators = delimited.CSV_SEPARATORS if stated == "csv" else delimited.SEPARATORS
    dialect = delimited.dialect_of(preview, options.separator_characters) if options.separator_characters else None
    if not dialect and stated != "text":
        dialect = delimited.find_table(preview, separators, asked, may_be_lines * (1 + (suffix == ".txt")))
        hint = delimited.separator_hint(preview)
        if hint and not (dialect and delimited.cut(preview, dialect, asked).certainty > 1):
            if labelled or not (may_be_lines or asked or stated):
                raise UserError(f"{name}: no comma, tab, semicolon or | sets the labels off. It seems to need {hint}.")
            log.warning(f"{name}: each line seems to hold a label too. To leave it out of the text, pass {hint}.")
    chosen = dialect or delimited.Dialect(delimited.NO_SEPARATOR)
    as_lines = stated == "text" or (may_be_lines and not dialect)

    def records(lines: Iterator[str]) -> Iterator[Record]:
        return enumerate(([line.removesuffix("\n")] for line in lines), 1) if as_lines else chosen.records(lines, name)

    again = (lambda: records(split_lines(from_start()))) if is_file else None
    if as_lines:
        return Parsed("one text a line", None, records(lines), again=again)
    grid = delimited.cut(preview, chosen, asked)
    if grid.width == 1 and grid.rows and (labelled or options.separator and not grid.names):
        flag = f"--separator={options.separator}" if options.separator else f"--input_format={stated}"
        cause = f"{flag} leaves the lines in one piece" if stated else "the file seems to have a single column"
        raise UserError(
            f"{name}: {cause}. Say what stands between {'text and label' if labelled else 'cells'} with --separator."
        )
    descriptions = {"\t": "cut at tabs", delimited.NO_SEPARATOR: "a single column"}
    description = descriptions.get(chosen.separator, f"cut at {chosen.separator!r}")
    return Parsed(description, grid, records(lines), separator=chosen.separator, again=again)
