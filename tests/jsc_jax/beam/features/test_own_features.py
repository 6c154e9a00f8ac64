import json
import subprocess
import sys

import numpy as np
import pytest

import jsc_jax
from jsc_jax.beam.features import builtin

OWN_FILE = """
import jsc_jax


@jsc_jax.FEATURES.register("marked")
def marked(lattice, tables, endings=("x",), gain=1.0):
    yield jsc_jax.Dense("text", [gain * text.endswith(endings) for text in lattice.strings])
    yield jsc_jax.Dense("mean", lattice.sizes)
    yield jsc_jax.Sparse.named(f"initial {phrase[0]}" for phrase in lattice.phrases)


def get_config():
    return jsc_jax.get_config("", {"classifier.features": "marked", "classifier.cost": 1.0, "rounds": 1, "beam": 1})
"""
PREDICT = """
import json, runpy, sys
import jsc_jax
try:
    jsc_jax.load(sys.argv[2])
except ValueError as error:
    print(error, file=sys.stderr)
runpy.run_path(sys.argv[1])
print(json.dumps([each.to_dict() for each in jsc_jax.load(sys.argv[2]).predict(["it is abq", "it is abx"])]))
"""


def test_a_feature_from_an_outside_file_trains_and_predicts_in_a_new_process(run, tmp_path):
    """Only its own key, set on the command line, lets the feature see the ending that decides the label."""
    (tmp_path / "mine.py").write_text(OWN_FILE)
    rows = [f"row {n} a{end},{label}\n" for n in range(20) for end, label in [("q", "positive"), ("r", "negative")]]
    (tmp_path / "rows.csv").write_text("text,label\n" + "".join(rows))
    flags = [f"--config={tmp_path}/mine.py", f"--train={tmp_path}/rows.csv", f"--workdir={tmp_path}/out"]
    done = run("jsc", "train", *flags, "--config.options.feature.marked.endings=q,z")
    assert done.returncode == 0, done.stderr
    command = [sys.executable, "-c", PREDICT, tmp_path / "mine.py", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "no feature called marked" in done.stderr
    ending, other = json.loads(done.stdout)
    assert (ending["label"], other["label"]) == ("positive", "negative")
    assert [phrase["label"] for phrase in ending["phrases"]] == ["neutral", "neutral", "positive"]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        (jsc_jax.Dense("sum", np.ones(7)), "a row for each of 2 units"),
        (jsc_jax.Dense("text", np.ones(2)), "a row for each of 1 texts"),
        (jsc_jax.Dense("median", np.ones(2)), "a pool among"),
        (jsc_jax.Dense("max", [1, np.nan]), "NaN"),
        (jsc_jax.Sparse.named(["one"]), "a key for each of the 2 units"),
        (np.ones(2), "must yield"),
    ],
)
def test_a_faulty_feature_is_named(make_tables, block, message):
    jsc_jax.FEATURES.register("faulty")(lambda lattice, tables: [block])
    tables = make_tables(["a b"])
    with pytest.raises(ValueError, match=f"feature faulty .*{message}"):
        builtin.compute(tables.lattice(["b a"]), tables, ["faulty"])


@pytest.mark.parametrize("name", ["units", "capitals"])
def test_the_ranker_refuses_a_feature_that_it_would_ignore(tmp_path, name):
    with pytest.raises(ValueError, match=f"ranker.features: {name} is sparse, or the same"):
        jsc_jax.train_and_evaluate(jsc_jax.get_config("", {"ranker.features": name}), tmp_path)
