"""Choosing the platform, joining other hosts, and laying arrays over devices."""

import contextlib
import ctypes
import functools
import glob
import math
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from phrasewise_core import versions
from phrasewise_core.errors import UserError
from phrasewise_core.io import interrupts
from phrasewise_core.io.console import log

DATA_AXIS = "data"

Settings = tuple[tuple[str, Any], ...]
# For a long loop of small products: the widest vectors, and fewer copies of the loop's state.
SMALL_STEPS: Settings = ("xla_cpu_prefer_vector_width", 512), ("xla_cpu_copy_insertion_use_region_analysis", True)
# For products of a few rows, which XLA's newer matrix library takes longer to set up than to compute.
TINY_STEPS: Settings = *SMALL_STEPS, ("xla_cpu_experimental_ynn_fusion_type", "")

_alone = False
# glibc's settings M_TRIM_THRESHOLD, M_MMAP_MAX and M_ARENA_MAX: never shrink the heap, and take every block from it.
_KEEP_MEMORY = {-1: -1, -4: 0, -8: 1}


def core_count() -> int:
    """How many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start(platform: str, cache: Path, coordinator: str = "", process_count: int = 0, process_id: int = 0) -> None:
    """Sets JAX up. Call it before anything is computed.

    Args:
      platform: `auto`, or `cpu`, `gpu` or `tpu`, which is an error if JAX finds none.
      cache: A folder for compiled programs. It is not used if it cannot be written to.
      coordinator: For several hosts, process 0's HOST:PORT, or `auto` to find them from Slurm or a TPU slice.
      process_count: With HOST:PORT, how many processes there are.
      process_id: With HOST:PORT, which of them this is, from 0.
    """
    versions.check_flax()
    if platform == "cpu":
        jax.config.update("jax_platforms", "cpu")
    if coordinator:
        _join_hosts(coordinator, process_count, process_id)
    elif process_count > 1:
        raise UserError("--process_count needs --coordinator=HOST:PORT, the address of process 0.")
    writable = os.access(next(folder for folder in [cache, *cache.parents] if folder.exists()), os.W_OK)
    if writable and not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        _replace_damaged_entries(cache)
    if platform not in ("auto", jax.default_backend()):
        raise UserError(
            f"--platform={platform}, but JAX finds no {platform.upper()}, only {describe()}. "
            f"Install JAX's {platform.upper()} build, or pass --platform=auto."
        )
    log.info(f"Device: {describe()}")


def keep_freed_memory() -> None:
    """Makes the process reuse large blocks of memory, where Linux would take them back and hand them out afresh.

    XLA frees a step's scratch space after every step on a CPU, and faulting it in again takes a fifth of a
    transformer's step. The process then stays at its peak size, so commands call this and the library does not.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        for setting, value in _KEEP_MEMORY.items():
            mallopt(setting, value)


def _replace_damaged_entries(cache: Path) -> None:
    """Deletes a program's entries from the cache when JAX warns that it cannot read one, as after a kill.

    JAX then compiles the program and stores it. It never writes over an entry, so a damaged one would stay for ever.
    """
    show = warnings.showwarning

    def delete_or_show(message: Warning | str, *details: Any, **more: Any) -> None:
        if not (damaged := re.match(r"Error reading persistent compilation cache entry for '(.+?)'", str(message))):
            return show(message, *details, **more)
        for entry in cache.glob(f"{glob.escape(damaged[1])}-*"):
            entry.unlink(missing_ok=True)

    warnings.showwarning = delete_or_show


def _join_hosts(coordinator: str, process_count: int, process_id: int) -> None:
    remedy = "Pass --coordinator=HOST:PORT, --process_count and --process_id."
    if coordinator == "auto" and process_count:
        raise UserError("--coordinator=auto counts the processes itself. Drop --process_count, or give HOST:PORT.")
    if coordinator != "auto" and not (re.fullmatch(r".+:\d+", coordinator) and process_id < process_count):
        raise UserError(f"--coordinator={coordinator} needs a port, and a --process_id below the count. {remedy}")
    # The process may wait for a peer at any time. Checkpoints are written atomically, so the run can resume.
    interrupts.leave_to_the_system()
    try:
        if coordinator == "auto":
            jax.distributed.initialize()
        else:
            # Left to detect Slurm, JAX would assume a process for each GPU and hide the host's other GPUs.
            jax.distributed.initialize(coordinator, process_count, process_id, cluster_detection_method="deactivate")
    except ValueError as error:
        raise UserError(f"--coordinator={coordinator}: {error} {remedy}") from error
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # JAX has just set a handler of its own, which only takes note.


@contextlib.contextmanager
def alone() -> Iterator[None]:
    """Within the block, this process trains runs of its own on its own devices, though it has joined other hosts."""
    global _alone
    _alone = True
    try:
        yield
    finally:
        _alone = False


def leads() -> bool:
    """Whether this process is the one that writes a run's files."""
    return _alone or jax.process_index() == 0


def _run_devices() -> list[Any]:
    return jax.local_devices() if _alone else jax.devices()


def describe() -> str:
    """The devices in words, as in `8 x TPU v5 lite`."""
    return f"{len(_run_devices())} x {jax.local_devices()[0].device_kind}"


def on_cpu() -> bool:
    """Whether JAX computes on the CPU, for want of an accelerator or by choice."""
    return jax.default_backend() == "cpu"


@functools.cache
def _is_known(setting: tuple[str, Any]) -> bool:
    """XLA's settings come and go with its versions, and an unknown one is an error."""
    try:
        jax.jit(lambda: 0).lower().compile(dict([setting]))
    except jax.errors.JaxRuntimeError:
        return False
    return True


@functools.cache
def jitted(function: Callable[..., Any], cpu_settings: Settings, **options: Any) -> Any:
    """`jax.jit(function, **options)`, made once, with settings such as `SMALL_STEPS` for a CPU's compiler.

    A function with settings cannot be called from another compiled one.
    """
    settings = dict(filter(_is_known, cpu_settings)) if on_cpu() else {}
    return jax.jit(function, compiler_options=settings or None, **options)


def data_mesh(parallel: bool) -> Mesh:
    """The devices to split batches over: those of every host if `parallel`, else just the default device."""
    default = jax.config.jax_default_device  # type: ignore[attr-defined]
    devices = _run_devices() if parallel else [default or jax.local_devices()[0]]
    return Mesh(np.array(devices), (DATA_AXIS,))


def shareable_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a multiple of 64 bytes, which a CPU device takes over without a copy."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def place(tree: Any, mesh: Mesh, axis: int | None = None) -> Any:
    """Moves arrays to the devices of a mesh.

    Args:
      tree: Arrays of which every host has the whole.
      mesh: From `data_mesh`.
      axis: The axis to split among the devices. Without one, each device gets a copy.
    """
    spec = PartitionSpec() if axis is None else PartitionSpec(*[None] * axis, DATA_AXIS)
    sharding = NamedSharding(mesh, spec)
    if mesh.size == len(mesh.local_devices):
        return jax.device_put(tree, sharding)
    return jax.tree.map(
        lambda array: jax.make_array_from_callback(array.shape, sharding, array.__getitem__), to_host(tree)
    )


def to_host(tree: Any) -> Any:
    """Copies a tree of arrays into NumPy. Each must be whole on this host, not split among hosts."""
    return jax.tree.map(np.array, tree)
