"""The rows of a report and the model's answers, kept on disk so that a file of any size fits in memory."""

import dataclasses
import itertools
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from phrasewise_core.data.tables import Table, Text
from phrasewise_core.explain.output import Results
from phrasewise_core.predict.batch import Batch
from phrasewise_core.predict.model import Model
from phrasewise_core.text.token_arrays import numbering, numbers

_IN_MEMORY_BYTES = 32 << 20
_ROWS_AT_A_TIME = 2048


class _Spool:
    """A list that spills into a nameless temporary file. Add everything before reading anything."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._offsets = [0]
        weakref.finalize(self, self._file.close)

    def extend(self, values: Iterable[Any]) -> None:
        pickles = list(map(pickle.dumps, values))
        self._offsets += itertools.accumulate(map(len, pickles), initial=self._offsets.pop())
        self._file.write(b"".join(pickles))

    def __getitem__(self, index: int) -> Any:
        start = self._file.seek(self._offsets[index])
        return pickle.loads(self._file.read(self._offsets[index + 1] - start))

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self._offsets) - 1))


class Column(NamedTuple):
    """A column's different `values`, and which of them each row has."""

    values: list[str]
    numbers: Int[np.ndarray, "rows"]


class Rows:
    """A table's texts. Each is a *row* of the report, as it is a row of what `predict` writes.

    Attributes:
      table: The user's table, read to its end.
      columns: The columns that were asked for, by index. None stands for the name of each text's question.
      numbers: The place in the user's table of each row, from 1.
      fingerprints: A hash of each text.
    """

    def __init__(self, table: Table, wanted: Iterable[int | None]) -> None:
        self.table, self._entries, self._texts, self._answers = table, _Spool(), _Spool(), _Spool()
        values = {column: numbering() for column in wanted}
        parts: dict[Any, list[np.ndarray]] = {key: [np.zeros(0, np.int32)] for key in [*values, "place", "hash"]}
        placed: Any = (((place, line), cells) for place, (line, cells) in enumerate(table.rows, 1))
        stream = dataclasses.replace(table, rows=placed).texts()
        while chunk := list(itertools.islice(stream, _ROWS_AT_A_TIME)):
            places, cells, texts, questions = zip(*chunk, strict=True)
            place, lines = zip(*places, strict=True)
            self._entries.extend([(lines, cells, texts, questions)])
            self._texts.extend(texts)
            parts["place"].append(np.array(place))
            parts["hash"].append(np.fromiter(map(hash, map(str.strip, texts)), np.int64))
            for column, known in values.items():
                parts[column].append(numbers(known, questions if column is None else (row[column] for row in cells)))
        self.numbers, self.fingerprints = np.concatenate(parts["place"]), np.concatenate(parts["hash"])
        self.columns = {column: Column(list(known), np.concatenate(parts[column])) for column, known in values.items()}

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> str:
        return self._texts[index]

    def __iter__(self) -> Iterator[str]:
        return itertools.chain.from_iterable(texts for _, _, texts, _ in self._entries)

    def keep(self, model: Model, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Passes on a model's answers for the texts, and keeps them."""
        self._model = model
        for batch in batches:
            self._answers.extend([(dataclasses.replace(batch, texts=(), result=Batch.result), len(batch))])
            yield batch

    def results(self, extra: Mapping[str, Iterable[list[str]]], analysis: bool) -> Results:
        """The rows for `predict`'s writers. Its whole `analysis` of each text is not kept, so the model runs again."""
        texts = iter(self)
        kept = (dataclasses.replace(batch, texts=list(itertools.islice(texts, size))) for batch, size in self._answers)
        entries: Iterator[Text] = (entry for chunk in self._entries for entry in zip(*chunk, strict=True))
        batches = self._model.predict_batches(texts) if analysis else kept
        return Results(self.table, self._model.labels, batches, entries, extra)
