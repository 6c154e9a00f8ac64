"""Adding predictions to a pandas or Polars frame. Neither library is imported unless the frame is one of its own."""

import datetime
import importlib
import numbers
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from phrasewise_core.data.tables import TableOptions, open_table
from phrasewise_core.errors import UserError, flags_as_keywords
from phrasewise_core.predict.batch import Batch, column_type, out_of_the_way


def _library(frame: Any) -> Any:
    for kind in type(frame).__mro__:
        if kind.__name__ == "DataFrame" and (name := kind.__module__.partition(".")[0]) in ("pandas", "polars"):
            return importlib.import_module(name)
    raise UserError(
        f"predict_frame takes a pandas or Polars DataFrame, not {type(frame).__module__}.{type(frame).__name__}. "
        "Give texts to predict, collect a lazy frame first, and under Dask use map_partitions(model.predict_frame)."
    )


def _texts_of(frame: Any, text_column: Any, is_pandas: bool) -> tuple[Any, list[Any], list[str | None] | None]:
    """The frame's rows that get a prediction, their texts and, where several columns hold texts, their questions."""
    if not len(frame):
        return frame, [], [] if isinstance(text_column, list | tuple) and len(text_column) > 1 else None
    columns = list(frame.columns)
    if isinstance(text_column, Hashable) and text_column is not None and columns.count(text_column) == 1:
        number = columns.index(text_column)
    else:
        with open_table(frame, TableOptions(text_column=text_column), labelled=False) as table:
            if len(table.layout.texts) > 1:
                cells = list(table.texts())
                rows = [line - 1 for line, _, _, _ in cells]
                texts, questions = [text for _, _, text, _ in cells], [question for _, _, _, question in cells]
                return frame.iloc[rows] if is_pandas else frame[rows], texts, questions
            number = table.layout.text
    column = frame.iloc[:, number] if is_pandas else frame.to_series(number)
    return frame, [each if isinstance(each, str) else _spelled(each) for each in column.to_list()], None


def _spelled(value: Any) -> Any:
    """A number or a date among texts, such as the answer 10, is a text too. NaN stays, to be taken for a blank."""
    return str(value) if isinstance(value, numbers.Number | datetime.date | datetime.time) and value == value else value


@flags_as_keywords()
def with_predictions(
    frame: Any, text_column: Any, classes: tuple[str, ...], predict: Callable[[list[Any]], Iterable[Batch]]
) -> Any:
    """`Model.predict_frame`. The added columns have the same types for any rows, as Dask and Spark need."""
    library = _library(frame)
    is_pandas = library.__name__ == "pandas"
    frame, texts, questions = _texts_of(frame, text_column, is_pandas)
    added: dict[str, list[Any]] = {name: [] for name in Batch([], classes, np.zeros((0, len(classes)))).columns()}
    for batch in predict(texts):
        for name, values in batch.columns().items():
            added[name] += values.tolist() if isinstance(values, np.ndarray) else values
    if questions is not None:
        added["question"] = questions
    own = list(frame.columns)
    renamed = {old: new for old, new in zip(own, out_of_the_way(own, list(added)), strict=True) if old != new}
    if is_pandas:
        series = {name: library.Series(values, frame.index, column_type(name)) for name, values in added.items()}
        return frame.rename(columns=renamed).assign(**series)
    return frame.rename(renamed).with_columns(
        library.Series(name, values, column_type(name)) for name, values in added.items()
    )
