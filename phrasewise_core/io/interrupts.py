"""Stopping cleanly on Ctrl-C, SIGTERM and SIGHUP."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator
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
def _handled(number: signal.Signals, handler: Callable[[int, FrameType | None], Any]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():  # Python lets no other thread set a handler.
        yield
        return
    earlier = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, earlier)


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Holds back these signals until the block ends, so that a library's threads are not left to fail noisily."""
    heard: list[int] = []
    try:
        with contextlib.ExitStack() as handlers:
            for number in (signal.SIGINT, *_ENDING):
                if callable(signal.getsignal(number)):
                    handlers.enter_context(_handled(number, lambda number, _: heard.append(number)))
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
        with contextlib.ExitStack() as handlers:
            for number in _ENDING:
                if signal.getsignal(number) != signal.SIG_IGN:
                    handlers.enter_context(_handled(number, terminate))
            yield
    finally:
        sys.unraisablehook = earlier
