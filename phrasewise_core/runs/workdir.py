"""A training run in its workdir, the folder that holds its checkpoints, logs, model and results."""

import contextlib
import functools
import importlib.metadata
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import safetensors.numpy
from ml_collections import ConfigDict

from phrasewise_core import __version__, versions
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, atomic_path, write_json
from phrasewise_core.io.paths import require_local
from phrasewise_core.nn import devices
from phrasewise_core.runs import identity
from phrasewise_core.runs.metrics import Outcomes

if TYPE_CHECKING:
    from phrasewise_core.runs.checkpoints import Checkpoints

OUTCOMES = "outcomes.safetensors"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other processes out of a folder. The operating system frees the lock however the process ends."""
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / ".lock").acquire(timeout=0)
    except filelock.Timeout as error:
        raise UserError(f"{folder} is in use by another process. Wait for it, or choose another --workdir.") from error
    with held:
        yield


class Run:
    """A training run that can be stopped at any moment and resumed. A step is an epoch or a round.

    `fit` drives it. Entering it locks the folder, and checks that the folder is new or holds this very run.

    Attributes:
      folder: The workdir.
      history: A line of the log for each step so far.
      writes: Whether this process writes. With several hosts, all read the workdir and the first alone writes.
      other_version: Whether another version of phrasewise began the run.
    """

    def __init__(
        self, workdir: PathLike, config: ConfigDict, hashes: Mapping[str, Any], defaults: ConfigDict | None = None
    ) -> None:
        """Describes the run. `identity.claim` explains `hashes` and `defaults`."""
        require_local(workdir, "--workdir")
        self.folder = Path(workdir).absolute()
        self.history: list[dict[str, Any]] = []
        self.writes, self.other_version = devices.leads(), False
        self._config, self._hashes, self._defaults = config, dict(hashes), defaults or ConfigDict()
        self._stack = contextlib.ExitStack()

    def __enter__(self) -> "Run":
        with contextlib.ExitStack() as stack:
            if self.writes:
                stack.enter_context(locked(self.folder))
            self.other_version = identity.claim(self.folder, self._config, self._hashes, self._defaults, self.writes)
            if self.writes:
                for leftover in [*self.folder.glob(".*.partial"), *self.folder.glob("model/.*.partial")]:
                    leftover.unlink()  # Of a process that was killed while it wrote.
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._stack.close()

    def finished(self, steps: int) -> dict[str, Any] | None:
        """The results, if the run has ended after at least this many steps and what it wrote is whole.

        Otherwise the caller goes on to `restore`, which also rebuilds a damaged model from the last checkpoint.
        """
        if not (self.folder / "results.json").exists():
            return None
        try:
            results = json.loads((self.folder / "results.json").read_bytes())
            if results["steps"] < steps:
                return None
            storage.verify(self.folder / "model")
            safetensors.numpy.load_file(self.folder / OUTCOMES)
        except (ValueError, KeyError, TypeError, FileNotFoundError, safetensors.SafetensorError):
            log.warning(f"The model or the results in {self.folder} are missing or damaged, and will be rebuilt.")
            return None
        log.info(f"{self.folder} is already finished.")
        return results

    @functools.cached_property
    def _checkpoints(self) -> "Checkpoints":
        with versions.mismatch_explained():  # Orbax takes a second to import, which a finished run does without.
            from phrasewise_core.runs.checkpoints import Checkpoints

        checkpoints = Checkpoints(self.folder / "checkpoints", self.writes)
        self._stack.callback(checkpoints.close)
        return checkpoints

    def best_weights(self, like: Any) -> tuple[Any, list[dict[str, Any]]]:
        """The last checkpoint's best weights, if they have the shapes of `like`, and its log. Otherwise None."""
        return self._checkpoints.last_part(like)

    def restore(self, state: Any) -> Any:
        """Starts the run: returns the last checkpoint, shaped like `state`, or else `state` itself."""
        from phrasewise_core.runs.logs import Logs

        state, self.history = self._checkpoints.latest(state)
        if self.history:
            log.info(f"Resuming {self.folder} from checkpoint {len(self.history)}.")
        if self.writes:
            write_json(self.folder / "config.json", self._config.to_dict())
            self._logs = Logs(self.folder, self.history)
            self._stack.callback(self._logs.close)
        return state

    def record(self, state: Any, line: dict[str, Any]) -> None:
        """Ends a step: adds `line` to the log, and saves `state`, a tree of arrays, as a checkpoint."""
        self.history.append(line)
        shown = (f"{key} {value:.4g}" if isinstance(value, float) else f"{key} {value}" for key, value in line.items())
        log.info(", ".join(shown))
        if self.writes:
            self._checkpoints.save(state, self.history)
            self._logs.update(self.history)

    def finish(self, results: dict[str, Any], outcomes: Mapping[str, Mapping[str, Outcomes]]) -> dict[str, Any]:
        """Ends the run. Call it once the model is saved, since `results.json` marks a run as finished.

        Args:
          results: The scores by split, and anything else for `results.json`.
          outcomes: By split and metric, the decisions behind each score, which a sweep's paired test resamples.

        Returns:
          What `results.json` holds: `results`, with the steps, the inputs' hashes, the versions and the device.
        """
        libraries = {name: importlib.metadata.version(name) for name in ("jax", "jaxlib", "flax", "optax", "numpy")}
        results = results | {
            "steps": len(self.history),
            "hashes": self._hashes,
            "versions": {"phrasewise": __version__, **libraries},
            "device": devices.describe(),
        }
        if self.writes:
            arrays = {
                f"{split}/{name}": np.stack(decisions).astype(np.int32)
                for split in outcomes
                for name, decisions in outcomes[split].items()
            }
            with atomic_path(self.folder / OUTCOMES) as scratch:
                scratch.write_bytes(safetensors.numpy.save(arrays))
            write_json(self.folder / "results.json", results)
        return json.loads(json.dumps(results))
