"""The public data that configs name, and where the data and the cache live."""

import dataclasses
import functools
import os
import tomllib
from pathlib import Path

import platformdirs

from phrasewise_core.errors import UserError


@dataclasses.dataclass(frozen=True)
class File:
    path: str
    sha256: str
    url: str = ""
    member: str = ""
    archive_sha256: str = ""


@dataclasses.dataclass(frozen=True)
class Source:
    """`instead` names what to download in place of a source that has no URL."""

    terms: str
    files: tuple[File, ...]
    instead: str = ""


@functools.cache
def sources() -> dict[str, Source]:
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {
        name: Source(**entry | {"files": tuple(File(**file) for file in entry["files"])})
        for name, entry in listed.items()
    }


def cache_dir() -> Path:
    return Path(os.environ.get("PHRASEWISE_CACHE") or platformdirs.user_cache_dir("phrasewise"))


def data_dir() -> Path:
    return Path(os.environ.get("PHRASEWISE_DATA") or platformdirs.user_cache_path("phrasewise") / "data")


def paths(name: str) -> list[Path]:
    """The files of a source, which must all be present."""
    source = sources()[name]
    found = [data_dir() / file.path for file in source.files]
    for path in found:
        if not path.is_file():
            remedy = (
                f"It cannot be downloaded: run `download {source.instead}` and name that in the config"
                if source.instead
                else f"Run `jsc-jax download {name}` (or `pesn-jax download {name}`)"
            )
            raise UserError(f"{path} is missing. {remedy}, or point --data_dir at a folder that has it.")
    return found
