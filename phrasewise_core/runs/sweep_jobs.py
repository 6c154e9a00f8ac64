"""A sweep's jobs, one for each setting and seed, and the workers that train them side by side."""

import dataclasses
import json
import logging
import multiprocessing
import os
import re
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from phrasewise_core import registry
from phrasewise_core.data import catalogue
from phrasewise_core.errors import UserError
from phrasewise_core.io import console
from phrasewise_core.io.console import log, progress
from phrasewise_core.nn import devices
from phrasewise_core.runs import configuration

_MOST_AT_ONCE = 32

# Trains each config in its workdir, and returns the results in the same order.
Train = Callable[[Sequence[ConfigDict], Sequence[Path]], list[dict[str, Any]]]


@dataclasses.dataclass
class Job:
    """One setting with one seed. It ends with `results` or with `error`."""

    setting: str
    config: ConfigDict
    folder: Path
    results: dict[str, Any] | None = None
    error: str = ""


def plan(defined: Mapping[str, Any], base: ConfigDict, overrides: Mapping[str, str], workdir: Path) -> list[Job]:
    """Lists a job for each setting of the file's `get_sweep()` and each seed. `overrides` bind them all."""
    if "get_sweep" not in defined:
        raise UserError(f"{defined['__file__']} defines no get_sweep(). Add one that returns {{name: {{key: value}}}}.")
    with registry.blamed_on(defined["__file__"]):
        settings = {str(name): dict(each) for name, each in dict(defined["get_sweep"]()).items()}
    if not settings:
        raise UserError(f"{defined['__file__']}: get_sweep() returns no settings. List at least one.")
    baselines = defined.get("BASELINES", {})
    for name in dict.fromkeys([*baselines, *baselines.values(), *defined.get("PAPER", {})]):
        if name not in settings:
            log.warning(f"{defined['__file__']}: BASELINES or PAPER names {name!r}, which is not a setting.")
    configuration.override(base, overrides)
    jobs: list[Job] = []
    folders: dict[str, str] = {}
    for name, changes in settings.items():
        config = configuration.override(base, configuration.flatten(changes) | dict(overrides))
        folder = re.sub(r"[^\w+=.]+", "-", name.lower()).strip("-.") or "setting"
        if folders.setdefault(folder, name) != name:
            raise UserError(f"The settings {folders[folder]!r} and {name!r} would share a folder. Rename one.")
        for seed in range(config.seed, config.seed + max(1, config.seeds)):
            jobs.append(Job(name, configuration.override(config, {"seed": seed}), workdir / folder / f"seed{seed}"))
    return jobs


def group_jobs(jobs: Sequence[Job], shapeless: tuple[str, ...], workers: int) -> list[list[Job]]:
    """Groups the jobs that train at once under `vmap`, where the config or an accelerator calls for that."""
    groups: dict[Any, list[Job]] = {}
    for number, job in enumerate(jobs):
        mode = job.config.get("vectorise", "loop")
        together = mode == "vmap" or (mode == "auto" and not devices.on_cpu())
        shape = {
            key: value for key, value in configuration.flatten(job.config).items() if not key.startswith(shapeless)
        }
        groups.setdefault(json.dumps(shape) if together else number, []).append(job)
    size = min(_MOST_AT_ONCE, -(-len(jobs) // workers))
    return [group[first : first + size] for group in groups.values() for first in range(0, len(group), size)]


def _start_worker(cores: Sequence[int], device: int, imported: Sequence[str], config_file: str) -> None:
    """Readies a new process, which knows the parts that users register only once it has run their files."""

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow_parent, daemon=True).start()
    if cores:
        os.sched_setaffinity(0, cores)
    console.show_logs(logging.ERROR)
    devices.keep_freed_memory()
    devices.start("cpu", catalogue.cache_dir() / "xla")
    jax.config.update("jax_default_device", jax.local_devices()[device % jax.local_device_count()])
    for path in imported:
        registry.run_file(path)
    defined = registry.run_file(config_file)
    defined["get_config"]()
    defined["get_sweep"]()


class _Worker:
    """A process with cores of its own or, since one process must hold all of a host's accelerators, a thread."""

    def __init__(self, number: int, count: int, config_file: str) -> None:
        self._number, self._count, self._config_file = number, count, config_file
        self._pool: ProcessPoolExecutor | None = None

    def train(self, train: Train, jobs: Sequence[Job]) -> list[dict[str, Any]]:
        arguments = [job.config for job in jobs], [job.folder for job in jobs]
        if not devices.on_cpu():
            with jax.default_device(jax.local_devices()[self._number % jax.local_device_count()]):
                return train(*arguments)
        if self._pool is None:
            cores = (
                sorted(os.sched_getaffinity(0))[self._number :: self._count] if hasattr(os, "sched_getaffinity") else []
            )
            setup = cores, self._number, registry.imported_files, self._config_file
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker, setup)
        try:
            return self._pool.submit(train, *arguments).result()
        except BrokenProcessPool as error:
            self._pool = None
            raise UserError("Its process died, perhaps for want of memory. Try --workers=1.") from error

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()


def run_jobs(jobs: Sequence[Job], train: Train, shapeless: tuple[str, ...], workers: int, config_file: str) -> None:
    """Trains the jobs, and fills in each one's results or error. `sweep.run_sweep` explains the arguments."""
    workers = workers or (
        max(devices.core_count(), jax.local_device_count()) if devices.on_cpu() else jax.local_device_count()
    )
    groups = group_jobs(jobs, shapeless, workers)
    waiting, workers = iter(groups), min(workers, len(groups))

    def attempt(worker: _Worker, group: list[Job]) -> None:
        try:
            finished = worker.train(train, group)
        except Exception as error:  # Whatever ends one run must not end the others.
            if len(group) > 1:
                for job in group:
                    attempt(worker, [job])
                return
            group[0].error = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
            log.error(f"{group[0].setting}, seed {group[0].config.seed}, failed: {group[0].error}")
        else:
            for job, results in zip(group, finished, strict=True):
                job.results = results
                log.info(f"{job.setting}, seed {job.config.seed}: done.")
        advance(len(group))

    def work(number: int) -> None:
        worker = _Worker(number, workers, config_file)
        for group in waiting:  # All threads draw from the one iterator.
            attempt(worker, group)
        worker.close()

    with progress("Runs", len(jobs)) as advance:
        threads = [threading.Thread(target=work, args=(number,), daemon=True) for number in range(workers)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
