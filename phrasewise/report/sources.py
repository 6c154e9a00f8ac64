"""Opening the rows of a report: a file or, from Python, texts, records or a data frame."""

import contextlib
import difflib
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from phrasewise_core.data.tables import Layout, Table, TableOptions, open_table
from phrasewise_core.errors import UserError
from phrasewise_core.io.files import PathLike
from phrasewise_core.text.labels import fold

Source = PathLike | Iterable[str] | Iterable[Mapping[str, Any]]


def is_file(source: Source) -> bool:
    return isinstance(source, str | os.PathLike)


def find_column(name: str, columns: list[str], asked: str, flag: str) -> int:
    """The index of the column of table `name` that a flag gives, by its name or by its number from 1."""
    found = [number for number, column in enumerate(columns) if column == asked]
    found = found or [number for number, column in enumerate(columns) if fold(column) == fold(asked)]
    if len(found) > 1:
        numbers = " and ".join(str(number + 1) for number in found)
        raise UserError(f"{name}: columns {numbers} are both called {asked}. Give --{flag} the number of one.")
    if found or (asked.isdecimal() and 0 < int(asked) <= len(columns)):
        return found[0] if found else int(asked) - 1
    nearest = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(asked, columns, 1))
    listing = ", ".join(column[:40] for column in columns[:40])
    raise UserError(f"{name} has no column {asked} for --{flag}. Its columns are: {listing}.{nearest}")


def _cell(value: Any) -> str:
    """A value as text. Data frames have several ways to leave one out."""
    text = str(value)
    return "" if not isinstance(value, str) and text in ("None", "nan", "NaT", "<NA>") else text


def _from_memory(source: Any, options: TableOptions, labelled: bool) -> Table:
    name = "The labelled rows" if labelled else "The rows"
    if isinstance(source, Mapping) or not isinstance(source, Iterable):
        raise UserError(f"{name} are a {type(source).__name__}. Give a path, texts, dictionaries or a data frame.")
    if options.encoding or options.separator or options.input_format != "auto":
        raise UserError(f"{name} are not a file, so encoding, separator and input_format have no effect on them.")
    if hasattr(source, "columns") and hasattr(source, "to_dict"):
        source = source.to_dicts() if hasattr(source, "to_dicts") else source.to_dict("records")
    records = (record if isinstance(record, Mapping) else {"text": record} for record in source)
    first = list(itertools.islice(records, 100))
    keys = list(dict.fromkeys(key for record in first for key in record)) or ["text", "label"]
    columns = [str(key) for key in keys]
    text = find_column(name, columns, options.text_column or "text", "text_column")
    label = find_column(name, columns, options.label_column or "label", "label_column") if labelled else None
    rows = enumerate(([_cell(record.get(key)) for key in keys] for record in itertools.chain(first, records)), 1)
    return Table(name, Layout(columns, (text,), label, -1), rows)


@contextlib.contextmanager
def open_source(source: Source, options: TableOptions, labelled: bool) -> Iterator[Table]:
    """Opens any source as a table."""
    if isinstance(source, str | os.PathLike):
        with open_table(source, options, labelled) as table:
            yield table
    else:
        yield _from_memory(source, options, labelled)
