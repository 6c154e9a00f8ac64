"""Running pure Python work in a second process, where it need not wait for this one's lock."""

import contextlib
import itertools
import multiprocessing
import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from phrasewise_core.io import interrupts

Item = TypeVar("Item")
Result = TypeVar("Result")


def can_help() -> bool:
    """Whether there is a core for a helper, and it is safe to fork one: on Linux, before JAX has any threads."""
    safe = sys.platform == "linux" and "jax" not in sys.modules and not multiprocessing.current_process().daemon
    return safe and len(os.sched_getaffinity(0)) > 1


def _serve(function: Callable[[Item], Any], first: Iterable[Item], own: Connection, callers: Connection) -> None:
    callers.close()  # So that the caller's end, whatever brings it, ends the helper too.
    sender = ThreadPoolExecutor(1)  # The work goes on while the caller is too busy to receive.
    with contextlib.suppress(Exception):
        for item in itertools.chain(first, iter(own.recv, None)):
            sender.submit(own.send_bytes, pickle.dumps(function(item)))
    os._exit(0)


@contextlib.contextmanager
def helped(
    function: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Iterator[tuple[Item, Result]]]:
    """Starts a helper on the items at once, and gives a stream of each with its result. Ask `can_help` first.

    If the helper cannot start, fails or is killed, this process does what is left, and so raises any error itself.

    Args:
      function: The work. Its results are pickled.
      items: What to work on. They are pickled, and none is None.
      ahead: How many items the helper may be ahead of the stream.
    """
    items = iter(items)
    waiting = deque(itertools.islice(items, ahead))
    own, helpers = multiprocessing.Pipe()
    helper = multiprocessing.get_context("fork").Process(target=_serve, args=(function, waiting, helpers, own))

    def results() -> Iterator[tuple[Item, Result]]:
        while waiting:
            for later in itertools.islice(items, 1):
                waiting.append(later)
                sender.submit(own.send_bytes, pickle.dumps(later))
            try:
                result = own.recv()
            except (EOFError, OSError):
                result = function(waiting[0])
            yield waiting.popleft(), result

    with own, ThreadPoolExecutor(1) as sender, contextlib.ExitStack() as stack:
        # The helper never leaves this block, so it leaves Ctrl-C to the caller.
        with helpers, interrupts.postponed(), contextlib.suppress(OSError):
            helper.start()
            stack.callback(helper.join)
            stack.callback(helper.kill)
        yield results()
