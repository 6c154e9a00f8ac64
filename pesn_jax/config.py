"""PESN's default config. docs/config.md explains each key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from phrasewise_core.errors import UserError
from phrasewise_core.runs import configuration
from phrasewise_core.runs.configuration import POSITIVE, SHARE, one_of

PACKAGE = Path(__file__).parent


def _default() -> ConfigDict:
    return ConfigDict(
        configuration.shared_defaults("sample")
        | {
            "epochs": 10,
            "batch_size": 27,
            "members": 1,
            "vectorise": "auto",
            "slots": 0,
            "select": "both",
            "root_weight": 1.0,
            "parser": "english",
            "model": {
                "composer": "lstm",
                "merge": "confined",
                "size": 64,
                "word_size": 16,
                "merge_words": False,
                "identity": 0.5,
                "word_spread": 0.05,
            },
            "words": {"lower_case": True, "vectors": ("english",), "lexicons": ("vader",)},
            "priors": {"binned": ("treebank",), "scored": (), "vectors": (), "min_count": 6},
            "optimiser": {"name": "adam", "learning_rate": 2e-3, "clip": 5.0, "averaging": 0.998},
            "dropout": {"hidden": 0.2, "word": 0.25, "unknown": 0.1},
            "penalty": {"composer": 1e-4, "merge": 1e-4, "classifier": 1e-4, "words": 1e-4},
        }
    )


def get_config(name: str = "", changes: Mapping[str, Any] | None = None) -> ConfigDict:
    """The default config, or one by file or name such as `paper`, with dotted keys changed."""
    return configuration.override(configuration.load_config(name, PACKAGE, _default()), changes or {})


def complete(config: ConfigDict) -> ConfigDict:
    from pesn_jax.nn.composers import COMPOSERS
    from pesn_jax.nn.merges import MERGES
    from pesn_jax.train.step import OPTIMISERS

    rules = configuration.SHARED_RULES | {
        **dict.fromkeys(
            ["epochs", "batch_size", "members", "model.size", "model.word_size", "optimiser.learning_rate"], POSITIVE
        ),
        **dict.fromkeys(["optimiser.averaging", "dropout.hidden", "dropout.word", "dropout.unknown"], SHARE),
        "vectorise": one_of(("auto", "vmap", "loop")),
        "select": one_of(("roots", "nodes", "both")),
        "model.composer": one_of(COMPOSERS),
        "model.merge": one_of(("none", *MERGES)),
        "optimiser.name": one_of(OPTIMISERS),
    }
    config = configuration.complete(config, _default(), rules)
    priors = config.priors
    if config.model.merge != "none" and not (priors.binned or priors.scored or priors.vectors):
        raise UserError(f"The {config.model.merge} merge has no priors. Set priors.binned, or model.merge=none.")
    return config
