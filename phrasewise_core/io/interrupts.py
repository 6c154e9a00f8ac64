"""Ctrl-C at the moments where Python alone handles it badly."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Ctrl-C takes effect when the block ends, so that a library's threads are not left to fail noisily."""
    if threading.current_thread() is not threading.main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield
        return
    heard: list[int] = []
    earlier = signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)
        if heard:
            signal.raise_signal(signal.SIGINT)


@contextlib.contextmanager
def never_lost() -> Iterator[None]:
    """Repeats a Ctrl-C that Python dropped, as it does inside a finaliser or JAX's garbage-collection callback."""
    earlier = sys.unraisablehook

    def repeat(dropped: "sys.UnraisableHookArgs") -> None:
        if dropped.exc_type is KeyboardInterrupt:
            # Sent at once, it would arrive inside this hook and be dropped again.
            timer = threading.Timer(0.05, signal.raise_signal, [signal.SIGINT])
            timer.daemon = True
            timer.start()
        else:
            earlier(dropped)

    sys.unraisablehook = repeat
    try:
        yield
    finally:
        sys.unraisablehook = earlier
