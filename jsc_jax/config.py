"""JSC's config: its keys, their defaults and their checks. docs/jsc.md and docs/exact.md explain each key."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from jsc_jax.beam.classify.neural_classifiers import READERS
from jsc_jax.beam.classify.pipeline import RANKERS
from jsc_jax.beam.classify.svm_fitting import CLASSIFIERS
from jsc_jax.beam.features.builtin import FEATURES, GROUPS, expand
from jsc_jax.beam.segment.beam import MAX_BEAM
from jsc_jax.exact import config as exact_settings
from jsc_jax.exact.encoders import ENCODERS
from jsc_jax.exact.segmenters import SEGMENTERS
from phrasewise_core.runs import configuration
from phrasewise_core.runs.configuration import POSITIVE, SHARE, one_of

PACKAGE = Path(__file__).parent
# How the keys begin that describe a model, not its training. A model that `init` names has values of its own for them.
_MODEL_KEYS = ("beam", "top", "vectors", "lexicons", "phrases.", "features.", "options.feature.", "ranker.kind",
               "ranker.features", "classifier.features", "network.kind", "network.size", "network.weight")  # fmt: skip


def _default() -> ConfigDict:
    config = ConfigDict(
        configuration.shared_defaults("sample")
        | {
            "over_init": (),
            "rounds": 4,
            "beam": 16,
            "top": 7,
            "vectors": ("english",),
            "lexicons": ("vader",),
            "phrases": {"threshold": 5.0, "lexicon": "", "contrast": 0.5},
            "features": {"negation": True, "literal_lexicons": False, "ngrams": 2},
            "ranker": {
                "kind": "learned",
                "features": ("PF", "SF"),
                "penalty": 0.003,
                "iterations": 50,
                "folds": 0,
                "max_texts": 32_768,
            },
            "classifier": {
                "kind": "svm",
                "features": ("PF", "lexicons", "emoticons", "negators", "punctuation", "units", "ngrams"),
                "cost": 0.0,
                "balance": 1.0,
                "min_count": 1,
                "max_rows": 2_000_000,
            },
            "network": {
                "kind": "none",
                "size": 96,
                "weight": 1.0,
                "learning_rate": 1e-3,
                "dropout": 0.3,
                "pretrain": "",
                "pretrain_epochs": 2,
            },
        }
    )
    config.data.limit = ()
    configuration.add_part_keys(config, FEATURES)
    exact_settings.add_keys(config)
    return config


def get_config(name: str = "", changes: Mapping[str, Any] | None = None) -> ConfigDict:
    """Makes a config for `train_and_evaluate`.

    Args:
      name: A config file, the name of one of ours such as `paper`, or nothing for the defaults.
      changes: New values by dotted key, such as `{"classifier.cost": 0.1}`.
    """
    config = configuration.override(configuration.load_config(name, PACKAGE, _default), changes or {})
    if config.init:
        # Nothing else tells a default that was asked for from one that is left to the initial model.
        unstated = set(changes or {}) - set(stated_settings(config))
        config.over_init += tuple(sorted(key for key in unstated if key.startswith(_MODEL_KEYS)))
    return config


def stated_settings(config: ConfigDict) -> dict[str, Any]:
    """The settings that the user chose, by dotted key: those that are not defaults, and those in `over_init`."""
    default = configuration.flatten(_default())
    found = configuration.flatten(config).items()
    return {key: value for key, value in found if value != default.get(key) or key in config.over_init}


def complete(config: ConfigDict) -> ConfigDict:
    """Fills in the keys that a config lacks, and refuses any value that is out of range."""
    default = _default()
    positive = ["rounds", "top", "features.ngrams", "network.size", "network.learning_rate", "network.pretrain_epochs"]
    rules = configuration.SHARED_RULES | {
        **exact_settings.rules(),
        **dict.fromkeys(positive, POSITIVE),
        "beam": (lambda value: 0 < value <= MAX_BEAM, f"from 1 to {MAX_BEAM}"),
        "over_init": (lambda value: set(value) <= set(configuration.flatten(default)), "a list of config keys"),
        "vectors": (bool, "one name or more"),
        "data.limit": (lambda value: all(re.fullmatch(r".+:\d+", each) for each in value), "a list of LABEL:COUNT"),
        "ranker.kind": one_of(RANKERS),
        "ranker.features": one_of([*GROUPS, *FEATURES]),
        "ranker.folds": (lambda value: value == 0 or value > 1, "0, or 2 or more"),
        "classifier.kind": one_of(CLASSIFIERS),
        "classifier.features": one_of([*GROUPS, *FEATURES]),
        "network.kind": one_of(("none", *READERS)),
        "network.dropout": SHARE,
    }
    config = configuration.complete(config, default, rules)
    used = expand([*config.ranker.features, *config.classifier.features])
    # With `init` the features are the initial model's, so the keys that are set stay, to be compared with its own.
    stated = [key.split(".")[2] for key in stated_settings(config) if key.startswith("options.feature.")]
    configuration.drop_unused_parts(config, FEATURES, stated if config.init else used)
    configuration.drop_unused_parts(config, ENCODERS, [config.encoder.kind])
    configuration.drop_unused_parts(config, SEGMENTERS, [config.segmenter])
    return config
