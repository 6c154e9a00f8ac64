"""Preparing the next batches in threads while the caller handles the present one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 2


def overlapped(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but computes a few items ahead. Threads suffice, since NumPy and JAX let go of Python's lock."""
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(_AHEAD) as threads:
        for item in items:
            pending.append(threads.submit(function, item))
            if len(pending) > _AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
