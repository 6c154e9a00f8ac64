"""Tables of the parts that a config can name, which users add to from their own files."""

import runpy
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TypeVar

from phrasewise_core.errors import UserError

Part = TypeVar("Part")

# The files that `import_file` has run, in order. A sweep's worker processes run them too.
imported_files: list[Path] = []


def import_file(path: str | Path) -> None:
    """Runs a user's Python file, so that the parts which it registers are known here and in a sweep's workers."""
    path = Path(path).absolute()
    runpy.run_path(str(path))
    if path not in imported_files:
        imported_files.append(path)


class Registry(Mapping[str, Part]):
    """The parts of one kind, such as composers, by the names that configs and saved models give them.

    Nothing is ever imported by name: a user's part is known once the file that registers it has run.
    """

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._parts: dict[str, Part] = {}

    def register(self, name: str) -> Callable[[Part], Part]:
        """A decorator that enters a class or a function under `name`."""

        def enter(part: Part) -> Part:
            self._parts[name] = part
            return part

        return enter

    def find(self, name: str) -> Part:
        """The part of this name, or an error that says how to make it known."""
        if name not in self._parts:
            raise UserError(
                f"There is no {self.kind} called {name}. Choose from {', '.join(self)}, "
                "or first import the file that registers it."
            )
        return self._parts[name]

    def __getitem__(self, name: str) -> Part:
        return self._parts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)
