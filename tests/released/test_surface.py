"""What the first release offered, recorded from it in surface-1.json, is still there and answers the same."""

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
