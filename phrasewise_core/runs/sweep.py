"""A sweep: every setting of a config file, trained with several seeds and compared in a table."""

import json
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
from jax.experimental import multihost_utils
from ml_collections import ConfigDict

from phrasewise_core.errors import UserError
from phrasewise_core.io.files import PathLike, write_json
from phrasewise_core.io.paths import require_local
from phrasewise_core.nn import devices
from phrasewise_core.registry import blamed_on
from phrasewise_core.runs import sweep_report
from phrasewise_core.runs.sweep_jobs import Job, Train, plan, run_jobs
from phrasewise_core.runs.workdir import locked

_POLL_SECONDS = 0.5


def run_sweep(
    defined: Mapping[str, Any],
    base: ConfigDict,
    overrides: Mapping[str, str],
    workdir: PathLike,
    train: Train,
    metrics: Sequence[str],
    shapeless: tuple[str, ...] = (),
    workers: int = 0,
    process_count: int = 0,
    process_id: int = 0,
) -> tuple[str, bool]:
    """Trains or resumes a sweep's runs, and writes its tables and figures.

    Hosts that a coordinator has joined share the runs, and the first writes the table once all are done.

    Args:
      defined: The names that the sweep's file defines.
      base: The config that its settings change.
      overrides: The command line's changes, which bind every run.
      workdir: The sweep's folder.
      train: Trains a group of configs, each in its workdir, and returns their results.
      metrics: The table's columns, unless the file defines `METRICS`.
      shapeless: Prefixes of the keys that change no array's shape. Runs that differ only in these can train at once.
      workers: Runs at a time, or 0 for one on each core or device.
      process_count: Without a coordinator, how many independent commands share the runs. These write no table.
      process_id: Which of them this is, from 0.

    Returns:
      The table in Markdown, or nothing if this process writes none, and whether any run failed.
    """
    require_local(workdir, "--workdir")
    workdir = Path(workdir).absolute()
    jobs = plan(defined, base, overrides, workdir)
    if "-" in (job.config.data[split] for job in jobs for split in ("train", "dev", "test")):
        raise UserError("A sweep reads its data many times, so it cannot come from a pipe. Give a file.")
    if process_id >= max(process_count, 1):
        raise UserError(f"--process_id={process_id} must be below --process_count, since the first process is 0.")

    def work(share: Sequence[Job]) -> None:
        run_jobs(share, train, shapeless, workers, defined["__file__"])

    table = ""
    if jax.process_count() > 1:
        _share_among_hosts(jobs, workdir, work)
        if devices.leads():
            table = _report(jobs, workdir, defined, metrics)
    elif process_count > 1:
        with locked(workdir / f".process{process_id}"):
            work(jobs[process_id::process_count])
    else:
        with locked(workdir):
            work(jobs)
            table = _report(jobs, workdir, defined, metrics)
    return table, any(job.error for job in jobs)


def _share_among_hosts(jobs: Sequence[Job], workdir: Path, work: Callable[[Sequence[Job]], None]) -> None:
    """Runs this host's share of the jobs, then waits for the others' and fills those in.

    Hosts may finish hours apart, longer than a collective operation waits, so they tell each other through files.
    """
    count, here = jax.process_count(), jax.process_index()
    receipts = [workdir / f".process{number}" / "jobs.json" for number in range(count)]
    with locked(receipts[here].parent):
        receipts[here].unlink(missing_ok=True)
        multihost_utils.sync_global_devices("earlier receipts are gone")
        with devices.alone():
            work(jobs[here::count])
        write_json(receipts[here], [(job.results, job.error) for job in jobs[here::count]])
        for number, receipt in enumerate(receipts):
            while not receipt.exists():
                time.sleep(_POLL_SECONDS)
            for job, ending in zip(jobs[number::count], json.loads(receipt.read_bytes()), strict=True):
                job.results, job.error = ending


def _report(jobs: Sequence[Job], workdir: Path, defined: Mapping[str, Any], metrics: Sequence[str]) -> str:
    report = sweep_report.SweepResults(jobs, workdir)
    table = sweep_report.write_report(report, defined, metrics)
    if "draw" in defined:
        with blamed_on(defined["__file__"]):
            defined["draw"](report)
    return table
