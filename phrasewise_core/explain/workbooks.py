"""Writing xlsx workbooks in which users' text stays text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from phrasewise_core.errors import UserError
from phrasewise_core.io.files import PathLike, atomic_path

MAX_CELL_CHARACTERS = 32_767
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384

# A workbook spells as _xHHHH_ each character that XML cannot hold, and the underscore of any text of that shape.
_ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def text_cell(sheet: Any, text: str, place: str) -> Any:
    """A value that a write-only openpyxl sheet stores as exactly this text, never as a formula or an error."""
    text = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    # Excel counts an emoji as two characters.
    if 2 * len(text) > MAX_CELL_CHARACTERS and len(text.encode("utf-16-le")) > 2 * MAX_CELL_CHARACTERS:
        raise UserError(f"{place}: a cell is over a workbook's limit of {MAX_CELL_CHARACTERS:,} characters. Write CSV.")
    if not text.startswith(("=", "#")):
        return text or None
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    return cell


def write_workbook(path: PathLike, sheets: Mapping[str, Iterable[Sequence[str | float | None]]]) -> None:
    """Streams rows into a workbook that appears whole or not at all.

    Args:
      path: The file to write.
      sheets: Each sheet's title and rows. Its first row is a header, which stays in view. Strings are stored as
        text and numbers as numbers.

    Raises:
      UserError: A cell or a sheet is larger than Excel can open. Nothing is ever cut short.
    """
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    try:
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            sheet.freeze_panes = "A2"
            for number, row in enumerate(rows, 1):
                place = f"{path}, row {number:,}"
                if number > MAX_ROWS or len(row) > MAX_COLUMNS:
                    raise UserError(f"{place}: a sheet holds {MAX_ROWS:,} rows of {MAX_COLUMNS:,} cells. Write CSV.")
                sheet.append([text_cell(sheet, cell, place) if isinstance(cell, str) else cell for cell in row])
        with atomic_path(path) as scratch:
            book.save(scratch)
    finally:
        for sheet in book.worksheets:
            if not sheet.closed:  # Left open by a failure, it would complain as Python exits.
                sheet.close()
