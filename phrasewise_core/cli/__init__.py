"""Flags, exit statuses and the commands that the programs share. May import every other folder.

These modules import NumPy and JAX only inside functions, so that `--help` and Ctrl-C answer at once.
"""

import sys
from typing import Any

_report_uncaught = sys.excepthook


def _quiet_interrupt(kind: type[BaseException], *rest: Any) -> None:
    if not issubclass(kind, KeyboardInterrupt):
        _report_uncaught(kind, *rest)


# Set here because Ctrl-C can come while a program's modules still load, before its `main` can catch it.
sys.excepthook = _quiet_interrupt
