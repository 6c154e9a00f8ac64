"""Fetching the catalogue's files into the data directory."""

import contextlib
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path

from phrasewise_core.data import catalogue
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log, progress
from phrasewise_core.io.files import atomic_path, file_hash

_TIMEOUT_SECONDS = 30
_RETRIES = 1


class _Bar:
    """The progress bar that pooch expects. It gives the size first, then reports each chunk."""

    def __init__(self, name: str) -> None:
        self.total = 0
        self._name, self._stack = name, contextlib.ExitStack()
        self._advance: Callable[[float], None] | None = None

    def update(self, amount: int) -> None:
        self._advance = self._advance or self._stack.enter_context(progress(self._name, self.total or None))
        self._advance(amount)

    def reset(self) -> None:
        self.close()

    def close(self) -> None:
        self._advance = None
        self._stack.close()


def download(names: Sequence[str]) -> None:
    """Fetches what is missing or altered of each named source."""
    known = catalogue.sources()
    if unknown := [name for name in names if name not in known]:
        raise UserError(f"No source is called {unknown[0]}. Choose from: {', '.join(known)}.")
    failures = []
    with tempfile.TemporaryDirectory(prefix="phrasewise-") as scratch:
        for name in names:
            log.info(f"{name}: {known[name].terms}")
            for file in known[name].files:
                target = catalogue.data_dir() / file.path
                if target.is_file() and file_hash(target) == file.sha256:
                    continue
                if not file.url:
                    raise UserError(f"{name} has no public copy. Download {known[name].instead} in its place.")
                try:
                    _fetch(file, target, Path(scratch))
                except (OSError, ValueError) as error:
                    cause = (
                        "wrong checksum" if isinstance(error, ValueError) else error.strerror or type(error).__name__
                    )
                    member = f"{file.member} from " if file.member else ""
                    failures.append(f"  Put {member}{file.url}\n    at {target} ({cause})")
    if failures:
        raise UserError("\n".join(["Some files could not be downloaded. Fetch them another way:", *failures]))
    log.info(f"Everything is in {catalogue.data_dir()}.")


def _fetch(file: catalogue.File, target: Path, scratch: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    digest = file.archive_sha256 or file.sha256
    store = pooch.create(scratch, "", registry={digest: digest}, urls={digest: file.url}, retry_if_failed=_RETRIES)
    with contextlib.closing(_Bar(target.name)) as bar:
        downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS)
        fetched = store.fetch(digest, downloader=downloader)
    with atomic_path(target) as partial:
        if file.member:
            with zipfile.ZipFile(fetched) as archive:
                partial.write_bytes(archive.read(file.member))
        else:
            shutil.copyfile(fetched, partial)
        if file_hash(partial) != file.sha256:
            raise ValueError(file.path)
