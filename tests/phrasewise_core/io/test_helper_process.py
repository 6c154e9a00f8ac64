"""Each case is a program of its own, since a process that has started JAX must not fork."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux gets a helper")

START = """
import multiprocessing, os, signal, sys, time
from phrasewise_core.io.helper_process import can_help, helped
caller = os.getpid()
"""


def output_of(program):
    done = subprocess.run([sys.executable, "-c", START + program], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_large_items_come_back_in_order_from_the_helper_which_is_only_so_far_ahead():
    program = """
taken = []
items = (taken.append(n) or str(n) * 1_000_000 for n in range(9))
with helped(lambda item: (item + "!", os.getpid() != caller), items, 3) as results:
    print(len(taken), [(int(item[0]), len(taken)) for item, found in results if found == (item + "!", True)])
print(multiprocessing.active_children())
"""
    assert output_of(program) == f"3 {[(n, min(n + 4, 9)) for n in range(9)]}\n[]"


@pytest.mark.parametrize("ending", ["os.kill(os.getpid(), signal.SIGKILL)", "raise MemoryError"])
def test_the_caller_finishes_what_the_helper_could_not(ending):
    program = f"""
def square(number):
    if number == 4 and os.getpid() != caller:
        {ending}
    return number**2
with helped(square, range(9), 2) as results:
    print(list(results))
"""
    assert output_of(program) == str([(n, n**2) for n in range(9)])


def test_the_caller_does_it_all_where_no_process_can_be_started():
    program = """
def refuse():
    raise BlockingIOError
os.fork = refuse
with helped(abs, range(-5, 0), 2) as results:
    print(list(results))
"""
    assert output_of(program) == str([(n, -n) for n in range(-5, 0)])


def test_an_error_of_the_work_is_raised_in_the_caller_and_leaves_no_helper():
    program = """
try:
    with helped(lambda number: 1 / (number - 3), range(9), 2) as results:
        list(results)
except ZeroDivisionError:
    print("raised", multiprocessing.active_children())
"""
    assert output_of(program) == "raised []"


@pytest.mark.usefixtures("ctrl_c_heard")
@pytest.mark.parametrize("ctrl_c", [True, False])
def test_the_helper_ends_quietly_with_a_caller_that_is_stopped_or_killed(ctrl_c):
    program = """
try:
    with helped(lambda _: (os.getpid(), "x" * 1_000_000), range(9), 4) as results:
        print(next(results)[1][0], flush=True)
        time.sleep(60)
except KeyboardInterrupt:
    pass
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    caller = subprocess.Popen([sys.executable, "-c", START + program], **pipes, start_new_session=True)
    assert Path(f"/proc/{int(caller.stdout.readline())}").exists()
    time.sleep(0.1)
    os.killpg(caller.pid, signal.SIGINT) if ctrl_c else caller.kill()
    assert caller.communicate(timeout=30) == (b"", b"")  # The pipes close only when the helper has ended too.


def test_no_helper_is_forked_on_one_core_or_once_jax_is_loaded():
    program = """
os.sched_getaffinity = lambda _: {0}
print(can_help())
os.sched_getaffinity = lambda _: {0, 1}
print(can_help())
sys.modules["jax"] = sys
print(can_help())
"""
    assert output_of(program).split() == ["False", "True", "False"]
