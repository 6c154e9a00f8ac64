"""Tables of the parts that a config can name, which users add to from their own files."""

import contextlib
import runpy
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from phrasewise_core.errors import UserError

Part = TypeVar("Part")

# The files that `--import` has run, in order. A sweep's worker processes run them too.
imported_files: list[str] = []


@contextlib.contextmanager
def blamed_on(path: Path | str) -> Iterator[None]:
    """Reports any failure of a block that runs code from the user's file as their mistake, with its line."""
    try:
        yield
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
        raise UserError(f"{place}: {kind}{' '.join(str(error).split())}") from error


def run_file(path: Path | str) -> dict[str, Any]:
    """Runs a user's Python file, which may register parts, and returns what it defines."""
    with blamed_on(path):
        return runpy.run_path(str(path))


class Registry(dict[str, Part]):
    """The parts of one kind, such as composers, by the names that configs and saved models give them.

    Nothing is ever imported by name: a user's part is known once the file that registers it has run.
    """

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def register(self, name: str) -> Callable[[Part], Part]:
        """A decorator that enters a class or a function under `name`."""

        def enter(part: Part) -> Part:
            self[name] = part
            return part

        return enter

    def find(self, name: str) -> Part:
        """The part of this name, or an error that says how to make it known."""
        if name not in self:
            raise UserError(
                f"There is no {self.kind} called {name}. Choose from {', '.join(self)}, "
                "or first import the file that registers it."
            )
        return self[name]
