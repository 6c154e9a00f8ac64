"""Preparing the next batches in threads while the caller handles the present one."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def overlapped(function: Callable[[Item], Result], items: Iterable[Item], threads: int = 2) -> Iterator[Result]:
    """Like `map`, but computes a few items ahead. Threads suffice, since NumPy and JAX let go of Python's lock.

    A single item is computed in the caller's thread.
    """
    items = iter(items)
    if len(first := list(itertools.islice(items, 2))) < 2:
        yield from map(function, first)
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in itertools.chain(first, items):
            pending.append(pool.submit(function, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
