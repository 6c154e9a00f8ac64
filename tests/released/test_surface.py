"""What the first release offered, recorded from it in surface-1.json, is still there and answers the same."""

import csv
import inspect
import json
from pathlib import Path

import pytest

RELEASED = json.loads(Path(__file__).with_name("surface-1.json").read_text())


def test_functions_and_classes_keep_their_arguments_in_order(program):
    for name, arguments in RELEASED[program.name]["arguments"].items():
        part = getattr(program.package, name)
        found = dict(inspect.signature(part).parameters)
        if inspect.isclass(part):  # Flax adds these two to every module, after its own fields.
            found = {key: value for key, value in found.items() if key not in ("parent", "name")}
        assert list(found)[: len(arguments)] == arguments, name
        added = list(found.values())[len(arguments) :]
        assert name == "Model" or all(each.default is not each.empty for each in added), name


def test_commands_keep_their_flags(program, run):
    for command, flags in RELEASED[program.name]["flags"].items():
        shown = run(program.name, command, "--help").stdout
        assert [flag for flag in flags if f"--{flag}" not in shown] == [], command


def test_config_keys_keep_their_defaults(program):
    config = program.package.get_config()
    for key, value in RELEASED[program.name]["config"].items():
        assert json.loads(json.dumps(config[key])) == value, key


def test_the_bundled_models_answer_the_same(program):
    answers = RELEASED[program.name]["answers"]
    for answer, found in zip(answers, program.package.load().predict([each["text"] for each in answers]), strict=True):
        assert found.label == answer["label"]
        assert list(found.probabilities.values()) == pytest.approx(answer["probabilities"], abs=1e-4)


@pytest.mark.parametrize(
    "words",
    [
        "predict --input=a.csv --text_column=note --format=csv",
        "predict --input a.csv --text_column note --format csv",
        "predict --input=a.csv --text-column=note --input-format csv --format=csv",
        "--format=csv --text_column=2 predict --input=a.csv --platform=auto",
    ],
)
def test_flags_keep_their_spellings(run, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("text,note\nA dreadful film.,A lovely film.\n")
    done = run("jsc", *words.split())
    assert done.returncode == 0, done.stderr
    assert [row["predicted_label"] for row in csv.DictReader(done.stdout.splitlines())] == ["positive"]


def test_texts_may_begin_with_a_dash(run):
    done = run("jsc", "predict", "--format=jsonl", "-_- dull", "-- so good", "--", "--help", "--format=csv")
    texts = [json.loads(line)["text"] for line in done.stdout.splitlines()]
    assert texts == ["-_- dull", "-- so good", "--help", "--format=csv"]


@pytest.mark.parametrize("words", ["--config.data.dev_share=7", "--config.data.dev-share 7"])
def test_overrides_keep_their_spellings(program, run, words, tmp_path):
    done = run(program.name, "train", "--workdir", tmp_path, *words.split())
    assert done.returncode == 2 and "config.data.dev_share=7.0" in done.stderr


@pytest.mark.parametrize("words", ["help", "-h", "--helpfull", "--helpshort", "predict -h", "--version"])
def test_help_keeps_its_spellings(program, run, words):
    done = run(program.name, *words.split())
    assert done.returncode == 0 and done.stdout.startswith("phrasewise " if words == "--version" else "Usage")
