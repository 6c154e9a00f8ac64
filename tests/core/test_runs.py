import signal
import threading
import time

import numpy as np
import orbax.checkpoint as orbax
import pytest
from ml_collections import ConfigDict

from phrasewise_core.runs import Run


@pytest.mark.usefixtures("ctrl_c_heard")
@pytest.mark.parametrize("method", ["save", "restore"])
def test_ctrl_c_lets_a_checkpoint_s_read_or_write_end(tmp_path, monkeypatch, method):
    state, plain, ended = {"weights": np.ones(3)}, getattr(orbax.Checkpointer, method), []

    def interrupted(*arguments):
        time.sleep(0.2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        ended.append(plain(*arguments))

    def one_epoch():
        with Run(tmp_path, ConfigDict(), {}) as run:
            run.record(run.restore(state), {"loss": 1.0})

    one_epoch()
    monkeypatch.setattr(orbax.Checkpointer, method, interrupted)
    with pytest.raises(KeyboardInterrupt):
        one_epoch()
    assert len(ended) == 1
    monkeypatch.undo()
    with Run(tmp_path, ConfigDict(), {}) as run:
        assert run.restore({"weights": np.zeros(3)})["weights"].tolist() == [1, 1, 1]
        assert run.history == [{"loss": 1.0}]
