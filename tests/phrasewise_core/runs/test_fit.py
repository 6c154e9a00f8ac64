import json
import shutil
import struct
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from ml_collections import ConfigDict
from tensorboardX.proto.event_pb2 import Event

from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.runs.fit import Trained, Training, fit, fit_together
from phrasewise_core.runs.metrics import Outcomes
from phrasewise_core.runs.workdir import Run


def counter(peak=np.inf, first=0.0):
    """The training of one weight that counts its steps. Dev likes it best at `peak`. Also gives the steps taken."""
    taken = []

    def step(state, number):
        taken.append(number)
        return state | {"weight": state["weight"] + 1}, {"loss": 1 / number}

    def finish(weight):
        model = SimpleNamespace(save=lambda folder: storage.save(folder, "counter", {}, {"state": {"weight": weight}}))
        outcomes = {"accuracy": Outcomes(*np.zeros((3, 2), int))}
        return Trained(model, {"dev": ({}, outcomes)}, {"weight": weight.item()})

    return taken, Training(
        state={"weight": np.full(1, first), "empty": np.zeros(0)},
        step=step,
        weights=lambda state: state["weight"],
        evaluate=lambda weight: {"dev_score": -int(abs(weight.item() - min(peak, 99)))},
        finish=finish,
        remedy="Count slower.",
    )


def count_to(steps, folder, config=None, defaults=None, **options):
    """The results, and how many steps this call took: None if it did not even prepare."""
    (taken, training), prepared = counter(**options), []
    run = Run(folder, ConfigDict(config), {}, ConfigDict(defaults))
    results = fit(run, steps, lambda: prepared.append(True) or training)
    return results, len(taken) if prepared else None


def as_if_of_another_version(folder):
    identity = json.loads((folder / "identity.json").read_text())
    (folder / "identity.json").write_text(json.dumps(identity | {"version": "0.0.1", "gone": 1}))


def curves(folder):
    """Reads event files: each record is a length, a checksum, an event and another checksum."""
    points = []
    for path in (folder / "tensorboard").iterdir():
        rest = path.read_bytes()
        while rest:
            end = 12 + struct.unpack("<Q", rest[:8])[0]
            event, rest = Event.FromString(rest[12:end]), rest[end + 4 :]
            points += [(value.tag, event.step, round(value.simple_value, 2)) for value in event.summary.value]
    return [point for point in points if point[0] == "loss"]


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
    for path in (tmp_path / "checkpoints" / "2").rglob("*/*/0"):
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


def test_the_best_step_on_dev_is_kept_across_a_resume_under_a_path_with_brackets(tmp_path):
    count_to(3, folder := tmp_path / "Reviews [2024]" / "50% a*b? #1", peak=2)
    results, taken = count_to(5, folder, peak=2)
    assert (results["weight"], results["best_round"], results["selection_score"], taken) == (2, 2, 0, 2)


def test_a_diverged_run_stops_with_the_remedy(tmp_path):
    with pytest.raises(UserError, match="finite in round 1.*Count slower"):
        count_to(1, tmp_path, first=np.nan)


def test_runs_that_stopped_at_different_steps_join_as_the_others_catch_up(tmp_path):
    count_to(2, tmp_path / "1")
    count_to(3, tmp_path / "2")
    groups, (_, training) = [], counter()

    def step_all(states, number):
        groups.append(list(states))
        return {place: training.step(state, number) for place, state in states.items()}

    runs = [Run(tmp_path / str(place), ConfigDict(), {}) for place in range(3)]
    assert [each["weight"] for each in fit_together(runs, 3, lambda _: training, step_all)] == [3, 3, 3]
    assert groups == [[0], [0], [0, 1]]


def test_a_run_of_another_version_is_not_resumed_and_leaves_a_model_to_go_on_from(tmp_path):
    results, _ = count_to(3, tmp_path, peak=2)
    as_if_of_another_version(tmp_path)
    assert count_to(3, tmp_path, peak=2) == (results, None)
    model = storage.content_hash(tmp_path)
    shutil.rmtree(tmp_path / "model")
    (tmp_path / "results.json").unlink()
    with pytest.raises(UserError, match="another version.*finish it with that version"):
        count_to(4, tmp_path, peak=7)  # The weights do not score as they did.
    assert not (tmp_path / "model").exists()
    with pytest.raises(UserError, match="another version.*holds its best model.*--init="):
        count_to(4, tmp_path, peak=2)
    assert storage.content_hash(tmp_path) == model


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
