"""JSC's default config. docs/config.md explains each key."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from phrasewise_core.runs import configuration
from phrasewise_core.runs.configuration import POSITIVE, SHARE, one_of

PACKAGE = Path(__file__).parent


def _default() -> ConfigDict:
    config = ConfigDict(
        configuration.shared_defaults("sample")
        | {
            "rounds": 4,
            "beam": 16,
            "top": 7,
            "vectors": ("english",),
            "lexicons": ("vader",),
            "phrases": {"threshold": 5.0, "lexicon": "", "contrast": 0.5},
            "features": {"negation": True, "literal_lexicons": False, "ngrams": 2},
            "ranker": {"kind": "learned", "features": ("PF", "SF"), "penalty": 0.003, "iterations": 50, "folds": 0},
            "classifier": {
                "kind": "svm",
                "features": ("PF", "lexicons", "emoticons", "negators", "punctuation", "units", "ngrams"),
                "cost": 0.0,
                "balance": 1.0,
                "min_count": 1,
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
    return config


def get_config(name: str = "", changes: Mapping[str, Any] | None = None) -> ConfigDict:
    """The default config, or one by file or name such as `paper`, with dotted keys changed."""
    return configuration.override(configuration.load_config(name, PACKAGE, _default()), changes or {})


def complete(config: ConfigDict) -> ConfigDict:
    from jsc_jax.classify.neural_classifiers import READERS
    from jsc_jax.classify.pipeline import RANKERS
    from jsc_jax.classify.svm_fitting import CLASSIFIERS
    from jsc_jax.features.builtin import FEATURES, RANKER_FEATURES
    from jsc_jax.segment.beam import MAX_BEAM

    positive = ["rounds", "top", "features.ngrams", "network.size", "network.learning_rate", "network.pretrain_epochs"]
    rules = configuration.SHARED_RULES | {
        **dict.fromkeys(positive, POSITIVE),
        "beam": (lambda value: 0 < value <= MAX_BEAM, f"from 1 to {MAX_BEAM}"),
        "vectors": (bool, "one name or more"),
        "data.limit": (lambda value: all(re.fullmatch(r".+:\d+", each) for each in value), "a list of LABEL:COUNT"),
        "ranker.kind": one_of(RANKERS),
        "ranker.features": one_of(RANKER_FEATURES),
        "ranker.folds": (lambda value: value == 0 or value > 1, "0, or 2 or more"),
        "classifier.kind": one_of(CLASSIFIERS),
        "classifier.features": one_of(FEATURES),
        "network.kind": one_of(("none", *READERS)),
        "network.dropout": SHARE,
    }
    return configuration.complete(config, _default(), rules)
