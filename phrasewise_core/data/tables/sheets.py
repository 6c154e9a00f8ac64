"""The rows of an xlsx workbook."""

import io
import itertools
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

from phrasewise_core.data.tables.values import Record
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log

_FEWEST_CELLS = 3
_LINE_BREAK = re.compile("\r\n?")


def sheet_records(stream: IO[bytes], name: str) -> Iterator[Record]:
    """Yields the rows of a workbook's only sheet with content or, if it has several, of the active one."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # They are about styles.
            book = openpyxl.load_workbook(io.BytesIO(stream.read()), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs write a wrong size, at which openpyxl would stop.
        filled = [sheet for sheet in book.worksheets if any(any(row) for row in sheet.values)]
        tables = [sheet for sheet in filled if not _is_cover(sheet)] or filled
        sheet = book.active if book.active in tables or not tables else tables[0]
        if len(filled) > 1:
            log.warning(f"{name} has {len(filled)} sheets. Reading only {sheet.title}. For another, save it open.")
        for number, row in enumerate(sheet.values, 1):
            yield number, [_cell(value) for value in row]
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, SyntaxError, OSError) as error:
        raise UserError(
            f"{name} is not a readable xlsx workbook. Save it again as .xlsx or CSV, or unpack it if it is an archive."
        ) from error


def _is_cover(sheet: Any) -> bool:
    """Whether a sheet has just a title or a note."""
    cells = (value for row in sheet.values for value in row if value is not None)
    return len(list(itertools.islice(cells, _FEWEST_CELLS))) < _FEWEST_CELLS


def _cell(value: Any) -> str:
    """A cell as text. Excel writes a control character as `_x000D_`, and openpyxl leaves it so."""
    text = "" if value is None else str(value)
    if "_x" in text:
        from openpyxl.utils.escape import unescape

        # An emoji is escaped as its two UTF-16 halves.
        text = unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _LINE_BREAK.sub("\n", text) if "\r" in text else text
