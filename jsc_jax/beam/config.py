"""The config of the paper's JSC: its keys, their defaults and their checks. docs/jsc.md explains each key."""

from collections.abc import Collection, Mapping
from typing import Any

from ml_collections import ConfigDict

from jsc_jax.beam.classify.architectures import ARCHITECTURES
from jsc_jax.beam.classify.pipeline import RANKERS
from jsc_jax.beam.classify.svm_fitting import CLASSIFIERS
from jsc_jax.beam.features.builtin import FEATURES, GROUPS, expand
from jsc_jax.beam.segment.beam import MAX_BEAM
from phrasewise_core.runs import configuration
from phrasewise_core.runs.configuration import POSITIVE, SHARE, one_of

SEGMENTER = "beam"
# How the keys begin that describe a model, not its training. A model that `init` names has values of its own for them.
_MODEL_KEYS = ("beam", "top", "vectors", "lexicons", "phrases.", "features.", "options.feature.", "ranker.kind",
               "ranker.features", "classifier.features", "network.kind", "network.size", "network.weight")  # fmt: skip


def default() -> ConfigDict:
    """Every key with its default, those of registered features included."""
    config = ConfigDict(
        configuration.shared_defaults("sample")
        | {
            "segmenter": SEGMENTER,
            "over_init": (),
            "rounds": 4,
            "beam": 16,
            "top": 7,
            "vectors": ("english",),
            "lexicons": ("vader",),
            "phrases": {"threshold": 5.0, "connectors": False, "lexicon": "", "contrast": 0.5},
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
    return config


def stated_settings(config: ConfigDict) -> dict[str, Any]:
    """The settings that the user chose, by dotted key: those that are not defaults, and those in `over_init`."""
    defaults, settings = configuration.flatten(default()), configuration.flatten(config)
    return {key: value for key, value in settings.items() if value != defaults.get(key) or key in config.over_init}


def note_stated(config: ConfigDict, keys: Collection[str]) -> ConfigDict:
    """Lists in `over_init` those of `keys` that were set to their defaults, which would otherwise look unset."""
    if config.init:
        unnoticed = set(keys) - set(stated_settings(config))
        config.over_init += tuple(sorted(key for key in unnoticed if key.startswith(_MODEL_KEYS)))
    return config


def complete(config: ConfigDict | Mapping[str, Any]) -> ConfigDict:
    """Fills in the keys that a config lacks, and refuses any value that is out of range."""
    positive = ["rounds", "top", "features.ngrams", "network.size", "network.learning_rate", "network.pretrain_epochs"]
    rules = configuration.SHARED_RULES | {
        **dict.fromkeys(positive, POSITIVE),
        "beam": (lambda value: 0 < value <= MAX_BEAM, f"from 1 to {MAX_BEAM}"),
        "over_init": (lambda value: set(value) <= set(configuration.flatten(default())), "a list of config keys"),
        "vectors": (bool, "one name or more"),
        "ranker.kind": one_of(RANKERS),
        "ranker.features": one_of([*GROUPS, *FEATURES]),
        "ranker.folds": (lambda value: value == 0 or value > 1, "0, or 2 or more"),
        "classifier.kind": one_of(CLASSIFIERS),
        "classifier.features": one_of([*GROUPS, *FEATURES]),
        "network.kind": one_of(("none", *ARCHITECTURES)),
        "network.dropout": SHARE,
    }
    config = configuration.complete(config, default(), rules)
    used = expand([*config.ranker.features, *config.classifier.features])
    # With `init` the features are the initial model's, so the keys that are set stay, to be compared with its own.
    stated = [key.split(".")[2] for key in stated_settings(config) if key.startswith("options.feature.")]
    configuration.drop_unused_parts(config, FEATURES, stated if config.init else used)
    return config
