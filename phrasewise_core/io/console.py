"""Logs and progress bars, all on standard error."""

import contextlib
import itertools
import logging
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

log = logging.getLogger("phrasewise")

Item = TypeVar("Item")

# Control characters, line separators, and the marks that reorder text on screen.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_STRIDE, _SECONDS_BETWEEN_LINES = 100, 10


def printable(text: str) -> str:
    """Makes text safe to print, by spelling out each character that a terminal would obey, as in `\\x1b`."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = "\n".join(map(printable, record.getMessage().split("\n")))
        write = sys.modules["tqdm"].tqdm.write if "tqdm" in sys.modules else print  # It keeps the bars below the log.
        write(message, file=sys.stderr)


def show_logs(level: int = logging.INFO) -> None:
    """Sends the log to standard error. Commands call this; importing the library does not."""
    log.handlers = [_Handler()]
    log.setLevel(level)
    log.propagate = False


def _watched() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules


@contextlib.contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """Shows a progress bar on a terminal or in a notebook, and nothing in a log file.

    Args:
      description: What is being done.
      total: The amount of work, if it is known.

    Yields:
      The function that advances the bar by some amount.
    """
    if not _watched() or log.level > logging.INFO:
        yield lambda amount: None
        return
    from tqdm import tqdm

    with tqdm(desc=printable(description), total=total, unit="", leave=False, dynamic_ncols=True) as bar:
        yield bar.update


def track(items: Iterable[Item], description: str, total: float | None = None) -> Iterator[Item]:
    """Yields `items` under a progress bar."""
    with progress(description, total) as advance:
        for item in items:
            yield item
            advance(1)


def track_long(items: Iterable[Item], noun: str, bar: bool = True) -> Iterator[Item]:
    """Yields a long stream of quick items, showing how many have passed at almost no cost for each.

    Args:
      items: The stream, of any length.
      noun: What they are, in the plural.
      bar: Whether a terminal may show a bar. Where none is watching, a line is logged every ten seconds instead.
    """
    stream, last = iter(items), time.monotonic()
    yield from itertools.islice(stream, _STRIDE)
    if not (chunk := list(itertools.islice(stream, 1))):
        return
    with progress(noun.capitalize()) if bar else contextlib.nullcontext(lambda amount: None) as advance:
        for count, item in enumerate(itertools.chain(chunk, stream), _STRIDE):
            if count % _STRIDE == 0:
                advance(_STRIDE)
                if not _watched() and time.monotonic() - last > _SECONDS_BETWEEN_LINES:
                    log.info(f"{count:,} {noun} so far.")
                    last = time.monotonic()
            yield item
