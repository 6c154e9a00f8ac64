"""Sweeps of a stand-in trainer, on the threads that accelerators get. test_processes.py has real ones."""

import csv

import numpy as np
import pytest
from ml_collections import ConfigDict

from phrasewise_core.nn import devices
from phrasewise_core.runs import configuration, phrase_metrics, significance, sweep
from phrasewise_core.runs.metrics import Outcomes
from phrasewise_core.runs.workdir import Run

BASE = ConfigDict(configuration.shared_defaults("sample") | {"missed": 0, "invented": 0})
SETTINGS = {
    "first": {"missed": 20, "invented": 5},
    "as good": {"missed": 19, "invented": 7},
    "noisy": {"missed": 20, "invented": 60},
    "broken": {"missed": -1},
}


def pairs(missed, invented):
    """A hundred texts with one marked pair each: the first few are missed, and the last few get a false one."""
    rows = [(text, 1, text >= missed) for text in range(100)] + [(99 - text, 0, 1) for text in range(invented)]
    return Outcomes(*np.array(rows).T)


def train(configs, folders):
    (config,), (folder,) = configs, folders
    assert config.missed >= 0, "negative"
    found = pairs(config.missed, config.invented)
    with Run(folder, config, {}) as run:
        (folder / "metrics.jsonl").write_text('{"seconds": 1}\n')
        results = {"dev": {"phrase_f1": phrase_metrics.pair_f1(found)}, "selection_score": 0}
        return [run.finish(results, {"dev": {"phrase_f1": found}})]


@pytest.fixture
def run_sweep(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "on_cpu", lambda: False)
    defined = {"__file__": "sweep.py", "get_sweep": lambda: SETTINGS}
    return lambda **sharing: sweep.run_sweep(defined, BASE, {}, tmp_path, train, ["phrase_f1"], **sharing)


def test_the_table_shows_and_tests_a_metric_of_counts(run_sweep, tmp_path):
    table, failed = run_sweep()
    assert failed and "| first | 1 | 86.49 |" in table and "| broken (failed) | 0 |" in table
    rows = {row["setting"]: row for row in csv.DictReader((tmp_path / "table.csv").read_text().splitlines())}
    assert float(rows["noisy"]["p_phrase_f1"]) < 0.01 and float(rows["as good"]["p_phrase_f1"]) > 0.5
    assert "negative" in rows["broken"]["error"]


def test_counts_from_other_data_are_not_paired():
    ours = pairs(5, 5)
    assert significance.compare("target_f1", [ours], [ours._replace(text=ours.text + 1)], 3) is None


def test_independent_commands_take_their_share_and_write_no_table(run_sweep, tmp_path):
    assert run_sweep(process_count=2, process_id=0) == ("", False)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["first", "noisy"]


def test_sharing_a_sweep_needs_no_coordinator(run, tmp_path):
    done = run("jsc", "sweep", "--config=figure3", f"--workdir={tmp_path}", "--process_count=999", "--process_id=998")
    assert done.returncode == 0, done.stderr
