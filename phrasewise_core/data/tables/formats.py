"""Opening each format, on disk or in memory, as records with their header found."""

import codecs
import contextlib
import itertools
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from phrasewise_core.data.tables import delimited
from phrasewise_core.data.tables.cells import Record, as_cell
from phrasewise_core.data.tables.header import Grid, below_header, find_header
from phrasewise_core.data.tables.json_records import json_records
from phrasewise_core.data.tables.options import TableOptions
from phrasewise_core.data.tables.sheets import open_sheet
from phrasewise_core.errors import UserError
from phrasewise_core.io.files import PathLike, decode_blocks, display_name, open_bytes, split_lines

_PREVIEW_ROWS = 1000
_JSON_START = re.compile(r'\s*(?:\{\s*"|\[\s*(?:\{\s*"|"(?:[^"\\]|\\.)*+"\s*(?:,\s*"|\]\s*$)))')
_SIGNATURES = {b"PK\x03\x04": "xlsx", b"PAR1\x15": "parquet"}
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".parquet")
_UNREAD: dict[Any, str] = {
    b"\xd0\xcf\x11\xe0": "an old Excel file (.xls) or a workbook with a password. Save it as .xlsx or CSV",
    b"%PDF-": "a PDF. Give its texts as CSV or one a line",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "packed with bzip2, xz or zstd. Unpack it, or pack it with gzip",
}


class Parsed(NamedTuple):
    """A source that is cut into records. `original` and `from_spreadsheet` are as in `Table`."""

    description: str
    grid: Grid | None  # None stands for one text a line.
    read: Callable[[], Iterator[Record]]  # Gives all records, titles and header included.
    original: Any = None
    separator: str = ""
    once: bool = False  # Whether it can be read only once, as a pipe can.
    from_spreadsheet: bool = False


def _preview(records: Iterator[Record]) -> list[Record]:
    return list(itertools.islice((record for record in records if "".join(record[1]).strip()), _PREVIEW_ROWS))


def _typed(description: str, names: Iterable[Any], rows: Callable[[], Iterable[Any]], original: Any) -> Parsed:
    def read() -> Iterator[Record]:
        return enumerate(([as_cell(value) for value in row] for row in rows()), 1)

    return Parsed(description, below_header(list(map(str, names)), _preview(read())), read, original)


def _keyed(description: str, records: Callable[[], Iterable[tuple[int, Mapping[Any, Any]]]]) -> Parsed:
    """Records with keys. All are read first, so that every key has a column. Keys may differ in their case."""
    names: list[str] = []
    places: dict[Any, int] = {}
    for _, record in records():
        for key in () if record.keys() <= places.keys() else [key for key in record if key not in places]:
            alike = (n for n, name in enumerate(names) if name.casefold() == str(key).casefold() and name not in record)
            places[key] = next(alike, len(names))
            names += [str(key)] * (places[key] == len(names))

    def read() -> Iterator[Record]:
        for line, record in records():
            cells = [""] * len(names)
            for key, value in record.items():
                cells[places[key]] = str(value) if type(value) is float and value == value else as_cell(value)
            yield line, cells

    return Parsed(description, below_header(names, _preview(read())), read)


def parse_memory(source: Any, name: str, options: TableOptions) -> Parsed:
    """Opens a pandas or Polars frame, dictionaries or texts."""
    if isinstance(source, Mapping | bytes) or not (isinstance(source, Iterable) or hasattr(source, "iter_rows")):
        raise UserError(f"{name} are a {type(source).__name__}. Give a path, texts, dictionaries or a data frame.")
    if options.encoding or options.separator or options.sheet or options.input_format != "auto":
        raise UserError(f"{name} are not a file, so encoding, separator, sheet and input_format have no effect.")
    if hasattr(source, "columns"):
        rows = source.iter_rows if hasattr(source, "iter_rows") else lambda: source.itertuples(index=False, name=None)
        return _typed("a data frame", source.columns, rows, source)
    first = list(itertools.islice(rest := iter(source), _PREVIEW_ROWS))
    items = itertools.chain(first, rest)
    if not any(isinstance(item, Mapping) for item in first):
        return Parsed("texts", None, lambda: enumerate(([as_cell(item)] for item in items), 1), once=True)
    records = [item if isinstance(item, Mapping) else {"text": item} for item in items]
    return _keyed("dictionaries", lambda: enumerate(records, 1))


def parquet_batches(dataset: Any) -> Iterator[Any]:
    """Streams a pyarrow dataset as small tables of its schema. Its own scanner would read ahead without limit."""
    import pyarrow.dataset
    import pyarrow.parquet

    for fragment in dataset.get_fragments():
        from_folders = pyarrow.dataset.get_partition_keys(fragment.partition_expression)
        with pyarrow.parquet.ParquetFile(fragment.path, buffer_size=1 << 20, pre_buffer=False) as file:
            for batch in map(pyarrow.table, file.iter_batches(10_000)):
                for name in from_folders.keys() - batch.column_names:
                    value = pyarrow.scalar(from_folders[name], dataset.schema.field(name).type)
                    batch = batch.append_column(name, pyarrow.repeat(value, len(batch)))
                yield pyarrow.concat_tables([dataset.schema.empty_table(), batch], promote_options="permissive")


