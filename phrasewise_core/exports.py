"""Public names that import their module on first use, so that predicting loads nothing for training."""

from collections.abc import Callable
from typing import Any

import lazy_loader

from phrasewise_core import versions


def lazy_exports(package: str, file: str) -> tuple[Callable[[str], Any], Callable[[], list[str]], list[str]]:
    """Makes a package's `__getattr__`, `__dir__` and `__all__` from the `__init__.pyi` beside its `file`."""
    load, listing, names = lazy_loader.attach_stub(package, file)

    def get(name: str) -> Any:
        if name in names:
            versions.check_flax()
        with versions.mismatch_explained():
            return load(name)

    return get, listing, names
