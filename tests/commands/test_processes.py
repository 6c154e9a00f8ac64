"""Runs that are killed, swept, or spread over devices and processes."""

import csv
import json
import os
import random
import signal
import socket
import subprocess
import time

import pytest

from phrasewise_core.io import storage

TEXTS = ["the film is not bad", "this soup was a waste of time"]
SWEEP = """
import jsc_jax

@jsc_jax.FEATURES.register("blind")
def blind(lattice, knowledge):
    yield jsc_jax.Dense("mean", 0.0 * lattice.sizes)

def get_config():
    return jsc_jax.get_config("", {"seeds": 2, "beam": 4, "top": 3, "classifier.cost": 0.1})

def get_sweep():
    own = {"classifier.features": "blind,imported", "beam": 1, "seeds": 1}
    return {"joint": {}, "broken": {"vectors": "nowhere"}, "blind": own}
"""
IMPORTED = """
import jsc_jax

jsc_jax.FEATURES.register("imported")(lambda lattice, knowledge: [jsc_jax.Dense("max", 0.0 * lattice.sizes)])
"""


@pytest.fixture
def hosts(monkeypatch):
    """`hosts(count)` lists the flags of each of that many processes, which meet over loopback."""

    def flags(count):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        monkeypatch.setenv("JAX_COORDINATOR_BIND_ADDRESS", address)
        return [[f"--coordinator={address}", f"--process_count={count}", f"--process_id={n}"] for n in range(count)]

    return flags


def start(command, **options):
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, start_new_session=True, **options
    )


def finish(child, status=0):
    _, log = child.communicate(timeout=400)
    assert child.returncode == status, log.decode()


def interrupt(command, folder, sign, chance):
    """Starts a command, and stops it at a random moment after one more checkpoint has appeared."""

    def logged():
        return sum(path.stat().st_size for path in folder.glob("*/metrics.jsonl"))

    earlier, child = logged(), start(command)
    while child.poll() is None and logged() <= earlier:
        time.sleep(0.005)
    time.sleep(chance.uniform(0, 0.1))
    os.killpg(child.pid, sign)
    return child.communicate()[1].decode(), child.returncode


@pytest.mark.usefixtures("ctrl_c_heard")
def test_a_killed_run_ends_as_an_unbroken_one(run, program, hosts, tmp_path):
    flags, chance = [*program.flags, f"--config.{program.steps}=12"], random.Random(0)
    command = [*program.command, "train", f"--workdir={tmp_path}/broken", *flags]
    if program.name == "jsc":  # The signals' handling is shared, so each is sent to one program.
        log, status = interrupt(command, tmp_path, signal.SIGINT, chance)
        assert status == 130 and "Traceback" not in log
        assert interrupt([*command, *hosts(1)[0]], tmp_path, signal.SIGTERM, chance)[1] == -signal.SIGTERM
    else:
        assert interrupt(command, tmp_path, signal.SIGKILL, chance)[1] == -signal.SIGKILL
    for name in ("broken", "whole"):
        assert run(program.name, "train", f"--workdir={tmp_path}/{name}", *flags).returncode == 0
    assert storage.content_hash(tmp_path / "broken") == storage.content_hash(tmp_path / "whole")
    logs = [
        [json.loads(line) | {"seconds": 0} for line in (tmp_path / name / "metrics.jsonl").read_text().splitlines()]
        for name in ("broken", "whole")
    ]
    assert logs[0] == logs[1] and len(logs[0]) == 12


@pytest.mark.parametrize("program", ["jsc"], indirect=True)
def test_a_killed_sweep_with_own_parts_and_a_failed_run_ends_on_two_hosts(program, trained, hosts, tmp_path):
    (tmp_path / "sweep.py").write_text(SWEEP)
    (tmp_path / "parts.py").write_text(IMPORTED)
    flags = [f"--config={tmp_path}/sweep.py", f"--import={tmp_path}/parts.py", f"--workdir={tmp_path}/out"]
    command = [*program.command, "sweep", *flags, "--config.rounds=2", "--workers=1", "--platform=cpu"]
    interrupt(command, tmp_path / "out/joint", signal.SIGKILL, random.Random(0))
    for child in [start([*command, *own]) for own in hosts(2)]:
        finish(child, status=1)
    rows = list(csv.DictReader((tmp_path / "out/table.csv").read_text().splitlines()))
    statuses = [(row["setting"], row["status"], row["seeds"]) for row in rows]
    assert statuses == [("joint", "ok", "2"), ("broken", "failed", "0"), ("blind", "ok", "1")]
    assert "nowhere" in rows[1]["error"]
    # A model that sees nothing is worse than the baseline beyond any luck.
    assert rows[0]["p_macro_f1"] == "" and float(rows[2]["p_macro_f1"]) < 0.01
    assert (tmp_path / "out/scores.png").read_bytes().startswith(b"\x89PNG")
    assert list((tmp_path / "out/joint/seed0/tensorboard").iterdir())
    swept, alone = (
        program.package.load(folder).predict(TEXTS) for folder in (tmp_path / "out/joint/seed0", trained("jsc"))
    )
    for ours, theirs in zip(swept, alone, strict=True):
        assert ours.probabilities == pytest.approx(theirs.probabilities, abs=0.01)


@pytest.mark.parametrize("layout", ["devices", "processes"])
def test_data_parallel_equals_one_device(program, trained, hosts, tmp_path, layout):
    command = [
        *program.command,
        "train",
        f"--workdir={tmp_path}",
        "--config.data_parallel=true",
        "--platform=cpu",
        *program.flags,
    ]
    if layout == "devices":
        children = [start(command, env=os.environ | {"JAX_NUM_CPU_DEVICES": "2"})]
    else:
        children = [start([*command, *own]) for own in hosts(2)]
    for child in children:
        finish(child)
    assert json.loads((tmp_path / "results.json").read_text())["device"].startswith("2 x")
    for spread, alone in zip(
        *(program.package.load(each).predict(TEXTS) for each in (tmp_path, trained(program.name))), strict=True
    ):
        assert spread.probabilities == pytest.approx(alone.probabilities, abs=0.01)
