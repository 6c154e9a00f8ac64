"""Reading text from files and pipes, and writing files atomically."""

import codecs
import collections
import contextlib
import functools
import gzip
import hashlib
import io
import itertools
import json
import os
import sys
import uuid
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from phrasewise_core.errors import UserError
from phrasewise_core.io.paths import require_local

PathLike = str | os.PathLike[str]

# The longer marks come first, since UTF-32's begins with UTF-16's.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_BLOCK_CHARACTERS = 1 << 16
# A decoder works a block ahead of the lines, so it marks bad bytes instead of raising, and the line is found later.
_UNDECODED = "\udc80"


def display_name(path: PathLike) -> str:
    """What to call a file in a message."""
    return "standard input" if str(path) == "-" else str(path)


@contextlib.contextmanager
def open_bytes(path: PathLike) -> Iterator[Any]:
    """Opens a file, or standard input for `-`, as bytes that can be peeked at, and unpacks it if it is gzipped."""
    require_local(path)
    with contextlib.ExitStack() as stack:
        try:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}. Check the path.") from error
        try:
            yield gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UserError(f"{display_name(path)}: the gzip data is cut off or damaged. Get a fresh copy.") from error


def decode_blocks(stream: Any, name: str, encoding: str | None = None) -> Iterator[str]:
    """Decodes a stream of bytes in blocks of many lines. Every kind of line end becomes a line feed.

    Args:
      stream: What `open_bytes` gives.
      name: The file's name, for messages.
      encoding: The file's encoding. Without one it is UTF-8, or what a byte-order mark says; nothing is guessed.
        An empty string also means that the user could have given `--encoding`, which errors then suggest.
    """
    codecs.register_error("phrasewise.mark", lambda error: (_UNDECODED, error.end))  # type: ignore[attr-defined]
    head = stream.peek(4)
    chosen = encoding or next((kind for mark, kind in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), "utf-8")
    try:
        text = io.TextIOWrapper(stream, chosen, "phrasewise.mark")
    except LookupError as error:
        raise UserError(f"--encoding={encoding} is unknown. Try utf-8, cp1252 or latin-1.") from error

    def refusal(line: int, cause: str, other: str) -> UserError:
        flag = "" if encoding is None else f", or name its encoding, as in --encoding={other}"
        return UserError(f"{name}, line {line}: {cause}. Save the file as UTF-8{flag}.")

    line, accented = 1, False
    try:
        while block := text.read(_BLOCK_CHARACTERS) + text.readline(_BLOCK_CHARACTERS):
            block = block.removeprefix("\ufeff").replace("\n\ufeff", "\n")  # Joined files keep their marks.
            if line == 1 and "\x00" in block.partition("\n")[0]:
                raise refusal(1, f"this holds a NUL character, so it is not {chosen} text", "utf-16-le")
            if _UNDECODED in block:
                before = block.partition(_UNDECODED)[0]
                line, start = line + before.count("\n"), before.rpartition("\n")[2][-20:]
                cause = f"the bytes after {start!r} are not {chosen}, or the file is cut off there"
                lines = itertools.chain(block.split("\n"), text)
                fits = collections.Counter(_UNDECODED not in each for each in lines if not each.isascii())
                # A line in another encoding is seldom valid UTF-8 by chance.
                if chosen == "utf-8" and (accented or 50 * fits[True] > fits[False]):
                    remedy = "Other lines are UTF-8, which another encoding would garble, so correct this one"
                    remedy += f" and the {fits[False] - 1:,} like it." if fits[False] > 1 else "."
                    raise UserError(f"{name}, line {line}: {cause}. {remedy}")
                raise refusal(line, cause, "latin-1" if chosen == "cp1252" else "cp1252")
            line, accented = line + block.count("\n"), accented or not block.isascii()
            yield block
    except UnicodeError as error:
        raise refusal(line, f"this is not {chosen} text ({error})", "utf-16-le") from error
    finally:
        if not stream.closed:
            text.detach()  # The wrapper would otherwise close standard input.


def split_lines(blocks: Iterable[str]) -> Iterator[str]:
    """Cuts what `decode_blocks` yields into lines with their line feeds."""
    pending: list[str] = []
    for block in blocks:
        pending.append(block)
        if block.endswith("\n"):
            yield from io.StringIO("".join(pending))
            pending.clear()
    yield from io.StringIO("".join(pending))


def read_lines(path: PathLike, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Yields each line's number and its text without the line end. `encoding` is as for `decode_blocks`."""
    with open_bytes(path) as stream:
        for number, line in enumerate(split_lines(decode_blocks(stream, display_name(path), encoding)), 1):
            yield number, line.removesuffix("\n")


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path to write to, which replaces `path` only if the block ends without an error.

    So a failure or an interrupt leaves the earlier file whole, and nothing beside it. The scratch file is never
    open to anyone who could not read the earlier one, and takes over its mode.
    """
    require_local(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A device or a named pipe is written to, never replaced.
        return
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    earlier = target.stat() if target.exists() else None
    try:
        scratch.touch(0o600 if earlier else 0o666, exist_ok=False)
        yield scratch
        with open(scratch, "rb+") as written:
            os.fsync(written.fileno())
        if earlier:
            with contextlib.suppress(OSError, AttributeError):  # The mode speaks of the earlier file's group.
                os.chown(scratch, -1, earlier.st_gid)
            scratch.chmod(earlier.st_mode)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def open_output(path: PathLike) -> Iterator[IO[str]]:
    """Opens a UTF-8 file that appears whole or not at all.

    Args:
      path: The file, which is gzipped if its name ends in `.gz`. No path, or `-`, is standard output.
    """
    if str(path) in ("", "-"):
        yield sys.stdout
        sys.stdout.flush()
        return
    with atomic_path(path) as scratch, open(scratch, "wb") as raw:
        # Without a name and a time in its header, the same content packs to the same bytes.
        packed = gzip.GzipFile("", "wb", 6, raw, mtime=0) if str(path).lower().endswith(".gz") else raw
        with io.TextIOWrapper(packed, "utf-8", "backslashreplace", newline="") as stream:
            yield stream


def write_text(path: PathLike, text: str) -> None:
    """Writes a UTF-8 file, whole or not at all."""
    with open_output(path) as stream:
        stream.write(text)


def write_json(path: PathLike, value: Any) -> None:
    """Writes a value as indented JSON, whole or not at all."""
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
