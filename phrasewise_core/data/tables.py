"""The one reader of users' tables: it finds the format, the header and the columns."""

import contextlib
import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from phrasewise_core.data import records
from phrasewise_core.data.records import Record
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, decode_lines, display_name, open_bytes
from phrasewise_core.text.labels import fold, is_standard

_FORMATS = {".csv": "table", ".tsv": "table", ".tab": "table", ".jsonl": "jsonl", ".ndjson": "jsonl", ".xlsx": "xlsx"}
_TEXT_NAMES = ("text", "sentence", "tweet", "review", "comment", "content", "body", "message", "phrase", "feedback",
               "review text", "tweet text", "full text")  # fmt: skip
_LABEL_NAMES = ("label", "sentiment", "polarity", "class", "category", "target", "rating", "stars", "labels")
_PREVIEW = 100


@dataclasses.dataclass(frozen=True)
class TableOptions:
    """What the user says of a file. A column is given by name, or by number from 1."""

    text_column: str = ""
    label_column: str = ""
    label_map: str = ""
    encoding: str = ""
    input_format: str = "auto"


class Layout(NamedTuple):
    """`header_line` is 0 in a file without a header."""

    columns: list[str]
    text: int
    label: int | None
    header_line: int


@dataclasses.dataclass
class Table:
    """`rows` is lazy, and each has a cell for every column. `skipped` counts rows by reason."""

    name: str
    layout: Layout
    rows: Iterator[Record]
    skipped: Counter[str]


def report_skipped(name: str, skipped: Counter[str]) -> None:
    if skipped.total():
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items() if count)
        log.warning(f"{name}: skipped {skipped.total():,} rows: {reasons}.")


@contextlib.contextmanager
def open_table(path: PathLike, options: TableOptions, labelled: bool) -> Iterator[Table]:
    """Opens a table. Unless labels or columns are asked for, a `.txt` file is one text a line."""
    name = display_name(path)
    suffix = Path(str(path).lower().removesuffix(".gz")).suffix
    kind = _FORMATS.get("." + options.input_format, options.input_format)
    if kind == "auto":
        kind = _FORMATS.get(suffix, kind)
    may_be_lines = kind in ("auto", "text") and not (labelled or options.text_column)
    with open_bytes(path) as stream:
        if kind == "xlsx" or stream.peek(4)[:4] == b"PK\x03\x04":
            yield _from_records(records.sheet_records(stream, name), name, options, labelled)
            return
        lines = decode_lines(stream, name, options.encoding)
        preview = list(itertools.islice(lines, _PREVIEW))
        lines = itertools.chain(preview, lines)
        if may_be_lines and (kind == "text" or suffix == ".txt"):
            yield _from_lines(lines, name)
        elif kind == "jsonl" or "".join(preview).lstrip().startswith('{"'):
            yield _from_records(_json_records(lines, preview, name), name, options, labelled)
        elif found := _find_separator(preview, name, options, labelled):
            separator, layout = found
            if may_be_lines and len(layout.columns) == 1:
                yield _from_lines(lines, name)
            else:
                yield _table(name, layout, _split(lines, separator, layout, name))
        elif may_be_lines:
            yield _from_lines(lines, name)
        else:
            raise _no_columns(name, [(number, [line]) for number, line in enumerate(preview, 1)], options)


def _from_lines(lines: Iterator[str], name: str) -> Table:
    rows = ((number, [line.removesuffix("\n")]) for number, line in enumerate(lines, 1))
    return Table(name, Layout(["text"], 0, None, 0), rows, Counter())


def _from_records(rows: Iterator[Record], name: str, options: TableOptions, labelled: bool) -> Table:
    preview = list(itertools.islice(rows, _PREVIEW))
    layout = _find_layout(preview, name, options, labelled)
    if layout is None:
        raise _no_columns(name, preview, options)
    return _table(name, layout, itertools.chain(preview, rows))


def _json_records(lines: Iterator[str], preview: list[str], name: str) -> Iterator[Record]:
    """JSON objects as a table. The keys of the first ones make a header that stands before line 1."""
    keys = {key.casefold(): key for _, entry in records.json_objects(preview, name) for key in entry}
    yield -1, list(keys.values())
    late: set[str] = set()
    for number, entry in records.json_objects(lines, name):
        cells = {key.casefold(): value for key, value in entry.items()}
        for key in cells.keys() - keys.keys() - late:
            late.add(key)
            log.warning(f"{name}, line {number}: ignoring the key {key}, which the first {_PREVIEW} lines lack.")
        yield number, [cells.get(key, "") for key in keys]


def _split(lines: Iterator[str], separator: str, layout: Layout, name: str) -> Iterator[Record]:
    """In SemEval's layouts the text runs to the end of the line, tabs and all."""
    if separator != "\t":
        return records.csv_records(lines, separator, name)
    found, last = records.tab_records(lines, len(layout.columns)), len(layout.columns) - 1
    if layout.header_line or layout.text != last:
        return found
    return ((line, [*cells[:last], "\t".join(cells[last:]).rstrip("\t")]) for line, cells in found)


