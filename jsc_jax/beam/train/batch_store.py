"""A list of batches that waits on disk, so that training's memory does not grow with the features of its texts."""

import contextlib
import dataclasses
import pickle
import tempfile
import weakref
from collections.abc import Sequence
from typing import IO, Any, TypeVar

from phrasewise_core.data import catalogue

Item = TypeVar("Item")


class _FieldPickler(pickle.Pickler):
    """Writes only a dataclass's fields. What it has cached is larger, and quick to compute again."""

    def reducer_override(self, value: Any) -> Any:
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return type(value), tuple(getattr(value, field.name) for field in dataclasses.fields(value))
        return NotImplemented


class BatchStore(Sequence[Item]):
    """Holds `count` items, each set by its number. A single one stays in memory, and more go to files.

    The files have no names, so no other program reads them, and they vanish however the process ends. They lie in the
    cache folder, since the system's temporary folder is often memory itself.
    """

    def __init__(self, count: int) -> None:
        self._held: list[Item] = []
        self._files: list[IO[bytes]] = []
        if count > 1:
            catalogue.cache_dir().mkdir(parents=True, exist_ok=True)
            stack = contextlib.ExitStack()
            weakref.finalize(self, stack.close)
            for _ in range(count):
                self._files.append(stack.enter_context(tempfile.TemporaryFile(dir=catalogue.cache_dir())))  # noqa: SIM115

    def __len__(self) -> int:
        return len(self._files or self._held)

    def __setitem__(self, number: int, item: Item) -> None:
        if not self._files:
            self._held = [item]
            return
        file = self._files[number]
        file.seek(0)
        _FieldPickler(file, pickle.HIGHEST_PROTOCOL).dump(item)
        file.truncate()

    def __getitem__(self, number: Any) -> Any:
        if not self._files:
            return self._held[number]
        self._files[number].seek(0)
        return pickle.load(self._files[number])
