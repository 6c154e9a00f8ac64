"""PESN's default config. docs/pesn.md explains each key."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from pesn_jax.nn.composers import COMPOSERS
from pesn_jax.nn.merges import MERGES
from pesn_jax.nn.optimisers import OPTIMISERS
from phrasewise_core.errors import UserError
from phrasewise_core.runs import configuration
from phrasewise_core.runs.configuration import POSITIVE, SHARE, one_of

PACKAGE = Path(__file__).parent


def _default() -> ConfigDict:
    config = ConfigDict(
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
            "encoder": {"name": "", "learning_rate": 1e-4, "frozen_layers": 0, "bfloat16": False},
            "priors": {"binned": ("treebank",), "scored": (), "vectors": (), "min_count": 6},
            "optimiser": {"name": "adam", "learning_rate": 2e-3, "tensor_rate": 0.04, "clip": 5.0, "averaging": 0.998},
            "dropout": {"hidden": 0.2, "word": 0.25, "unknown": 0.1},
            "penalty": {"composer": 1e-4, "merge": 1e-4, "classifier": 1e-4, "words": 1e-4},
        }
    )
    configuration.add_part_keys(config, COMPOSERS, given=("size", "identity"))
    configuration.add_part_keys(config, MERGES)
    return config


def get_config(name: str = "", changes: Mapping[str, Any] | None = None) -> ConfigDict:
    """Makes a config for `train_and_evaluate`.

    Args:
      name: A config file, the name of one of ours such as `paper`, or nothing for the defaults.
      changes: New values by dotted key, such as `{"model.size": 32}`.

    Returns:
      A config with every key.
    """
    config = configuration.load_config(name, PACKAGE, lambda settings: configuration.override(_default(), settings))
    config = configuration.override(config, changes or {})
    # Only here is it known that a value was asked for although it is the default. Training checks the others.
    if config.init and (stated := set(changes or ()) - changed_keys(config)):
        from pesn_jax.initial_model import check_settings
        from pesn_jax.model import load

        check_settings(config, stated, load(config.init))
    return config


def changed_keys(config: ConfigDict) -> set[str]:
    """The dotted keys whose values are not the defaults."""
    default = configuration.flatten(_default())
    return {key for key, value in configuration.flatten(config).items() if value != default.get(key)}


def complete(config: ConfigDict) -> ConfigDict:
    """Fills in the keys that a config lacks, and refuses a value that is out of range or would have no effect."""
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
    configuration.drop_unused_parts(config, COMPOSERS, [config.model.composer])
    configuration.drop_unused_parts(config, MERGES, [config.model.merge])
    if not (config.encoder.name or config.init) and any(key.startswith("encoder.") for key in changed_keys(config)):
        raise UserError("The config has settings for an encoder, but no encoder.name. Name one, or leave them out.")
    priors = config.priors
    if config.model.merge != "none" and not (priors.binned or priors.scored or priors.vectors):
        raise UserError(f"The {config.model.merge} merge has no priors. Set priors.binned, or model.merge=none.")
    return config
