"""The public data that configs name, and where the data and the cache live."""

import dataclasses
import functools
import os
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from phrasewise_core.errors import UserError

# The sources that are large corpora with distant labels.
CORPORA = ("tweets", "reviews", "sentiment140", "imdb")


@dataclasses.dataclass(frozen=True)
class File:
    """One file of the data directory.

    Attributes:
      path: Its place in the data directory.
      sha256: The checksum of what `url` gives.
      url: Where the file, or what it is made from, can be fetched.
      member: Its name inside the download, if that is a zip archive.
      conversion: The name of the function in `conversions` that makes it from the download.
      needs: What the paths begin with of the other files that the conversion reads.
      made_sha256: The checksum of the file that is unpacked or converted, where one is recorded.
    """

    path: str
    sha256: str
    url: str = ""
    member: str = ""
    conversion: str = ""
    needs: str = ""
    made_sha256: str = ""

    @property
    def derived(self) -> bool:
        """Whether it is made from its download, and not the download itself."""
        return bool(self.member or self.conversion)


@dataclasses.dataclass(frozen=True)
class Source:
    """A data set, lexicon or corpus that `download` knows by name.

    Attributes:
      terms: Its credit and licence.
      files: The files that are read.
      instead: What to download in its place, if it has no public copy.
      repacked: The path of a table that is read if the published archive is not in the data directory.
    """

    terms: str
    files: tuple[File, ...]
    instead: str = ""
    repacked: str = ""


@functools.cache
def sources() -> dict[str, Source]:
    """Every source in `catalogue.toml`, by name."""
    named: dict[str, Source] = {}
    for name, entry in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8")).items():
        for domain in entry.get("domains", ()):
            named[f"{name}-{domain}"] = Source(entry["terms"], tuple(_domain_files(entry, domain)))
        if "files" in entry:
            named[name] = Source(**entry | {"files": tuple(File(**file) for file in entry["files"])})
    return named


def _domain_files(entry: dict[str, Any], domain: str) -> Iterator[File]:
    published = entry.get("published_as", {}).get(domain, domain)
    for split, sha256 in entry["domains"][domain].items():
        url = entry["url"].format(domain=published, split=split, Domain=published.title(), Split=split.title())
        path = entry["path"].format(domain=domain, split=split)
        yield File(path, sha256, url, conversion=entry["conversion"], needs=entry.get("needs", ""))


def needed_files(file: File) -> list[File]:
    """The other files that a file's conversion reads."""
    others = (other for source in sources().values() for other in source.files)
    return [other for other in others if other.path.startswith(file.needs)] if file.needs else []


def cache_dir() -> Path:
    """The folder for what is built once and can be built again, such as compiled code and parsed lexicons."""
    return Path(os.environ.get("PHRASEWISE_CACHE") or platformdirs.user_cache_dir("phrasewise"))


def data_dir() -> Path:
    """The folder that `download` fills and that named data sets are read from."""
    return Path(os.environ.get("PHRASEWISE_DATA") or platformdirs.user_cache_path("phrasewise") / "data")


def paths(name: str) -> list[Path]:
    """The files of a source, which must all be present."""
    source = sources()[name]
    places = [data_dir() / file.path for file in source.files]
    for path in places:
        if not path.is_file():
            if source.repacked and (data_dir() / source.repacked).is_file():
                return [data_dir() / source.repacked]
            remedy = (
                f"It cannot be downloaded: run `download {source.instead}` and name that in the config"
                if source.instead
                else f"Run `phrasewise download {name}`"
            )
            raise UserError(f"{path} is missing. {remedy}, or point --data_dir at a folder that has it.")
    return places
