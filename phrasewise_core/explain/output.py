"""Writing any model's predictions in each format, so that users' text stays text."""

import csv
import dataclasses
import itertools
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from phrasewise_core.data.tables import Sheet, Table, Text
from phrasewise_core.explain import pages, parquet, terminal, workbooks
from phrasewise_core.io.console import printable
from phrasewise_core.io.files import PathLike, open_output
from phrasewise_core.predict.batch import Batch, out_of_the_way

FORMATS = ("text", "jsonl", "json", "csv", "tsv", "xlsx", "parquet", "html")
TABLES = ("csv", "tsv", "xlsx", "parquet")

# A cell that only looks guarded is guarded too, so that taking one apostrophe off always restores it.
_FORMULA = re.compile(r"(?![-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?\Z)'*(?:\s*[=+\-@]|[\t\r])")
_CONTROL = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SPELLED = {None: "", True: "true", False: "false"}


class _Part(NamedTuple):
    """A batch with its share of the `texts` of `Results`, taken apart, and of its `extra` fields."""

    batch: Batch
    lines: Sequence[int]
    cells: Sequence[list[str]]
    extra: dict[str, Sequence[Any]]


@dataclasses.dataclass(frozen=True)
class Results:
    """Predictions for a table, and how much of each to write. The streams are read once, and in step.

    Attributes:
      table: The user's table. Its rows are not read from it.
      classes: The model's classes.
      batches: The predictions.
      texts: What `table.texts()` gave for each prediction.
      extra: More fields by name, each with a list of strings for every prediction.
      explain: Whether to give key phrases and the input's columns in the formats that can do without them.
      details: Whether text and HTML also draw the whole analysis.
    """

    table: Table
    classes: tuple[str, ...]
    batches: Iterable[Batch]
    texts: Iterable[Text]
    extra: Mapping[str, Iterable[list[str]]] = dataclasses.field(default_factory=dict)
    explain: bool = True
    details: bool = False

    @property
    def _has_questions(self) -> bool:
        return len(self.table.layout.texts) > 1

    @property
    def added_names(self) -> list[str]:
        """The names of the columns that follow the user's."""
        empty = Batch([], self.classes, np.zeros((0, len(self.classes))))
        return [*empty.columns(self.explain), *["question"] * self._has_questions, *self.extra]

    def _parts(self) -> Iterator[_Part]:
        texts, streams = iter(self.texts), {name: iter(values) for name, values in self.extra.items()}
        for batch in self.batches:
            lines, cells, _, questions = zip(*itertools.islice(texts, len(batch)), strict=True)
            extra: dict[str, Sequence[Any]] = {"question": questions} if self._has_questions else {}
            extra |= {name: list(itertools.islice(values, len(batch))) for name, values in streams.items()}
            yield _Part(batch, lines, cells, extra)

    def column_parts(self) -> Iterator[tuple[Sequence[int], Sequence[list[str]], dict[str, Any]]]:
        """For each batch, its rows' lines and cells, and the added columns by name."""
        return ((part.lines, part.cells, part.batch.columns(self.explain) | part.extra) for part in self._parts())

    def records(self) -> Iterator[tuple[Any, dict[str, Any], dict[str, str]]]:
        """Each prediction, its further fields, and its row by column name: empty for plain texts or unexplained."""
        columns = self.table.layout.columns
        names = _distinct(columns) if self.explain and list(columns) != ["text"] else []
        for batch, _, cells, extra in self._parts():
            for row, result in enumerate(batch):
                fields = {name: values[row] for name, values in extra.items()}
                yield result, fields, dict(zip(names, cells[row], strict=False))


def _distinct(columns: Sequence[str]) -> list[str]:
    """A key for each column. One whose name is blank or taken gets its number too."""
    names: dict[str, None] = {}
    for number, column in enumerate(columns, 1):
        name = column or f"column_{number}"
        while name in names or (name != column and name in columns):
            name += f"_{number}"
        names[name] = None
    return list(names)


def _header(results: Results) -> list[str]:
    return out_of_the_way(results.table.layout.columns, results.added_names) + results.added_names


def _joined(value: Any) -> Any:
    return "; ".join(value) if isinstance(value, list | tuple) else value


