"""What each release stored opens with the answers that it gave. `write_fixtures` made the folders."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from phrasewise_core.pretrain.named_resources import load_lexicon, load_vectors
from phrasewise_core.resources.lexicon import read_lexicon

HERE = Path(__file__).parent
FIXTURES = runpy.run_path(str(HERE / "write_fixtures.py"))
ANSWERS = {path.parent.name: json.loads(path.read_text()) for path in sorted(HERE.glob("*/answers.json"))}
MODELS = [(release, name) for release, answers in ANSWERS.items() for name in answers]


def assert_same_answers(release, name, folder):
    ours = FIXTURES["answers"](FIXTURES["RUNS"][name].split()[0], folder)
    for now, then in zip(ours, ANSWERS[release][name], strict=True):
        assert now["label"] == then["label"]
        assert now["probabilities"] == pytest.approx(then["probabilities"], abs=1e-4)
        assert now["key_phrases"] == then["key_phrases"] or release == "410477b"  # It had no key phrases.


@pytest.mark.parametrize(("release", "name"), MODELS)
def test_a_model_gives_the_same_answers(release, name):
    assert_same_answers(release, name, HERE / release / name)


@pytest.mark.parametrize(("release", "name"), [each for each in MODELS if each[1] in FIXTURES["WITH_CHECKPOINT"]])
def test_an_unfinished_run_s_checkpoint_becomes_the_same_model(release, name, run, tmp_path, monkeypatch):
    lost = shutil.ignore_patterns("model", "results.json")
    workdir = shutil.copytree(HERE / release / name, tmp_path / "run", ignore=lost)
    program, *flags = FIXTURES["RUNS"][name].split()
    monkeypatch.chdir(HERE / "inputs")
    done = run(program, "train", f"--workdir={workdir}", *flags)
    assert done.returncode == 2 and f"go on with --init={workdir} and a new --workdir" in done.stderr
    assert_same_answers(release, name, workdir)


@pytest.mark.parametrize("release", ANSWERS)
def test_a_phrase_table_has_the_vectors_that_its_release_exported(release):
    table, exported = (
        load_vectors(str(HERE / release / name), "tweet")[0] for name in ("phrase-table", "phrase-table.txt")
    )
    assert table.index.lengths().max() > 1
    ours, theirs = (np.sort(each.at(np.flatnonzero(each.scale)), axis=0) for each in (table, exported))
    np.testing.assert_allclose(ours, theirs, atol=1e-2)


@pytest.mark.parametrize("name", ["jsc-lexicon.tsv", "pesn-lexicon.tsv"])
@pytest.mark.parametrize("release", ANSWERS)
def test_a_lexicon_has_every_phrase_with_its_score(release, name):
    path = HERE / release / name
    written = {line.split("\t")[0]: float(line.split("\t")[1]) for line in path.read_text().splitlines()[1:]}
    for entries in (read_lexicon(path), load_lexicon(str(path), "tweet")[0].entries()):
        assert {entry.phrase: entry.score for entry in entries} == pytest.approx(written, abs=1e-3)
