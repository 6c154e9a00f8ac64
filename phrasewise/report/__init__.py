"""`phrasewise report`: what a file of texts says, as a page, a workbook or JSON.

`build` reads `sources` into `rows`; `topics`, `shares` and `dates` analyse them for `summary`; `writers` saves that.
It imports only `phrasewise_core` and the loader. Calling this package calls `build.report`.
"""

import importlib
import sys
import types
from typing import Any


class _Callable(types.ModuleType):
    """Lets `phrasewise.report(...)` be a call, though importing this package takes that name."""

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return importlib.import_module(f"{__name__}.build").report(*arguments, **keywords)


sys.modules[__name__].__class__ = _Callable
