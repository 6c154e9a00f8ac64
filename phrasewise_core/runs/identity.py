"""A run's identity: what must stay the same for a command to resume the run in a workdir."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from phrasewise_core.data.tables import TableOptions
from phrasewise_core.errors import UserError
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


def claim(folder: Path, config: ConfigDict, hashes: Mapping[str, Any], defaults: ConfigDict, writes: bool) -> None:
    """Marks a new workdir as this run's, and refuses one that holds anything else of the same names.

    Args:
      folder: The workdir.
      config: The run's config.
      hashes: For each key that names inputs, the hash of what it names. It stands in for the key's value, so that
        files may move.
      defaults: The default config. A run from a release that lacked a key behaved as that key's default does.
      writes: Whether this host writes to the workdir.
    """
    own, path = settings(config), folder / "identity.json"
    identity = own | json.loads(json.dumps(dict(hashes)))
    if path.exists():
        try:
            earlier = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError) as error:
            raise UserError(f"{path} is damaged. Restore it, or choose another --workdir.") from error
        changed = [key for key in earlier if earlier[key] != identity.get(key)]
        changed += [
            key for key, value in settings(defaults).items() if key not in earlier and own.get(key, value) != value
        ]
        if changed:
            raise UserError(
                f"{folder} holds another run, which differs in {', '.join(changed[:6])}. "
                "Choose another --workdir, or delete this one."
            )
    elif writes:
        if found := [name for name in _WRITTEN_BY_A_RUN if (folder / name).exists()]:
            raise UserError(f"{folder} already has a {found[0]} that is not this run's. Choose another --workdir.")
        write_json(path, identity)
