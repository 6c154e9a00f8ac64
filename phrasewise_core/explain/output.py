"""Writing any model's predictions in each format, so that users' text stays text."""

import csv
import dataclasses
import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any

from phrasewise_core.explain import pages, terminal
from phrasewise_core.explain.workbooks import write_workbook
from phrasewise_core.io.console import printable
from phrasewise_core.io.files import PathLike, open_output

# The cells of an input row, and the prediction for its text.
Row = tuple[list[str], Any]

# A cell that only looks guarded is guarded too, so that taking one apostrophe off always restores it.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_CONTROL = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclasses.dataclass(frozen=True)
class Results:
    """A stream of predictions, and how much of each to write.

    Attributes:
      columns: The names of the input's columns.
      classes: The model's classes.
      rows: Each row's cells and prediction.
      explain: Whether to give key phrases and the input's columns in the formats that can do without them.
      details: Whether text and HTML also draw the whole analysis.
    """

    columns: Sequence[str]
    classes: Sequence[str]
    rows: Iterable[Row]
    explain: bool = True
    details: bool = False

    def with_columns(self, repeat_text: bool) -> Iterator[tuple[Any, dict[str, str]]]:
        """Each prediction with its row by column name. The row is empty for plain texts, or without `explain`."""
        names = _distinct(self.columns) if self.explain and list(self.columns) != ["text"] else []
        for cells, found in self.rows:
            pairs = zip(names, cells, strict=False)
            yield found, {name: cell for name, cell in pairs if repeat_text or cell not in ("", found.text)}


def _distinct(columns: Sequence[str]) -> list[str]:
    """A key for each column. One whose name is blank or taken gets its number too."""
    names: dict[str, None] = {}
    for number, column in enumerate(columns, 1):
        name = column or f"column_{number}"
        while name in names or (name != column and name in columns):
            name += f"_{number}"
        names[name] = None
    return list(names)


def spreadsheet_cell(text: str) -> str:
    """Puts an apostrophe before anything that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def _sheet(results: Results, text: Callable[[str], str], number: Callable[[float], Any]) -> Iterator[list[Any]]:
    """A header, then each row: the input's cells, the label, the probabilities and perhaps the key phrases.

    An input column with the name of an added one gets a prefix. `text` and `number` convert the cells.
    """
    sides = ("positive", "negative") if results.explain else ()
    added = ["predicted_label", *(f"p_{name}" for name in results.classes), *(f"{side}_phrases" for side in sides)]
    added += ["polarity", "mixed", "reason"]
    header = []
    for column in results.columns:
        name = column
        while name in added or (name != column and name in results.columns):
            name = f"input_{name}"
        header.append(name)
    yield [text(name) for name in header + added]
    names = {name: text(name) for name in [*results.classes, "unscored"]}
    for cells, found in results.rows:
        row = [*map(text, cells), names[found.label], *map(number, found.probabilities.values())]
        for side in sides:
            row.append(text("; ".join([phrase.text for phrase in found.key_phrases if phrase.label == side])))
        yield [*row, number(found.polarity), str(found.mixed).lower(), found.reason or ""]


def _write_delimited(stream: IO[str], results: Results, delimiter: str) -> None:
    guard = (lambda cell: printable(spreadsheet_cell(cell))) if stream.isatty() else spreadsheet_cell
    csv.writer(stream, delimiter=delimiter).writerows(_sheet(results, guard, "{:.7f}".format))


def _records(results: Results) -> Iterator[str]:
    for found, columns in results.with_columns(repeat_text=True):
        line = json.dumps(found.to_dict() | ({"columns": columns} if columns else {}), ensure_ascii=False)
        yield _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def _json_array(results: Results) -> Iterator[str]:
    yield "["
    yield from (f"{',' * bool(number)}\n{record}" for number, record in enumerate(_records(results)))
    yield "\n]\n"


def _lines(results: Results, colour: bool) -> Iterator[str]:
    for found, columns in results.with_columns(repeat_text=False):
        if results.explain:
            yield terminal.marked_line(found, columns, colour)
        if results.details or not results.explain:
            yield found._analysis_text(colour)


def brackets(trees: Iterable[object]) -> str:
    """A line for each tree, or a blank one for none. Treebank words may hold controls, which are spelled out."""
    return "\n".join(printable(str(tree)) for tree in trees) + "\n"


def write(path: PathLike, chosen: str, results: Results) -> None:
    """Streams predictions to a file that appears whole or not at all, or to standard output.

    Args:
      path: The file. No path, or `-`, is standard output.
      chosen: text, jsonl, json, csv, tsv, xlsx, html or trees.
      results: What to write.
    """
    rows = iter(results.rows)
    first = list(itertools.islice(rows, 1))  # An input that fails at once leaves no header behind.
    results = dataclasses.replace(results, rows=itertools.chain(first, rows))
    if chosen == "xlsx":
        write_workbook(path, {"Predictions": _sheet(results, str, lambda share: round(share, 7))})
        return
    with open_output(path) as stream:
        if chosen in ("csv", "tsv"):
            _write_delimited(stream, results, "," if chosen == "csv" else "\t")
        elif chosen == "jsonl":
            stream.writelines(record + "\n" for record in _records(results))
        elif chosen == "json":
            stream.writelines(_json_array(results))
        elif chosen == "html":
            details = results.details or not results.explain
            stream.writelines(pages.render(results.with_columns(repeat_text=False), whole=True, details=details))
        elif chosen == "trees":
            stream.writelines(brackets(found.trees) for _, found in results.rows)
        else:
            stream.writelines(_lines(results, stream is sys.stdout and stream.isatty() and not os.getenv("NO_COLOR")))
