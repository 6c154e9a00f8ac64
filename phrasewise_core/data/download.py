"""Fetching the catalogue's files into the data directory."""

import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from pathlib import Path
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


class _FetchError(Exception):
    """One file could not be had. The message tells the user how to fetch it by hand."""


def download(names: Sequence[str]) -> None:
    """Fetches what is missing or altered of each named source, and logs its terms.

    Raises:
      UserError: If a name is unknown, or after trying every file, with the address and place of each that failed.
    """
    known = catalogue.sources()
    if unknown := [name for name in names if name not in known]:
        raise UserError(f"No source is called {unknown[0]}. Choose from: {', '.join(known)}.")
    failures = []
    with tempfile.TemporaryDirectory(prefix="phrasewise-") as scratch, requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=_RETRY))
        for name in names:
            log.info(f"{name}: {known[name].terms}")
            for file in (file for file in known[name].files if not _is_present(file)):
                if not (file.url or file.made_from):
                    raise UserError(f"{name} has no public copy. Download {known[name].instead} in its place.")
                wanted = [catalogue.file_at(path) for path in file.made_from] or [file]
                for each in (each for each in wanted if not _is_present(each)):
                    try:
                        _fetch(each, session, Path(scratch))
                    except _FetchError as error:
                        failures.append(str(error))
                if file.made_from and all(map(_is_present, wanted)):
                    _convert(file)
    if failures:
        heading = "Some files could not be downloaded. Fetch them another way, and run this again:"
        raise UserError("\n".join([heading, *dict.fromkeys(failures)]))
    log.info(f"Everything is in {catalogue.data_dir()}.")


def _is_present(file: catalogue.File) -> bool:
    path = catalogue.data_dir() / file.path
    return path.is_file() and file_hash(path) == file.sha256


def _fetch(file: catalogue.File, session: requests.Session, scratch: Path) -> None:
    """Puts one file in its place if its checksum is right. An archive is fetched once for all of its members."""
    target, digest = catalogue.data_dir() / file.path, file.archive_sha256 or file.sha256
    fetched, member = scratch / digest, f"{file.member} from " if file.member else ""
    advice = f"  Put {member}{file.url}\n    at {target}"
    try:
        if not fetched.exists():
            with atomic_path(fetched) as partial:
                _stream(session, file.url, partial, target.name)
                if file_hash(partial) != digest:
                    raise _FetchError(f"{advice} (wrong checksum)")
        with atomic_path(target) as partial:
            if file.member:
                with zipfile.ZipFile(fetched) as archive:
                    partial.write_bytes(archive.read(file.member))
            else:
                shutil.copyfile(fetched, partial)
    except requests.HTTPError as error:
        raise _FetchError(f"{advice} ({str(error).partition(' for url')[0]})") from error
    except OSError as error:
        raise _FetchError(f"{advice} ({error.strerror or type(error).__name__})") from error


def _stream(session: requests.Session, url: str, path: Path, name: str) -> None:
    with session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        # The length of a packed answer says nothing of what it unpacks to.
        size = "" if "Content-Encoding" in response.headers else response.headers.get("Content-Length", "")
        with open(path, "wb") as stream, progress(name, int(size) if size.isdecimal() else None) as advance:
            for chunk in response.iter_content(_CHUNK_BYTES):
                advance(stream.write(chunk))


def _convert(file: catalogue.File) -> None:
    """Makes a file from the published ones that it is derived from."""
    content = CONVERSIONS[file.conversion]([catalogue.data_dir() / path for path in file.made_from])
    with atomic_path(catalogue.data_dir() / file.path) as partial:
        partial.write_bytes(content)
