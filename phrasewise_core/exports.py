"""Public names that import their module on first use, so that predicting loads nothing for training."""

import importlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from phrasewise_core import versions


def lazy_exports(
    package: str, modules: Mapping[str, Sequence[str]]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """Makes a package's `__getattr__` and `__dir__`.

    Args:
      package: The package's name.
      modules: The public names, by the module that defines them: one within the package, or one of the core.
    """
    homes = {
        name: module if module.startswith("phrasewise_core.") else f"{package}.{module}"
        for module, names in modules.items()
        for name in names
    }

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        versions.check_flax()
        with versions.mismatch_explained():
            return getattr(importlib.import_module(homes[name]), name)

    return get, lambda: sorted(homes)
