"""Fetching the catalogue's files into the data directory."""

import errno
import zipfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import Retry

from phrasewise_core.data import catalogue
from phrasewise_core.data.conversions import CONVERSIONS
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log, progress
from phrasewise_core.io.files import atomic_path, file_hash

_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 1 << 16


class _AnnouncedRetry(Retry):
    """urllib3's retry, which waits as long as `Retry-After` asks. This one says so, lest it seem to hang."""

    def sleep(self, response: Any = None) -> None:
        if response is not None and (seconds := self.get_retry_after(response)):
            log.info(f"The server is busy and asks us to wait {seconds:.0f} s.")
        super().sleep(response)


_RETRY = _AnnouncedRetry(
    total=4, connect=1, read=1, backoff_factor=1, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False
)


def download(names: Sequence[str]) -> None:
    """Fetches what is missing or altered of each named source, and logs its terms.

    Raises:
      UserError: If a name is unknown, or after trying every file, with the address and place of each that failed.
    """
    files, failures = _missing_files(names), {}
    for file in files:
        if not all(_is_present(each) for each in catalogue.needed_files(file)):
            continue  # Those have failed, and are reported.
        try:
            _install(file)
        except OSError as error:
            failures[file.url] = f"  Put {file.url}\n    at {_download_path(file)} ({_cause(error)})"
    if failures:
        heading = "Some files could not be downloaded. Fetch them another way, and run this again:"
        raise UserError("\n".join([heading, *failures.values()]))
    for file in files:
        if file.derived:
            _download_path(file).unlink(missing_ok=True)
    log.info(f"Everything is in {catalogue.data_dir()}.")


def _missing_files(names: Sequence[str]) -> list[catalogue.File]:
    """The files to make, each after those that it needs. A name such as `memd` stands for all its domains."""
    known, files = catalogue.sources(), []
    if not names:
        raise UserError(f"Name what to download. Choose from: {', '.join(known)}.")
    for name in names:
        sources = [known[name]] if name in known else [known[each] for each in known if each.startswith(f"{name}-")]
        if not sources:
            raise UserError(f"No source is called {name}. Choose from: {', '.join(known)}.")
        for terms in dict.fromkeys(source.terms for source in sources):
            log.info(f"{name}: {terms}")
        for file in (file for source in sources for file in source.files if not _is_present(file)):
            if not file.url:
                raise UserError(f"{name} has no public copy. Download {sources[0].instead} in its place.")
            files += [*(each for each in catalogue.needed_files(file) if not _is_present(each)), file]
    return list(dict.fromkeys(files))


def _cause(error: OSError) -> str:
    if isinstance(error, requests.HTTPError):
        return str(error).partition(" for url")[0]
    return error.strerror or type(error).__name__


def _is_present(file: catalogue.File) -> bool:
    return _holds(catalogue.data_dir() / file.path, file.made_sha256 if file.derived else file.sha256)


def _holds(path: Path, sha256: str) -> bool:
    return path.is_file() and (not sha256 or file_hash(path) == sha256)


def _download_path(file: catalogue.File) -> Path:
    """Where a file's download lands: in its own place, unless the file is yet to be made from it."""
    waiting = Path("downloads", f"{file.sha256[:8]}-{PurePosixPath(file.url).name}")
    return catalogue.data_dir() / (waiting if file.derived else file.path)


def _install(file: catalogue.File) -> None:
    """Downloads a file unless it is there, checks it, and unpacks or converts it."""
    fetched = _download_path(file)
    if not _holds(fetched, file.sha256):
        with atomic_path(fetched) as partial:
            _stream(file.url, partial, file.path)
            if not _holds(partial, file.sha256):
                raise OSError(errno.EIO, "wrong checksum")
    if not file.derived:
        return
    with atomic_path(catalogue.data_dir() / file.path) as partial:
        if file.member:
            with zipfile.ZipFile(fetched) as archive:
                partial.write_bytes(archive.read(file.member))
        else:
            needed = [catalogue.data_dir() / each.path for each in catalogue.needed_files(file)]
            partial.write_bytes(CONVERSIONS[file.conversion](fetched, *needed))


def _stream(url: str, path: Path, name: str) -> None:
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
        response = session.get(url, stream=True, timeout=_TIMEOUT_SECONDS)
        response.raise_for_status()
        # The length of a packed answer says nothing of what it unpacks to.
        size = "" if "Content-Encoding" in response.headers else response.headers.get("Content-Length", "")
        with open(path, "wb") as stream, progress(name, int(size) if size.isdecimal() else None) as advance:
            for chunk in response.iter_content(_CHUNK_BYTES):
                advance(stream.write(chunk))
