"""Choosing the platform, joining other hosts, and laying arrays over devices."""

import math
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log

DATA_AXIS = "data"


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start(platform: str, cache: Path, coordinator: str = "", process_count: int = 0, process_id: int = 0) -> None:
    """Claims the platform, or stops if it is absent, and keeps compiled programs under `cache`.

    With a `coordinator` it first joins the other hosts; `auto` finds them from Slurm or a TPU slice.
    """
    if platform == "cpu":
        jax.config.update("jax_platforms", "cpu")
    if coordinator:
        try:
            jax.distributed.initialize(
                *(() if coordinator == "auto" else (coordinator, process_count or None, process_id))
            )
        except ValueError as error:
            raise UserError(
                f"--coordinator={coordinator}: {error} Pass HOST:PORT, --process_count and --process_id."
            ) from error
    elif process_count > 1:
        raise UserError("--process_count needs --coordinator=HOST:PORT, the address of process 0.")
    if not jax.config.values["jax_compilation_cache_dir"] and os.access(
        next(p for p in [cache, *cache.parents] if p.exists()), os.W_OK
    ):
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    if platform not in ("auto", jax.default_backend()):
        raise UserError(
            f"--platform={platform}, but JAX finds no {platform.upper()}, only {describe()}. "
            f"Install JAX's {platform.upper()} build, or pass --platform=auto."
        )
    log.info(f"Device: {describe()}")


def describe() -> str:
    return f"{jax.device_count()} x {jax.local_devices()[0].device_kind}"


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def data_mesh(parallel: bool) -> Mesh:
    """Every device of every host if `parallel`, else just the default device."""
    default = jax.config.jax_default_device  # type: ignore[attr-defined]
    devices = jax.devices() if parallel else [default or jax.local_devices()[0]]
    return Mesh(np.array(devices), (DATA_AXIS,))


def shareable_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a multiple of 64 bytes, which a CPU device takes over without a copy."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + 64, np.uint8)
    return room[-room.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


def place(tree: Any, mesh: Mesh, axis: int | None = None) -> Any:
    """Splits arrays that every host holds whole along `axis`, or copies them to every device."""
    spec = PartitionSpec() if axis is None else PartitionSpec(*[None] * axis, DATA_AXIS)
    sharding = NamedSharding(mesh, spec)
    if mesh.size == len(mesh.local_devices):
        return jax.device_put(tree, sharding)
    return jax.tree.map(
        lambda array: jax.make_array_from_callback(array.shape, sharding, array.__getitem__), to_host(tree)
    )


def to_host(tree: Any) -> Any:
    """NumPy copies of arrays that are whole on this host."""
    return jax.tree.map(np.array, tree)
