"""The names, flags, config keys and configs that 5ab8fb8 documented, as surface.json lists them, are still there."""

import csv
import importlib
import inspect
import json
from pathlib import Path

import pytest

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())
PACKAGES = {"jsc": "jsc_jax", "pesn": "pesn_jax", "phrasewise": "phrasewise"}


@pytest.mark.parametrize("name", PACKAGES)
def test_public_names_remain_and_keep_their_arguments_in_order(name):
    package = importlib.import_module(PACKAGES[name])
    assert [each for each in RELEASED[name]["names"].split() if not hasattr(package, each)] == []
    for each, arguments in RELEASED[name]["arguments"].items():
        parameters, released = inspect.signature(getattr(package, each)).parameters, arguments.split()
        positional = [key for key in parameters if key in released or parameters[key].kind.name != "KEYWORD_ONLY"]
        assert positional[: len(released)] == released, each
        assert all(value.default is not value.empty for key, value in parameters.items() if key not in released), each


@pytest.mark.parametrize("name", PACKAGES)
def test_commands_keep_their_flags(name, run):
    for command, flags in RELEASED[name]["flags"].items():
        shown = run(name, command, "--help").stdout
        assert [flag for flag in flags.split() if f"--{flag} " not in shown] == [], command


def test_configs_and_their_keys_remain(program):
    for name in RELEASED[program.name]["configs"].split():
        program.package.get_config(name)
    for name, keys in RELEASED[program.name]["keys"].items():
        config = program.package.get_config(name)
        assert [key for key in keys.split() if config.get(key) is None] == []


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


@pytest.mark.parametrize("words", ["help", "-h", "predict -h", "--version"])
def test_help_keeps_its_spellings(program, run, words):
    done = run(program.name, *words.split())
    assert done.returncode == 0 and done.stdout.startswith("phrasewise " if words == "--version" else "Usage")