def _parse_parquet(path: PathLike, name: str) -> Parsed:
    """Opens a Parquet file, or a folder of them."""
    try:
        import pyarrow.dataset
    except ImportError as error:
        raise UserError(f"{name} is Parquet, which needs an extra: pip install 'phrasewise[parquet]'.") from error
    try:
        dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
        schemas = [dataset.schema, *(fragment.physical_schema for fragment in dataset.get_fragments())]
        schema = pyarrow.unify_schemas(schemas, promote_options="permissive")
        dataset = pyarrow.dataset.dataset(path, schema, format="parquet", partitioning="hive")
        for batch in parquet_batches(dataset):  # Damage shows before the work.
            batch.validate(full=True)
    except (pyarrow.ArrowException, OSError) as error:
        raise UserError(f"{name} is not readable as Parquet ({error}). Give the path of an unpacked file.") from error

    def rows() -> Iterator[Any]:
        for batch in parquet_batches(dataset):
            yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    return _typed("Parquet", dataset.schema.names, rows, dataset)


def parse_file(path: PathLike, options: TableOptions, labelled: bool, stack: contextlib.ExitStack) -> Parsed:
    """Opens a file as its first bytes, the options or its extension say. It stays open for as long as `stack`."""
    name = display_name(path)
    is_folder = Path(path).is_dir() and any(Path(path).rglob("*.parquet"))
    stream: Any = None if is_folder else stack.enter_context(open_bytes(path))
    head = b"PAR1\x15" if is_folder else stream.peek(8)
    if unread := [remedy for signature, remedy in _UNREAD.items() if head.startswith(signature)]:
        raise UserError(f"{name} is {unread[0]}.")
    kind = next((kind for signature, kind in _SIGNATURES.items() if head.startswith(signature)), options.format)
    if options.format not in ("", kind):
        raise UserError(
            f"{name} is {'a workbook' if kind == 'xlsx' else 'Parquet'}, which {options.flag} does not fit."
        )
    if options.sheet and kind != "xlsx":
        raise UserError(f"{name} is no xlsx workbook, so --sheet has no effect on it. Leave it out.")
    if kind == "parquet":
        return _parse_parquet(path, name)
    if kind == "xlsx":
        sheet, read = open_sheet(stream.read(), name, options.sheet)
        grid = find_header(_preview(read()), options.columns)
        return Parsed(f"the sheet {sheet.title}", grid, read, sheet, from_spreadsheet=True)
    parsed = _parse_text(stream, path, options, labelled, stack)
    is_marked = head.startswith((codecs.BOM_UTF8, codecs.BOM_LE, codecs.BOM_BE))
    return parsed._replace(from_spreadsheet=is_marked or codecs.lookup(options.encoding or "utf8").name != "utf-8")


def _parse_text(stream: Any, path: PathLike, options: TableOptions, labelled: bool, stack: Any) -> Parsed:
    """Opens JSON, a delimited table or, where nothing calls for columns or shows any, one text a line."""
    name, suffix, encoding = display_name(path), Path(str(path).lower().removesuffix(".gz")).suffix, options.encoding
    is_pipe = str(path) == "-" or not Path(path).is_file()

    def from_start() -> Iterator[str]:
        stream.seek(0)
        return decode_blocks(stream, name, encoding)

    start = next(rest := decode_blocks(stream, name, encoding), "")
    blocks = itertools.chain([start], rest)
    may_be_lines = not (labelled or options.columns or options.format or suffix in _TABLE_SUFFIXES)
    looks_like_json = _JSON_START.match(start) and not (may_be_lines and suffix == ".txt" and '":' not in start)
    if "json" in options.format or (
        not options.format and (suffix in (".json", ".jsonl", ".ndjson") or looks_like_json)
    ):
        if is_pipe:  # JSON is read twice, so a pipe is copied to a file that has no name.
            stream, encoding = stack.enter_context(tempfile.TemporaryFile()), ""  # noqa: SIM115
            stream.writelines(block.encode() for block in blocks)
        return _keyed("JSON", lambda: json_records(from_start(), name))
    preview = list(itertools.islice(later := split_lines(blocks), _PREVIEW_ROWS))

    def lines() -> Iterator[str]:
        return itertools.chain(preview, later) if is_pipe else split_lines(from_start())

    def texts() -> Iterator[Record]:
        return enumerate(([line.removesuffix("\n")] for line in lines()), 1)

    # A table that was copied from a Markdown page may still stand between its fences.
    unfenced: Any = _without_fences if start.lstrip().startswith("```") else iter
    if not (found := delimited.find_table(list(unfenced(preview)), options, name, labelled, may_be_lines)):
        return Parsed("one text a line", None, texts, once=is_pipe)
    dialect, grid = found
    return Parsed(
        dialect.description, grid, lambda: dialect.records(unfenced(lines()), name), None, dialect.separator, is_pipe
    )


def _without_fences(lines: Iterable[str]) -> Iterator[str]:
    return ("\n" if re.fullmatch(r"```\w*", line.strip()) else line for line in lines)