def _find_separator(preview: list[str], name: str, options: TableOptions, labelled: bool) -> tuple[str, Layout] | None:
    """The separator under which the first lines show the most columns."""
    found = []
    for separator in ",\t;|":
        rows = (
            records.tab_records(preview, 2)
            if separator == "\t"
            else records.csv_records(preview, separator, name, False)
        )
        if layout := _find_layout(list(rows), name, options, labelled):
            found.append((separator, layout))
    return max(found, key=lambda pair: (_named(pair[1]), len(pair[1].columns)), default=None)


def _named(layout: Layout) -> tuple[bool, int]:
    return layout.label is not None, sum(bool(column) for column in layout.columns if layout.header_line)


def _find_layout(preview: list[Record], name: str, options: TableOptions, labelled: bool) -> Layout | None:
    rows = [(line, cells) for line, cells in preview if any(cell.strip() for cell in cells)]
    headers: list[tuple[int, list[str], list[int], list[int]]] = []
    for line, cells in rows[:20]:
        columns = [cell.strip() for cell in cells]
        if any(map(is_standard, columns)) and not any(fold(cell) in _LABEL_NAMES for cell in columns) and headers:
            break
        texts = _matches(columns, options.text_column, _TEXT_NAMES)
        labels = _matches(columns, options.label_column, _LABEL_NAMES)
        if texts and (labels or not labelled or ("spans" in columns and not options.label_column)):
            headers.append((line, columns, texts, labels))
    if not headers:
        return _headerless_layout([cells for _, cells in rows], options) if rows else None
    # A title such as "Review" may stand above the header, which names more columns.
    line, columns, texts, labels = max(headers, key=lambda header: (bool(header[3]), sum(map(bool, header[1])) > 1))
    for matches, flag in [(texts, "text_column"), (labels if labelled else [], "label_column")]:
        if len(matches) > 1:
            names = " or ".join(f"{columns[match]} (column {match + 1})" for match in matches)
            raise UserError(f"{name}, line {max(line, 1)}: the {flag[:-7]} could be {names}. Choose with --{flag}.")
    return Layout(columns, texts[0], labels[0] if len(labels) == 1 else None, line)


def _matches(columns: Sequence[str], asked: str, names: Sequence[str]) -> list[int]:
    """The columns with the asked name; else with the first of `names`; else with any of them."""
    folded = [fold(column) for column in columns]
    if asked.isdecimal() and asked not in folded:
        is_header = any(column in (*_TEXT_NAMES, *_LABEL_NAMES) for column in folded)
        return [int(asked) - 1] if is_header and 0 < int(asked) <= len(columns) else []
    wanted = [fold(asked)] if asked else names[:1] if names[0] in folded else names
    return [number for number, column in enumerate(folded) if column in wanted]


def _headerless_layout(rows: list[list[str]], options: TableOptions) -> Layout | None:
    """SemEval's layouts and their like: a column of sentiment labels, and the text in the last other one."""
    widths = Counter(max(number for number, cell in enumerate(cells, 1) if cell.strip()) for cells in rows)
    width = widths.most_common(1)[0][0]
    rows = [cells for cells in rows if len(cells) >= width]

    def pick(asked: str, suits: Callable[[int], bool]) -> int | None:
        if asked:
            return int(asked) - 1 if asked.isdecimal() and 0 < int(asked) <= width else None
        return next((column for column in reversed(range(width)) if suits(column)), None)

    def share(column: int, test: Callable[[str], bool]) -> float:
        return sum(test(cells[column].strip()) for cells in rows) / len(rows)

    label = pick(options.label_column, lambda column: share(column, is_standard) > 0.8)
    text = pick(options.text_column, lambda column: column != label and share(column, lambda cell: " " in cell) > 0.5)
    if text is None and label is not None and not options.text_column:
        text = pick("", lambda column: column != label)
    if text is None or (label is None and (options.label_column or not options.text_column)):
        return None
    if label is not None and not options.label_column and not is_standard(rows[0][label]) and rows[0][label].strip():
        return None  # The first row is a header whose names settle nothing.
    names = {text: "text", label: "label"}
    return Layout([names.get(column, f"column_{column + 1}") for column in range(width)], text, label, 0)


def _no_columns(name: str, preview: list[Record], options: TableOptions) -> UserError:
    line, cells = next(((line, cells) for line, cells in preview if "".join(cells).strip()), (0, []))
    if not cells:
        return UserError(f"{name} is empty. Give a file with at least one row.")
    asked = " and ".join(filter(None, [options.text_column, options.label_column])) or "the text and any labels"
    return UserError(
        f"{name}, line {max(line, 1)}: cannot find the columns for {asked} in {', '.join(cells).strip()[:120]!r}. "
        "Name them with --text_column and --label_column (by number if there is no header), "
        "or pass --input_format=text for one text a line."
    )


def _table(name: str, layout: Layout, found: Iterator[Record]) -> Table:
    skipped: Counter[str] = Counter()
    width = len(layout.columns)

    def rows() -> Iterator[Record]:
        for line, cells in found:
            if (layout.header_line and line <= layout.header_line) or not "".join(cells).strip():
                continue
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise UserError(
                        f"{name}, line {line}: {len(cells)} cells where {width} are expected. "
                        "Put a text that holds the separator in quotes."
                    )
                cells = (cells + [""] * width)[:width]
            if layout.header_line and width > 1 and cells == layout.columns:
                skipped["repeating the header"] += 1
            else:
                yield line, cells

    return Table(name, layout, rows(), skipped)