def spreadsheet_cell(text: str) -> str:
    """Puts an apostrophe before anything that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def _guarded(cells: Iterable[str]) -> list[str]:
    """`spreadsheet_cell` for many. Most begin with a letter, which sorts after every character that could matter."""
    return [cell if not cell or "A" <= cell < "{" else spreadsheet_cell(cell) for cell in cells]


def _as_text(column: Any) -> list[str]:
    """An added column as the cells of a CSV."""
    if isinstance(column, np.ndarray):
        return ("%.7f " * len(column) % tuple((column.round(7) + 0.0).tolist())).split()
    if isinstance(column[0], list | tuple):
        return _guarded(map(_joined, column))
    return _guarded(map(_SPELLED.get, column, column))  # type: ignore[arg-type]


def _write_cells(path: PathLike, blocks: Iterable[Iterable[Iterable[str]]], chosen: str, for_spreadsheet: bool) -> None:
    """Writes blocks of rows whose cells are guarded already."""
    with open_output(path) as stream:
        if for_spreadsheet and stream is not sys.stdout:
            stream.write("\ufeff")  # Without this mark, Excel takes the file for the computer's old code page.
        writer = csv.writer(stream, delimiter="," if chosen == "csv" else "\t")
        for rows in blocks:
            writer.writerows((map(printable, row) for row in rows) if stream.isatty() else rows)


def write_delimited(path: PathLike, rows: Iterable[Iterable[object]], chosen: str, for_spreadsheet: bool) -> None:
    """Writes any rows as `csv` or `tsv`, in which no cell is a formula. Excel needs `for_spreadsheet` for accents."""
    _write_cells(path, [(_guarded(map(str, row)) for row in rows)], chosen, for_spreadsheet)


def _delimited_blocks(results: Results) -> Iterator[Iterable[Iterable[str]]]:
    yield [_guarded(_header(results))]
    for _, cells, added in results.column_parts():
        yield zip(*map(_guarded, zip(*cells, strict=True)), *map(_as_text, added.values()), strict=True)


def sheet(results: Results) -> Iterator[list[Any]]:
    """The header and rows of a workbook's sheet. Cells that came from a workbook keep their types and formats."""
    yield _header(results)
    original = results.table.original
    restore = workbooks.TypedRows(original).restore if isinstance(original, Sheet) else lambda _, cells: cells
    for lines, cells, added in results.column_parts():
        columns = (each.round(7).tolist() if isinstance(each, np.ndarray) else each for each in added.values())
        for line, own, *values in zip(lines, cells, *columns, strict=True):
            yield [*restore(line, own), *map(_joined, values)]


def _json_lines(results: Results) -> Iterator[str]:
    for result, fields, columns in results.records():
        line = json.dumps(result.to_dict() | fields | ({"columns": columns} if columns else {}), ensure_ascii=False)
        yield _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def _json_array(results: Results) -> Iterator[str]:
    yield "["
    yield from (f"{',' * bool(number)}\n{record}" for number, record in enumerate(_json_lines(results)))
    yield "\n]\n"


def _with_notes(results: Results) -> Iterator[tuple[Any, dict[str, str]]]:
    """Each prediction with what a person is shown beside it: the filled cells and fields that are not its text."""
    for result, fields, columns in results.records():
        notes = columns | {name: _joined(value) for name, value in fields.items()}
        yield result, {name: cell for name, cell in notes.items() if cell not in ("", result.text)}


def _text_lines(results: Results, colour: bool) -> Iterator[str]:
    for result, notes in _with_notes(results):
        if results.explain:
            yield terminal.marked_line(result, notes | terminal.leaning(result) if results.details else notes, colour)
        if results.details or not results.explain:
            yield result._analysis_text(colour)


def brackets(trees: Iterable[object]) -> str:
    """A line for each tree, or a blank one for none. Treebank words may hold controls, which are spelled out."""
    return "\n".join(printable(str(tree)) for tree in trees) + "\n"


def write(path: PathLike, chosen: str, results: Results) -> None:
    """Streams predictions to a file that appears whole or not at all, or to standard output.

    Args:
      path: The file. No path, or `-`, is standard output.
      chosen: One of `FORMATS`, or `trees`.
      results: What to write.
    """
    batches = iter(results.batches)
    first = list(itertools.islice(batches, 1))  # An input that fails at once leaves no header behind.
    results = dataclasses.replace(results, batches=itertools.chain(first, batches))
    if chosen == "xlsx":
        workbooks.write_workbook(path, {"Predictions": sheet(results)})
    elif chosen == "parquet":
        names = _distinct(_header(results))
        parquet.write_parquet(path, names, results.added_names, results.table.original, results.column_parts())
    elif chosen in TABLES:
        _write_cells(path, _delimited_blocks(results), chosen, results.table.from_spreadsheet)
    else:
        with open_output(path) as stream:
            colour = stream is sys.stdout and stream.isatty() and not os.getenv("NO_COLOR")
            pieces = {
                "jsonl": lambda: (line + "\n" for line in _json_lines(results)),
                "json": lambda: _json_array(results),
                "html": lambda: pages.render(_with_notes(results), True, results.details or not results.explain),
                "trees": lambda: (brackets(result.trees) for result, _, _ in results.records()),
                "text": lambda: _text_lines(results, colour),
            }
            stream.writelines(pieces[chosen]())
