"""A run's checkpoints, which Orbax's manager writes and rotates."""

import json
import logging
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as orbax

from phrasewise_core.errors import UserError
from phrasewise_core.io import interrupts
from phrasewise_core.nn import devices

_KEPT = 2

# A line of the log for each epoch or round so far.
History = list[dict[str, Any]]


class Checkpoints:
    """The states after a run's last two epochs or rounds, in `folder/<number>`.

    A checkpoint holds the leaves of the state under their numbers, and the log so far, so the two never disagree.
    Every host has the whole state, so none waits for another: all read, and the one that `writes` saves.
    """

    def __init__(self, folder: Path, writes: bool) -> None:
        logging.getLogger("absl").setLevel(logging.ERROR)
        here = jax.process_index()
        alone = orbax.options.MultiprocessingOptions(primary_host=here, active_processes={here})
        if writes:
            folder.mkdir(exist_ok=True)
        options = orbax.CheckpointManagerOptions(
            max_to_keep=_KEPT,
            create=False,
            cleanup_tmp_directories=writes,
            enable_async_checkpointing=False,
            save_root_metadata=False,
            multiprocessing_options=alone,
        )
        # Weights hardly compress, so trying only costs time. OCDBT finds its files by a pattern that includes the
        # folder's path, so under a name such as `Reviews [2024]` it writes checkpoints that cannot be read.
        handler = orbax.PyTreeCheckpointHandler(use_compression=False, use_ocdbt=False, multiprocessing_options=alone)
        self._folder = folder
        self._manager = orbax.CheckpointManager(folder, options=options, item_handlers=handler)
        self._reader = orbax.Checkpointer(handler, multiprocessing_options=alone)

    def latest(self, like: Any) -> tuple[Any, History]:
        """Reads the last checkpoint.

        Args:
          like: A state of the same structure, such as the run's first.

        Returns:
          The state as NumPy arrays and the log, or `like` and an empty log if there is no checkpoint.
        """
        saved, history = self._read()
        if not history:
            return like, []
        leaves, structure = jax.tree.flatten(like)
        stored = [saved[number] if np.size(leaf) else leaf for number, leaf in enumerate(leaves)]
        return jax.tree.unflatten(structure, stored), history

    def last_part(self, like: Any) -> tuple[Any, History]:
        """Like `latest`, for a tree that ends the state, whatever comes before it. None if its shapes are not there."""
        saved, history = self._read()
        leaves, structure = jax.tree.flatten(like)
        shapes = [np.shape(leaf) for leaf in leaves if np.size(leaf)]
        arrays = [saved[number] for number in sorted(saved)[-len(shapes) :]]
        if [array.shape for array in arrays] != shapes:
            return None, history
        return jax.tree.unflatten(structure, [arrays.pop(0) if np.size(leaf) else leaf for leaf in leaves]), history

    def _read(self) -> tuple[dict[int, np.ndarray], History]:
        """The last checkpoint's arrays by their numbers, and its log."""
        if (step := self._manager.latest_step()) is None:
            return {}, []
        path = self._folder / str(step)
        try:
            with interrupts.postponed():
                # The earliest checkpoints have the arrays in the step's own folder, and the manager one level down.
                saved = self._reader.restore(path) if (path / "_METADATA").exists() else self._manager.restore(step)
            history = json.loads(np.asarray(saved.pop("history")).tobytes())
        except Exception as error:  # Orbax and its storage layer raise many kinds.
            raise UserError(f"{path} is damaged. Delete it to resume from the one before.") from error
        return devices.to_host({int(number): array for number, array in saved.items()}), history

    def save(self, state: Any, history: History) -> None:
        """Writes checkpoint number `len(history)`, whole or not at all, and then deletes the oldest."""
        # Orbax refuses an array without elements.
        arrays = {str(number): np.asarray(leaf) for number, leaf in enumerate(jax.tree.leaves(state)) if np.size(leaf)}
        arrays["history"] = np.frombuffer(json.dumps(history).encode(), np.uint8)
        try:
            with interrupts.postponed():
                self._manager.save(len(history), args=orbax.args.PyTreeSave(arrays))
        except ValueError as error:  # How Orbax's storage layer reports a full disk.
            raise OSError(f"Cannot write to {self._folder}: {str(error)[:200]}") from error

    def close(self) -> None:
        self._manager.close()
