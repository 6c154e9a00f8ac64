"""The public data that configs name, and where the data and the cache live."""

import dataclasses
import functools
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path

import platformdirs

from phrasewise_core.errors import UserError

# The sources that are large corpora with distant labels.
CORPORA = ("tweets", "reviews", "sentiment140", "imdb")


@dataclasses.dataclass(frozen=True)
class File:
    """One file of the data directory.

    Attributes:
      path: Its place in the data directory.
      sha256: Its checksum.
      url: Where it, or the zip archive that holds it, can be fetched.
      member: Its name inside that archive.
      archive_sha256: The archive's checksum.
      made_from: For a file that we derive, the paths of the files that it is made from.
      conversion: The name of the function in `conversions` that makes it.
    """

    path: str
    sha256: str
    url: str = ""
    member: str = ""
    archive_sha256: str = ""
    made_from: Sequence[str] = ()
    conversion: str = ""


@dataclasses.dataclass(frozen=True)
class Source:
    """A data set, lexicon or corpus that `download` knows by name.

    Attributes:
      terms: Its credit and licence.
      files: The files that are read.
      instead: What to download in its place, if it has no public copy.
      originals: Published files that are needed only to make `files`.
      repacked: The path of a table that is read if the published archive is not in the data directory.
    """

    terms: str
    files: tuple[File, ...]
    instead: str = ""
    originals: tuple[File, ...] = ()
    repacked: str = ""


@functools.cache
def sources() -> dict[str, Source]:
    """Every source in `catalogue.toml`, by name."""
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {
        name: Source(
            **entry | {key: tuple(File(**file) for file in entry.get(key, ())) for key in ("files", "originals")}
        )
        for name, entry in listed.items()
    }


def file_at(path: str) -> File:
    """The catalogue's entry for a path in the data directory."""
    return next(file for source in sources().values() for file in source.files + source.originals if file.path == path)


def cache_dir() -> Path:
    """The folder for what is built once and can be built again, such as compiled code and parsed lexicons."""
    return Path(os.environ.get("PHRASEWISE_CACHE") or platformdirs.user_cache_dir("phrasewise"))


def data_dir() -> Path:
    """The folder that `download` fills and that named data sets are read from."""
    return Path(os.environ.get("PHRASEWISE_DATA") or platformdirs.user_cache_path("phrasewise") / "data")


def paths(name: str) -> list[Path]:
    """The files of a source, which must all be present."""
    source = sources()[name]
    found = [data_dir() / file.path for file in source.files]
    for path in found:
        if not path.is_file():
            if source.repacked and (data_dir() / source.repacked).is_file():
                return [data_dir() / source.repacked]
            remedy = (
                f"It cannot be downloaded: run `download {source.instead}` and name that in the config"
                if source.instead
                else f"Run `phrasewise download {name}`"
            )
            raise UserError(f"{path} is missing. {remedy}, or point --data_dir at a folder that has it.")
    return found
