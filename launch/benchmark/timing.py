"""Timing repeated work, and whole processes."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Timing(NamedTuple):
    """Steady `seconds` for `items` things and `flops` operations, and what the first time took beyond that."""

    seconds: float
    items: int
    warm_up: float = 0.0
    flops: float = 0.0
    peak_megabytes: float = 0.0


def repeat(work: Callable[[int], object], times: int, items: int, flops: float = 0.0) -> Timing:
    """Calls `work(1)`, `work(2)`, ... The median of the calls after the first is the steady time."""
    seconds = []
    for number in range(1, times + 2):
        started = time.perf_counter()
        work(number)
        seconds.append(time.perf_counter() - started)
    steady = statistics.median(seconds[1:])
    return Timing(steady, items, max(0.0, seconds[0] - steady), flops)


def run(command: Sequence[str], output: int | None = subprocess.DEVNULL) -> float:
    """Runs a command, and gives its peak memory in megabytes."""
    child = subprocess.Popen(command, stdout=output, stderr=output)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return usage.ru_maxrss / 1024


def whole_process(command: Sequence[str], times: int, items: int) -> Timing:
    peaks: list[float] = []
    return repeat(lambda _: peaks.append(run(command)), times, items)._replace(peak_megabytes=peaks[-1])
