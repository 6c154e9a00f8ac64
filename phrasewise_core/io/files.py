"""Reading text from files and pipes, and writing files atomically."""

import contextlib
import functools
import gzip
import hashlib
import io
import json
import os
import re
import sys
import uuid
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from phrasewise_core.errors import UserError
from phrasewise_core.limits import MAX_LINE_CHARACTERS

PathLike = str | os.PathLike[str]

_HEAD_BYTES = 1 << 20
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")


class _Rewound(io.RawIOBase):
    """A stream with the bytes already taken from it put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto(buffer)  # type: ignore[attr-defined]


def display_name(path: PathLike) -> str:
    return "standard input" if str(path) == "-" else str(path)


@contextlib.contextmanager
def open_bytes(path: PathLike) -> Iterator[Any]:
    """Opens a file, or standard input for `-`, and unpacks it if it is gzipped."""
    with contextlib.ExitStack() as stack:
        try:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}. Check the path.") from error
        try:
            yield gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{display_name(path)}: the gzip data is cut off or damaged. Get a fresh copy.") from error


def decode_lines(stream: IO[bytes], name: str, encoding: str = "") -> Iterator[str]:
    """Yields lines, each ending in a line feed but perhaps the last."""
    from bs4.dammit import UnicodeDammit

    head = stream.read(_HEAD_BYTES)
    whole_lines = head if len(head) < _HEAD_BYTES else head.rpartition(b"\n")[0]
    guess = UnicodeDammit(whole_lines, user_encodings=["utf-8", "windows-1252"]).original_encoding
    encoding = encoding or guess or "utf-8"
    try:
        text = io.TextIOWrapper(io.BufferedReader(_Rewound(head, stream)), encoding, "surrogateescape")
    except LookupError as error:
        raise UserError(f"--encoding={encoding} is unknown. Try utf-8 or cp1252.") from error
    remedy = f"is not {encoding} text. Save the file as UTF-8, or pass --encoding."
    try:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 2), ""), 1):
            if len(line) > MAX_LINE_CHARACTERS + 1:
                raise UserError(
                    f"{name}, line {number}: longer than the limit of {MAX_LINE_CHARACTERS:,} "
                    "characters. Put one record on each line."
                )
            if "\x00" in line or (not line.isascii() and _NOT_TEXT.search(line)):
                cause = "holds a NUL character, or " * ("\x00" in line)
                raise UserError(f"{name}, line {number}: this {cause}{remedy}")
            yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise UserError(f"{name} {remedy}") from error


def read_lines(path: PathLike, encoding: str = "") -> Iterator[tuple[int, str]]:
    """Yields each line's number and its text without the line end."""
    with open_bytes(path) as stream:
        for number, line in enumerate(decode_lines(stream, display_name(path), encoding), 1):
            yield number, line.removesuffix("\n")


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path that replaces `path` only if the block ends well."""
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A device or a named pipe is written to, never replaced.
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    try:
        yield scratch
        with open(scratch, "rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def open_output(path: PathLike) -> Iterator[IO[str]]:
    """Opens a UTF-8 file that appears whole or not at all; no path, or `-`, is standard output."""
    if str(path) in ("", "-"):
        yield sys.stdout
        sys.stdout.flush()
        return
    with (
        atomic_path(path) as scratch,
        open(scratch, "w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        yield stream


def write_text(path: PathLike, text: str) -> None:
    with open_output(path) as stream:
        stream.write(text)


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2) + "\n")


def file_hash(path: PathLike) -> str:
    """The SHA-256 of a file, read once for as long as its size and time stay the same."""
    try:
        status = os.stat(path)
        return _file_hash(os.path.abspath(path), status.st_size, status.st_mtime_ns)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. Check the path.") from error


@functools.cache
def _file_hash(path: str, size: int, modified: int) -> str:
    with open(path, "rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def value_hash(value: Any) -> str:
    """The SHA-256 of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
