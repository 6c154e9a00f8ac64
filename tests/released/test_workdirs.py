"""Runs that release 0.1.0 began, and that were stopped after two steps of three, end as that release ended them.

Beside each workdir, a JSON file has its changes to the config, and that release's log and answers when left to finish.
PESN's run has no dropout, since that release drew its masks from another generator.
"""

import json
import shutil
from pathlib import Path

import pytest


def test_a_released_run_resumes(program, run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("workdirs"), tmp_path / "workdirs"))
    workdir = Path(f"{program.name}-1")
    released = json.loads(workdir.with_suffix(".json").read_text())
    flags = [f"--config.{key}={value}" for key, value in released["changes"].items()]
    done = run(program.name, "train", f"--workdir={workdir}", *flags)
    assert done.returncode == 0, done.stderr

    log = [json.loads(line) for line in (workdir / "metrics.jsonl").read_text().splitlines()]
    assert log[:2] == released["log"][:2] and len(log) == 3
    last = {key: value for key, value in released["log"][2].items() if key != "seconds"}
    assert {key: log[2][key] for key in last} == pytest.approx(last, abs=1e-3)
    assert sorted(path.name for path in (workdir / "checkpoints").iterdir()) == ["2", "3"]
    model = program.package.load(workdir)
    predict = model.predict if program.name == "jsc" else model.predict_trees
    for found, shares in zip(predict(list(released["answers"])), released["answers"].values(), strict=True):
        assert list(found.probabilities.values()) == pytest.approx(shares, abs=1e-3)
