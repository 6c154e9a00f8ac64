"""Files that people type in carry a seal, so that a later report replaces one only while nobody has changed it.

A workbook's seal is its archive's comment, which no spreadsheet keeps. A CSV's is a last column of checksums.
"""

import csv
import io
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence

from phrasewise_core.errors import UserError
from phrasewise_core.explain.output import spreadsheet_cell
from phrasewise_core.io.files import PathLike, open_bytes

_COLUMN = "check"


def _checksum(cells: Iterable[object]) -> str:
    """It starts with a letter, so that a spreadsheet does not take it for a number."""
    content = "\0".join(map(str, cells)).encode(errors="backslashreplace")
    return f"x{zlib.crc32(content):08x}"


def sealed_rows(rows: Iterable[Sequence[object]]) -> Iterator[Sequence[object]]:
    """A header and its rows, with the column of checksums."""
    for number, row in enumerate(rows):
        yield *row, _checksum(spreadsheet_cell(str(cell)) for cell in row) if number else _COLUMN


def _workbook_seal(archive: zipfile.ZipFile) -> bytes:
    return _checksum(member.CRC for member in archive.infolist()).encode()


def seal_workbook(path: PathLike) -> None:
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = _workbook_seal(archive)


def _is_sealed(path: PathLike) -> bool:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _workbook_seal(archive)
    with open_bytes(path) as stream:
        text = stream.read().decode("utf-8-sig", "replace")
    try:
        header, *rows = csv.reader(io.StringIO(text, newline=""), delimiter="\t" if text.startswith("row\t") else ",")
    except (csv.Error, ValueError):
        return False
    return header[-1:] == [_COLUMN] and all(row[-1:] == [_checksum(row[:-1])] for row in rows)


def require_untouched(path: PathLike) -> None:
    """Refuses a path that holds anything but a file just as a report wrote it."""
    if os.path.isfile(path) and os.path.getsize(path) and not _is_sealed(path):
        raise UserError(
            f"{path} is not as a report left it, so it may hold labels or notes that someone typed, and it is not "
            f"overwritten. Choose another name, or delete it. To use its labels, give it as --labelled={path}."
        )
