"""Chooses between the two JSCs' configs. `segmenter`, or the kind of the model that `init` names, decides."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

import jsc_jax.segmenters  # noqa: F401  Registers the segmenters that the exact JSC's config may name.
from jsc_jax.beam import config as beam
from jsc_jax.exact import config as exact
from jsc_jax.exact.folder import KIND
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.runs import configuration
from phrasewise_core.runs.configuration import flatten

PACKAGE = Path(__file__).parent


def is_exact(config: ConfigDict | Mapping[str, Any]) -> bool:
    """Whether a config, whole or in part, is for the exact JSC and not the paper's."""
    if config.get("segmenter", beam.SEGMENTER) != beam.SEGMENTER:
        return True
    return bool(config.get("init")) and storage.read_manifest(storage.locate(config["init"]))["kind"] == KIND


def _own_settings(settings: Mapping[str, Any], for_exact: bool) -> dict[str, Any]:
    """Drops the keys that only the other JSC reads. They must have their defaults, since they would do nothing."""
    own, other = (exact.default(), beam.default()) if for_exact else (beam.default(), exact.default())
    foreign = flatten(other).keys() - flatten(own).keys()
    given = flatten(configuration.override(other, {key: settings[key] for key in foreign & settings.keys()}))
    for key, value in flatten(other).items():
        if given[key] != value:
            remedy = "Leave it out" if for_exact else "Add --config.segmenter=exact, or leave it out"
            raise UserError(f"config.{key} does nothing in the {'exact' if for_exact else 'beam'} JSC. {remedy}.")
    if settings.get("segmenter") == beam.SEGMENTER:
        foreign.add("segmenter")
    return {key: value for key, value in settings.items() if key not in foreign}


def get_config(name: str = "", changes: Mapping[str, Any] | None = None) -> ConfigDict:
    """Makes a config for `train_and_evaluate`, with the keys of the JSC that it trains.

    Args:
      name: A config file, the name of one of ours such as `paper`, or nothing for the defaults.
      changes: New values by dotted key, such as `{"classifier.cost": 0.1}` or `{"segmenter": "exact"}`.
    """
    changes = dict(changes or {})
    from_file = flatten(configuration.load_config(name, PACKAGE, _over_defaults)) if name else {}
    config = _over_defaults(from_file | changes)
    return config if is_exact(config) else beam.note_stated(config, changes)


def _over_defaults(settings: Mapping[str, Any]) -> ConfigDict:
    for_exact = is_exact(settings := flatten(settings))
    return configuration.override((exact if for_exact else beam).default(), _own_settings(settings, for_exact))


def complete(config: ConfigDict) -> ConfigDict:
    """Fills in the keys that a config lacks, and refuses any value that is out of range."""
    for_exact = is_exact(config)
    return (exact if for_exact else beam).complete(_own_settings(flatten(config), for_exact))
