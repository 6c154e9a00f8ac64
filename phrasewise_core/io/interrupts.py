"""Stopping cleanly on Ctrl-C, SIGTERM and SIGHUP."""

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any

# The signals that would otherwise end the process at once. Windows has no SIGHUP.
_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Terminated(KeyboardInterrupt):
    """Raised with SIGTERM or SIGHUP, so that it unwinds the stack and removes partial files as Ctrl-C does."""


def exit_status(stop: KeyboardInterrupt) -> int:
    """The shell's status for a command that a signal stopped: 130 for Ctrl-C, 143 for SIGTERM, 129 for SIGHUP."""
    return 128 + _signal_of(stop)


def _signal_of(stop: BaseException | None) -> int:
    return stop.args[0] if isinstance(stop, Terminated) else signal.SIGINT


@contextlib.contextmanager
def _handled(numbers: Iterable[int], handler: Callable[[int, FrameType | None], Any]) -> Iterator[None]:
    with contextlib.ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():  # Python lets no other thread set a handler.
            for number in numbers:
                restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


def _caught() -> list[int]:
    """Those of the signals that Python code answers at present."""
    return [number for number in (signal.SIGINT, *_ENDING) if callable(signal.getsignal(number))]


def exiting_at_once() -> contextlib.AbstractContextManager[None]:
    """Lets these signals end the process at once, for a block that leaves nothing to clean up.

    An exception raised while NumPy or JAX loads its native code becomes an `ImportError` or a crash.
    """
    return _handled(_caught(), lambda number, _: os._exit(128 + number))


def leave_to_the_system() -> None:
    """From now on these signals kill the process, even while native code waits and no Python handler could run."""
    for number in _caught():
        signal.signal(number, signal.SIG_DFL)


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Holds back these signals until the block ends, so that a library's threads are not left to fail noisily."""
    heard: list[int] = []
    try:
        with _handled(_caught(), lambda number, _: heard.append(number)):
            yield
    finally:
        if heard:
            signal.raise_signal(heard[0])


@contextlib.contextmanager
def never_lost() -> Iterator[None]:
    """Makes sure that these signals stop the block with a `KeyboardInterrupt`.

    SIGTERM and SIGHUP raise `Terminated`, unless they are ignored, as under nohup. Python drops an exception that is
    raised inside a finaliser, or inside JAX's garbage-collection callback, so a signal that is lost so is sent again.
    """
    earlier = sys.unraisablehook

    def terminate(number: int, frame: FrameType | None) -> None:
        # A closing terminal sends SIGHUP twice, and the second must not cut the tidying short.
        if not isinstance(sys.exception(), Terminated):
            raise Terminated(number)

    def repeat(dropped: "sys.UnraisableHookArgs") -> None:
        if issubclass(dropped.exc_type, KeyboardInterrupt):
            # Sent at once, it would arrive inside this hook and be dropped again.
            timer = threading.Timer(0.05, signal.raise_signal, [_signal_of(dropped.exc_value)])
            timer.daemon = True
            timer.start()
        else:
            earlier(dropped)

    sys.unraisablehook = repeat
    try:
        with _handled([number for number in _ENDING if signal.getsignal(number) != signal.SIG_IGN], terminate):
            yield
    finally:
        sys.unraisablehook = earlier
