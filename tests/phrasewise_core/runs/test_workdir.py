import json
import struct
from pathlib import Path

import numpy as np
import pytest
from ml_collections import ConfigDict
from tensorboardX.proto.event_pb2 import Event

from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.runs.metrics import Outcomes
from phrasewise_core.runs.workdir import Run


def count_to(steps, folder, config=None, defaults=None):
    """A run whose one weight counts its steps. Returns the results and the steps that this call took."""
    with Run(folder, ConfigDict(config), {}, ConfigDict(defaults)) as run:
        if results := run.finished(steps):
            return results, None
        state, before = run.restore({"weight": np.zeros(1), "empty": np.zeros(0)}), len(run.history)
        while len(run.history) < steps:
            state = state | {"weight": state["weight"] + 1}
            run.record(state, {"step": len(run.history) + 1, "loss": 1 / state["weight"].item()})
        storage.save(run.folder / "model", "counter", {}, {"state": state})
        outcomes = {"dev": {"accuracy": Outcomes(*np.zeros((3, 2), int))}}
        return run.finish({"weight": state["weight"].item()}, outcomes), len(run.history) - before


def curves(folder):
    """Reads event files: each record is a length, a checksum, an event and another checksum."""
    points = []
    for path in (folder / "tensorboard").iterdir():
        rest = path.read_bytes()
        while rest:
            end = 12 + struct.unpack("<Q", rest[:8])[0]
            event, rest = Event.FromString(rest[12:end]), rest[end + 4 :]
            points += [(value.tag, event.step, round(value.simple_value, 2)) for value in event.summary.value]
    return points


def test_a_continued_run_keeps_two_checkpoints_and_draws_each_step_once(tmp_path):
    count_to(2, tmp_path)
    (tmp_path / "checkpoints" / "3.orbax-checkpoint-tmp").mkdir()
    (tmp_path / ".0123456789ab.partial").touch()
    results, taken = count_to(4, tmp_path)
    assert (results["weight"], results["steps"], taken) == (4, 4, 2)
    assert sorted(path.name for path in (tmp_path / "checkpoints").iterdir()) == ["3", "4"]
    assert not list(tmp_path.glob(".*.partial"))
    assert curves(tmp_path) == [("loss", 1, 1), ("loss", 2, 0.5), ("loss", 3, 0.33), ("loss", 4, 0.25)]
    assert count_to(4, tmp_path) == (results, None)


@pytest.mark.parametrize("pattern", ["model/*.safetensors", "model/model.json", "results.json", "outcomes.*"])
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-9])])
def test_damaged_output_is_rebuilt_from_the_checkpoint(tmp_path, pattern, damage):
    results, _ = count_to(1, tmp_path)
    whole = (path := next(tmp_path.glob(pattern))).read_bytes()
    damage(path)
    assert count_to(1, tmp_path) == (results, 0)
    assert path.read_bytes() == whole


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # From Orbax's other reads.
def test_a_damaged_checkpoint_is_named_and_the_one_before_serves(tmp_path):
    count_to(2, tmp_path)
    for path in (tmp_path / "checkpoints" / "2").rglob("d/*"):
        path.write_bytes(b"")
    with pytest.raises(UserError, match="2 is damaged"):
        count_to(3, tmp_path)
    (tmp_path / "checkpoints" / "2").rename(tmp_path / "bin")
    results, taken = count_to(3, tmp_path)
    assert (results["weight"], taken) == (3, 2)


def test_a_key_that_the_run_s_release_lacked_must_keep_its_default(tmp_path):
    count_to(1, tmp_path, {"seed": 0})
    assert count_to(1, tmp_path, {"seed": 0, "new": 1}, {"seed": 0, "new": 1})[1] is None
    with pytest.raises(UserError, match="differs in new"):
        count_to(1, tmp_path, {"seed": 0, "new": 2}, {"seed": 0, "new": 1})
    assert json.loads((tmp_path / "identity.json").read_text()) == {"seed": 0}


@pytest.mark.parametrize("address", ["gs://bucket/run", Path("gs://bucket/run"), "s3://bucket/run"])
def test_a_remote_address_makes_no_local_folder(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for use in (
        lambda: count_to(1, address),
        lambda: storage.save(address, "a", {}, {}),
        lambda: storage.locate(address),
    ):
        with pytest.raises(UserError, match=":// addresses are not supported"):
            use()
    assert not list(tmp_path.iterdir())
