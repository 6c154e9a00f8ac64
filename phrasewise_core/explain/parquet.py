"""Writing predictions as Parquet. Columns that came from Parquet keep their types, and others are strings."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from phrasewise_core.data.tables.formats import parquet_batches
from phrasewise_core.io.files import PathLike, atomic_path
from phrasewise_core.predict.batch import column_type


class _TypedRows:
    """Reads a dataset once from start to end, and hands out its rows by their numbers, which never fall."""

    def __init__(self, dataset: Any) -> None:
        self._batches = parquet_batches(dataset)
        self._held, self._first_line = dataset.schema.empty_table(), 1

    def take(self, lines: Sequence[int]) -> list[Any]:
        """The columns of the rows with these numbers from 1."""
        import pyarrow

        while self._first_line + len(self._held) <= lines[-1]:
            self._held = pyarrow.concat_tables([self._held, next(self._batches)])
        columns = self._held.take(np.array(lines) - self._first_line).columns
        self._held, self._first_line = self._held.slice(lines[-1] - self._first_line), lines[-1]
        return columns


def write_parquet(
    path: PathLike,
    names: Sequence[str],
    added_names: Sequence[str],
    original: Any,
    parts: Iterable[tuple[Sequence[int], Sequence[list[str]], dict[str, Any]]],
) -> None:
    """Streams a file that appears whole or not at all, with a row group for each part.

    Args:
      path: The file.
      names: The names of all its columns: the user's, and then the added ones.
      added_names: The added ones alone.
      original: The `original` of the user's table.
      parts: As `Results.column_parts` gives them.
    """
    import pyarrow.dataset
    import pyarrow.parquet

    def array(values: Any, kind: Any) -> Any:
        try:
            return pyarrow.array(values, kind)
        except UnicodeEncodeError:  # Half an emoji, which JSON can hold and UTF-8 cannot.
            return pyarrow.array([each.encode(errors="backslashreplace").decode() for each in values], kind)

    string = pyarrow.string()
    types = {str: string, float: pyarrow.float64(), bool: pyarrow.bool_(), list: pyarrow.list_(string)}
    added_types = [types[column_type(name)] for name in added_names]
    typed = _TypedRows(original) if isinstance(original, pyarrow.dataset.Dataset) else None
    own_types = original.schema.types if typed else [string] * (len(names) - len(added_names))
    schema = pyarrow.schema(zip(names, own_types + added_types, strict=True))
    if typed and original.schema.names == list(names[: len(own_types)]):
        schema = schema.with_metadata(original.schema.metadata or {})  # It holds pandas' index and types.
    with atomic_path(path) as scratch, pyarrow.parquet.ParquetWriter(scratch, schema) as writer:
        for lines, cells, added in parts:
            own = typed.take(lines) if typed else [array(column, string) for column in zip(*cells, strict=True)]
            writer.write_table(pyarrow.table([*own, *map(array, added.values(), added_types)], schema=schema))
