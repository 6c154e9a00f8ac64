"""The config keys of the exact JSC, and their checks. docs/exact.md explains each."""

import copy
from collections.abc import Mapping
from typing import Any

from ml_collections import ConfigDict

from jsc_jax.exact.encoders import ENCODERS
from jsc_jax.exact.segmenters import SEGMENTERS
from phrasewise_core.runs import configuration
from phrasewise_core.runs.configuration import POSITIVE, SHARE, Rule, one_of

_DEFAULTS: dict[str, Any] = {
    "segmenter": "",  # That of the initial model, or else `exact`.
    "rounds": 4,
    "encoder": {"kind": "gru", "pretrained": "", "word_size": 128, "min_count": 2, "learning_rate": 1e-2},
    "exact": {
        "max_words": 6,
        "unit_size": 32,
        "threshold": 0.3,
        "passes": 2.0,
        "batch_words": 1024,
        "learning_rate": 2e-3,
        "dropout": 0.2,
        "span_weight": 0.5,
        "target_weight": 0.25,
        "unit_cost": 0.0,
    },
}


def default() -> ConfigDict:
    """Every key with its default, those of registered encoders and segmenters included."""
    config = ConfigDict(configuration.shared_defaults("sample") | copy.deepcopy(_DEFAULTS))
    config.data.limit = ()
    configuration.add_part_keys(config, ENCODERS)
    configuration.add_part_keys(config, SEGMENTERS)
    return config


def _rules() -> dict[str, Rule]:
    """What each value must be."""
    positive = [
        "rounds",
        "encoder.word_size",
        "encoder.min_count",
        "options.encoder.gru.size",
        "options.encoder.gru.layers",
    ]
    positive += [f"exact.{key}" for key in ("unit_size", "passes", "batch_words", "learning_rate")]
    return {
        **dict.fromkeys(positive, POSITIVE),
        **dict.fromkeys(["exact.threshold", "exact.dropout"], SHARE),
        "exact.max_words": (lambda value: 1 <= value <= 12, "from 1 to 12"),
        "segmenter": one_of(("", *SEGMENTERS)),
        "encoder.kind": one_of(ENCODERS),
    }


def complete(config: ConfigDict | Mapping[str, Any]) -> ConfigDict:
    """Fills in the keys that a config lacks, and refuses any value that is out of range."""
    config = configuration.complete(config, default(), configuration.SHARED_RULES | _rules())
    configuration.drop_unused_parts(config, ENCODERS, [config.encoder.kind])
    configuration.drop_unused_parts(config, SEGMENTERS, [config.segmenter])
    return config
