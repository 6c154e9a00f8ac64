import signal
import time

import numpy as np
import orbax.checkpoint as orbax
import pytest
from ml_collections import ConfigDict

from phrasewise_core.cli import program
from phrasewise_core.io import interrupts
from phrasewise_core.runs.workdir import Run

pytestmark = pytest.mark.usefixtures("ctrl_c_heard")


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("method", ["save", "restore"])
def test_a_signal_lets_a_checkpoint_s_read_or_write_end(tmp_path, monkeypatch, method, sent):
    state, plain, ended = {"weights": np.ones(3)}, getattr(orbax.CheckpointManager, method), []

    def interrupted(*arguments, **options):
        signal.raise_signal(sent)
        ended.append(plain(*arguments, **options))

    def one_epoch():
        with Run(tmp_path, ConfigDict(), {}) as run:
            run.record(run.restore(state), {"loss": 1.0})

    one_epoch()
    monkeypatch.setattr(orbax.CheckpointManager, method, interrupted)
    with pytest.raises(KeyboardInterrupt) as stop, interrupts.never_lost():
        one_epoch()
    assert len(ended) == 1 and interrupts.exit_status(stop.value) == 128 + sent
    monkeypatch.undo()
    with Run(tmp_path, ConfigDict(), {}) as run:
        assert run.restore({"weights": np.zeros(3)})["weights"].tolist() == [1, 1, 1]
        assert run.history == [{"loss": 1.0}] * (2 if method == "save" else 1)


def test_ctrl_c_inside_a_finaliser_still_stops_the_command(run, monkeypatch):
    class Interrupted:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def command(*_):
        Interrupted()
        for _ in range(1000):
            time.sleep(0.01)
        return 0

    monkeypatch.setattr(program, "_dispatch", command)
    ended = run("jsc", "train")
    assert (ended.returncode, ended.stderr) == (130, "")
