"""The cache of what is slow to build, such as lexicons and vectors, shared safely between processes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from phrasewise_core.data import catalogue
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.console import log
from phrasewise_core.io.files import value_hash

_PATIENCE = 2.0  # Seconds, in which a process that only reads the cache is done with it.
# Raise this when a change to the tokeniser or to a builder outdates what is cached.
_CACHE_VERSION = 1


def entry_name(kind: str, key: Any) -> str:
    """The name of the folder that holds the arrays of this kind and key."""
    return f"{kind}-{value_hash([_CACHE_VERSION, key])[:16]}"


def read_entry(folder: Path, kind: str) -> tuple[storage.Arrays, str]:
    """The arrays in such a folder, and their hash."""
    manifest = storage.read_manifest(folder)
    return storage.read_part(folder, manifest, kind), manifest["parts"][kind]


def cached(kind: str, key: Any, build: Callable[[], storage.Arrays]) -> tuple[storage.Arrays, str]:
    """Builds arrays once, however many processes ask for them. A damaged entry is built again.

    Args:
      kind: A word for what they are, such as `lexicon`.
      key: All that they depend on, in values that JSON can hold.
      build: Makes them.

    Returns:
      The arrays and their hash.
    """
    from filelock import FileLock, Timeout

    folder = catalogue.cache_dir() / entry_name(kind, key)
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{folder}.lock")
    try:
        held = lock.acquire(timeout=_PATIENCE)
    except Timeout:
        log.info(f"Waiting for another process to build {kind} in {folder}")
        held = lock.acquire()
    with held:
        try:
            return read_entry(folder, kind)
        except (UserError, FileNotFoundError):
            log.info(f"Building {kind}, once, in {folder}")
        storage.save(folder, kind, {"key": key}, {kind: build()})
        return read_entry(folder, kind)
