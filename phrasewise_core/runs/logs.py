"""A run's log, as `metrics.jsonl` and as TensorBoard's curves."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tensorboardX import SummaryWriter

from phrasewise_core.io.files import write_text

_FLUSH_SECONDS = 5


class Logs:
    """Keeps the log files of a workdir equal to the run's history.

    They are written afresh from the history that a run resumes with, so no step appears twice after a kill.
    """

    def __init__(self, workdir: Path, history: Sequence[Mapping[str, Any]]) -> None:
        shutil.rmtree(workdir / "tensorboard", ignore_errors=True)
        self._board = SummaryWriter(str(workdir / "tensorboard"), flush_secs=_FLUSH_SECONDS)
        self._path, self._drawn = workdir / "metrics.jsonl", 0
        self.update(history)

    def update(self, history: Sequence[Mapping[str, Any]]) -> None:
        """Writes the lines that are new. Each floating-point value of a line is a point on the curve of its key."""
        write_text(self._path, "".join(json.dumps(line) + "\n" for line in history))
        for step, line in enumerate(history[self._drawn :], self._drawn + 1):
            for key, value in line.items():
                if isinstance(value, float):
                    self._board.add_scalar(key, value, step)
        self._drawn = len(history)

    def close(self) -> None:
        self._board.close()
