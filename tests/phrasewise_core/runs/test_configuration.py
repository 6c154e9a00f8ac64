"""The config keys that a registered part brings with it."""

import pytest
from ml_collections import ConfigDict

from phrasewise_core.errors import UserError
from phrasewise_core.registry import Registry
from phrasewise_core.runs import configuration

PARTS = Registry("ranker feature")


@PARTS.register("wide")
def wide(text, size=3, shift=0.5, widths=(1, 2), callback=None): ...


@PARTS.register("plain")
def plain(text): ...


def default():
    config = ConfigDict({"seed": 0})
    configuration.add_part_keys(config, PARTS, given=["size"])
    return config


def test_a_parts_arguments_become_typed_keys():
    changes = {"options.ranker_feature.wide.shift": "-2", "options.ranker_feature.wide.widths": "3,4"}
    config = configuration.complete(configuration.override(default(), changes), default(), {})
    assert configuration.part_options(config, PARTS, "wide") == {"shift": -2.0, "widths": (3, 4)}
    assert configuration.part_options(config, PARTS, "plain") == {}


@pytest.mark.parametrize(
    ("key", "message"), [("shift", "expected a number"), ("widths", "numbers with commas"), ("shft", "mean .*shift")]
)
def test_a_wrong_key_or_type_is_refused(key, message):
    with pytest.raises(UserError, match=message):
        configuration.override(default(), {f"options.ranker_feature.wide.{key}": "much"})


def test_an_unused_part_leaves_no_keys():
    config = default()
    configuration.drop_unused_parts(config, PARTS, ["wide"])
    assert "options.ranker_feature.wide.shift" in configuration.flatten(config)
    configuration.drop_unused_parts(config, PARTS, ["plain"])
    assert configuration.flatten(config) == {"seed": 0}


def test_a_part_that_this_process_does_not_know_is_no_obstacle():
    assert configuration.complete(default(), ConfigDict({"seed": 1}), {}).to_dict() == {"seed": 0}
