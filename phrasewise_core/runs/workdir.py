"""A run's workdir: its identity, lock, checkpoints, logs and results."""

import contextlib
import importlib.metadata
import json
import logging
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from ml_collections import ConfigDict

from phrasewise_core import __version__
from phrasewise_core.errors import UserError
from phrasewise_core.io import interrupts
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, atomic_path, write_json, write_text
from phrasewise_core.nn import devices
from phrasewise_core.runs.configuration import flatten
from phrasewise_core.runs.metrics import Outcomes

OUTCOMES = "outcomes.safetensors"

# Keys that say how long or where a run goes, or how its files are read: the data's hashes cover the last.
_INCIDENTAL = ("epochs", "rounds", "seeds", "data_parallel", "vectorise", "data.text_column", "data.label_column",
               "data.label_map", "data.encoding", "data.input_format")  # fmt: skip


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Holds a lock that the operating system frees when the process ends, however it ends."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout as error:
        raise UserError(f"{folder} is in use by another process. Wait for it, or choose another --workdir.") from error
    with held:
        yield


class Run:
    """With several hosts, all of them read the workdir and the first alone writes to it."""

    def __init__(self, workdir: PathLike, config: ConfigDict, hashes: Mapping[str, Any]) -> None:
        """`hashes` holds, for each config key that names inputs, the hash of what it names."""
        self.folder = Path(workdir).absolute()
        self.history: list[dict[str, Any]] = []
        self.writes = jax.process_index() == 0
        self._config, self._hashes = config, dict(hashes)
        self._stack = contextlib.ExitStack()
        self._board: Any = None

    def __enter__(self) -> "Run":
        with contextlib.ExitStack() as stack:
            if self.writes:
                stack.enter_context(locked(self.folder))
            self._check_identity()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def _check_identity(self) -> None:
        settings = {key: value for key, value in flatten(self._config).items() if key not in _INCIDENTAL}
        identity = json.loads(json.dumps(settings | self._hashes))
        path = self.folder / "identity.json"
        if path.exists():
            earlier = _read_json(path)
            # A key that an earlier release lacked has a default that behaves as that release did.
            if changed := [key for key in earlier if earlier[key] != identity.get(key)]:
                raise UserError(
                    f"{self.folder} holds another run, which differs in {', '.join(changed[:6])}. "
                    "Choose another --workdir, or delete this one."
                )
        elif self.writes:
            if ours := [
                name
                for name in (
                    "model",
                    "model.json",
                    "checkpoints",
                    "config.json",
                    "results.json",
                    "metrics.jsonl",
                    "tensorboard",
                )
                if (self.folder / name).exists()
            ]:
                raise UserError(
                    f"{self.folder} already has a {ours[0]} that is not this run's. Choose another --workdir."
                )
            write_json(path, identity)

    def finished(self, steps: int) -> dict[str, Any] | None:
        """The results, if the run has already ended after at least this many epochs or rounds."""
        path = self.folder / "results.json"
        if (
            path.exists()
            and (self.folder / "model" / "model.json").exists()
            and (results := _read_json(path))["steps"] >= steps
        ):
            log.info(f"{self.folder} is already finished.")
            return results
        return None

    def _checkpoints(self) -> list[Path]:
        found = [path for path in (self.folder / "checkpoints").glob("*") if path.name.isdecimal()]
        return sorted(found, key=lambda path: int(path.name))

    def restore(self, state: Any) -> Any:
        """Starts the run: returns the last checkpoint, shaped like `state`, or else `state` itself."""
        if checkpoints := self._checkpoints():
            leaves, structure = jax.tree.flatten(state)
            try:
                with interrupts.postponed():
                    saved = _checkpointer().restore(checkpoints[-1])
                self.history = json.loads(np.asarray(saved["history"]).tobytes())
                stored = [saved[str(number)] if np.size(leaf) else leaf for number, leaf in enumerate(leaves)]
            except Exception as error:  # Orbax and its storage layer raise many kinds.
                raise UserError(f"{checkpoints[-1]} is damaged. Delete it to resume from the one before.") from error
            state = jax.tree.unflatten(structure, devices.to_host(stored))
            log.info(f"Resuming {self.folder} from checkpoint {checkpoints[-1].name}.")
        if self.writes:
            from tensorboardX.event_file_writer import EventsWriter

            write_json(self.folder / "config.json", self._config.to_dict())
            shutil.rmtree(self.folder / "tensorboard", ignore_errors=True)
            (self.folder / "tensorboard").mkdir()
            self._board = self._stack.enter_context(
                contextlib.closing(EventsWriter(str(self.folder / "tensorboard" / "events")))
            )
            self._write_logs(0)
        return state

    def record(self, state: Any, line: dict[str, Any]) -> None:
        """Ends an epoch or round. The log travels inside the checkpoint, so the two never disagree."""
        self.history.append(line)
        log.info(
            ", ".join(
                f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}" for key, value in line.items()
            )
        )
        if not self.writes:
            return
        arrays = {str(number): np.asarray(leaf) for number, leaf in enumerate(jax.tree.leaves(state)) if np.size(leaf)}
        arrays["history"] = np.frombuffer(json.dumps(self.history).encode(), np.uint8)
        folder = self.folder / "checkpoints"
        for leftover in folder.glob("partial*"):
            shutil.rmtree(leftover)
        try:
            with interrupts.postponed():
                _checkpointer().save(folder / "partial", arrays)
        except ValueError as error:  # How Orbax's storage layer reports a full disk.
            raise OSError(f"Cannot write to {folder}: {str(error)[:200]}") from error
        (folder / "partial").rename(folder / str(len(self.history)))
        for old in self._checkpoints()[:-2]:
            shutil.rmtree(old.rename(folder / "partial"))
        self._write_logs(len(self.history) - 1)

    def _write_logs(self, first_new: int) -> None:
        from tensorboardX.proto.event_pb2 import Event
        from tensorboardX.summary import scalar

        write_text(self.folder / "metrics.jsonl", "".join(json.dumps(line) + "\n" for line in self.history))
        for step, line in enumerate(self.history[first_new:], first_new + 1):
            for key, value in line.items():
                if isinstance(value, float):
                    self._board.write_event(Event(step=step, summary=scalar(key, value)))
        self._board.flush()

    def finish(self, results: dict[str, Any], outcomes: Mapping[str, Mapping[str, Outcomes]]) -> dict[str, Any]:
        """Writes `results.json`, last of all, and the decisions by split and metric that a sweep compares."""
        versions = {name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "flax", "optax", "numpy")}
        results = results | {
            "steps": len(self.history),
            "hashes": self._hashes,
            "versions": {"phrasewise": __version__, **versions},
            "device": devices.describe(),
        }
        if self.writes:
            arrays = {
                f"{split}/{name}": np.stack(found).astype(np.int32)
                for split in outcomes
                for name, found in outcomes[split].items()
            }
            with atomic_path(self.folder / OUTCOMES) as scratch:
                scratch.write_bytes(safetensors.numpy.save(arrays))
            write_json(self.folder / "results.json", results)
        return json.loads(json.dumps(results))


def check_finite(values: Sequence[Any], moment: str, remedy: str) -> None:
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(values)):
        raise UserError(
            f"The loss or the weights stopped being finite in {moment}. The last good checkpoint is kept. {remedy}"
        )


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise UserError(f"{path} is damaged. Restore it, or choose another --workdir.") from error


def _checkpointer() -> Any:
    import orbax.checkpoint as orbax

    logging.getLogger("absl").setLevel(logging.ERROR)
    here = jax.process_index()
    alone = orbax.options.MultiprocessingOptions(primary_host=here, active_processes={here})
    handler = orbax.PyTreeCheckpointHandler(use_compression=False, multiprocessing_options=alone)
    return orbax.Checkpointer(handler, multiprocessing_options=alone)
