import json
import shutil
from pathlib import Path

import pytest

from phrasewise_core.data import datasets
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.runs import workdir

SAVED = Path(__file__).parents[1] / "released" / "saved"


def own_table(path):
    rows = [line.split("\t") for line in (datasets.SAMPLE / "texts.tsv").read_text().splitlines()[1:]]
    names = {"positive": "Praise", "negative": "complaint"}
    path.write_text("Review,Category\n" + "".join(f"{text},{names[label]}\n" for label, text in rows if label in names))
    return path


def test_a_user_s_table_trains_with_its_own_labels(run, program, tmp_path):
    table = own_table(tmp_path / "my.csv")
    done = run(
        program.name, "train", f"--train={table}", f"--test={table}", f"--workdir={tmp_path}/out", *program.flags
    )
    assert done.returncode == 0, done.stderr
    live = json.loads(done.stdout)["test"]
    saved = json.loads(run(program.name, "evaluate", f"--model={tmp_path}/out", f"--input={table}").stdout)
    assert saved["confusion"] == live["confusion"]
    assert min(saved["per_class"][name]["f1"] for name in ("Praise", "complaint")) > 0.7
    assert program.package.load(tmp_path / "out").predict("The film is superb.")[0].label == "Praise"


def test_init_keeps_what_the_first_model_knew(run, program, tmp_path):
    rows = [
        f"the {noun} is {word},{label}\n"
        for noun in "abcde"
        for word, label in [("ok", "positive"), ("meh", "negative")]
    ]
    (tmp_path / "few.csv").write_text("text,label\n" + "".join(rows))
    flags = [f"--init={program.name}-english", f"--config.{program.steps}=1", f"--workdir={tmp_path}/out"]
    assert run(program.name, "train", f"--train={tmp_path}/few.csv", *flags).returncode == 0
    found = program.package.load(tmp_path / "out").predict(["A gripping masterpiece.", "A tedious mess."])
    assert [each.label for each in found] == ["positive", "negative"]


@pytest.mark.parametrize(
    ("rows", "message"), [(["positive"] * 9, "only one class"), (["positive", "negative", "neutral"], "only 3")]
)
def test_too_little_data(run, program, tmp_path, rows, message):
    (tmp_path / "a.csv").write_text("text,label\n" + "".join(f"row {n},{label}\n" for n, label in enumerate(rows)))
    done = run(program.name, "train", f"--train={tmp_path}/a.csv", f"--workdir={tmp_path}/out")
    assert done.returncode == 2 and message in done.stderr


def test_a_workdir_is_kept_mended_continued_or_refused(run, program, trained, tmp_path):
    folder = shutil.copytree(trained(program.name), tmp_path / "moved")
    train, steps = [program.name, "train", f"--workdir={folder}", *program.flags], program.small[program.steps]
    before = (folder / "results.json").stat().st_mtime_ns
    assert run(*train).returncode == 0
    assert "differs in seed" in run(*train, "--config.seed=1").stderr
    with workdir.locked(folder):
        assert "in use" in run(*train).stderr
    assert (folder / "results.json").stat().st_mtime_ns == before
    part = max((folder / "model").glob("*.safetensors"), key=lambda path: path.stat().st_size)
    whole, log = part.read_bytes(), (folder / "metrics.jsonl").read_text()
    part.write_bytes(whole[:-1])
    assert "repeat the train command" in run(program.name, "predict", f"--model={folder}", "fine").stderr
    assert run(*train).returncode == 0
    assert part.read_bytes() == whole and (folder / "metrics.jsonl").read_text() == log
    assert run(*train, f"--config.{program.steps}={steps + 1}").returncode == 0
    assert len((folder / "metrics.jsonl").read_text().splitlines()) == steps + 1


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("*.safetensors", lambda content: content[:-1], "cut off"),
        ("model.json", lambda content: content[:99], "cut off"),
        ("model.json", lambda content: content.replace(b"negative", b"positive", 1), "altered"),
        ("model.json", lambda content: content.replace(b'version": 1', b'version": 99'), "Upgrade"),
    ],
)
def test_a_damaged_model_is_refused(program, tmp_path, pattern, damage, message):
    path = next(shutil.copytree(SAVED / f"{program.name}-1", tmp_path / "model").glob(pattern))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(UserError, match=message):
        program.package.load(tmp_path / "model")


def test_a_full_disk_leaves_the_earlier_model(program, trained, tmp_path, monkeypatch):
    folder = shutil.copytree(SAVED / f"{program.name}-1", tmp_path / "model")
    before, other = storage.content_hash(folder), program.package.load(trained(program.name))
    written = iter([None])

    def fsync(descriptor):
        if next(written, "full"):
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        other.save(folder)
    assert storage.content_hash(folder) == before
    assert program.package.load(folder).labels


def test_models_of_format_1_predict_as_they_did(program):
    expected = json.loads((SAVED / f"{program.name}-1.json").read_text())
    model = program.package.load(SAVED / f"{program.name}-1")
    predict = model.predict if program.name == "jsc" else model.predict_trees
    for found, shares in zip(predict(list(expected)), expected.values(), strict=True):
        assert list(found.probabilities.values()) == pytest.approx(shares, abs=1e-4)


def test_five_classes_keep_their_whole_names_in_a_narrow_terminal(run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = run("pesn", "evaluate", "--input=sample").stderr
    assert shown.count("very negative") == 3 and "precision" in shown and "…" not in shown
