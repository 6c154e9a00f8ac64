"""A run's identity: what must stay the same for a command to resume the run in a workdir."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from phrasewise_core import __version__
from phrasewise_core.data.datasets import SPLITS
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.files import write_json
from phrasewise_core.runs.configuration import flatten

# Keys that say how long or where a run goes, or how its files are read: the data's hashes cover the last.
_INCIDENTAL = {"epochs", "rounds", "seeds", "data_parallel", "vectorise"} | {
    f"data.{name}" for name in TableOptions.__dataclass_fields__
}
_WRITTEN_BY_A_RUN = "model model.json checkpoints config.json results.json metrics.jsonl tensorboard".split()  # noqa: SIM905


def settings(config: ConfigDict) -> dict[str, Any]:
    """The keys of a config that bear on the result, with their values as JSON holds them."""
    return json.loads(json.dumps({key: value for key, value in flatten(config).items() if key not in _INCIDENTAL}))


def input_hashes(config: ConfigDict, splits: Mapping[str, Any]) -> dict[str, str]:
    """The hashes that every run has: of its splits, each of which has a `hash`, and of the model that `init` names."""
    hashes = {f"data.{name}": splits[name].hash if name in splits else "" for name in SPLITS}
    return hashes | {"init": storage.content_hash(config.init) if config.init else ""}


def claim(folder: Path, config: ConfigDict, hashes: Mapping[str, Any], defaults: ConfigDict, writes: bool) -> bool:
    """Marks a new workdir as this run's, and refuses one that holds anything else of the same names.

    Args:
      folder: The workdir.
      config: The run's config.
      hashes: For each key that names inputs, the hash of what it names. It stands in for the key's value, so that
        files may move.
      defaults: The default config. A run from a version that lacked a key behaved as that key's default does.
      writes: Whether this host writes to the workdir.

    Returns:
      Whether another version began the run. If that run is unfinished it is not compared, since it is not resumed.
    """
    own, path = settings(config), folder / "identity.json"
    identity = own | json.loads(json.dumps(dict(hashes)))
    if not path.exists():
        if writes:
            if names := [name for name in _WRITTEN_BY_A_RUN if (folder / name).exists()]:
                raise UserError(f"{folder} already has a {names[0]} that is not this run's. Choose another --workdir.")
            write_json(path, identity | {"version": __version__})
        return False
    try:
        earlier = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is damaged. Restore it, or choose another --workdir.") from error
    other_version, finished = earlier.pop("version", "") != __version__, (folder / "results.json").exists()
    # Keys come and go between versions.
    changed = [key for key in earlier if earlier[key] != identity.get(key, earlier[key] if other_version else None)]
    changed += [key for key, value in settings(defaults).items() if key not in earlier and own.get(key, value) != value]
    if changed and (finished or not other_version):
        way_on = f" --init={folder} starts from its model." if finished else ""
        raise UserError(
            f"{folder} holds another run, which differs in {', '.join(changed[:6])}. "
            f"Choose another --workdir, or delete this one.{way_on}"
        )
    return other_version
