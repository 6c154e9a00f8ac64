"""Writing xlsx workbooks in which users' text stays text, and their cells stay as they were."""

import io
import itertools
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from phrasewise_core.data.tables import Sheet
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, atomic_path

MAX_CELL_CHARACTERS = 32_767
MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384

# A workbook spells as _xHHHH_ each character that XML cannot hold, and the underscore of any text of that shape.
_ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Formatted(NamedTuple):
    """A cell's value with the format that shows it, such as 0.25 with `0%`."""

    value: Any
    number_format: str


class TypedRows:
    """Reads a user's sheet once from top to bottom, to give its rows back their types and formats."""

    def __init__(self, original: Sheet) -> None:
        import openpyxl

        with warnings.catch_warnings(action="ignore", category=UserWarning):  # They are about styles.
            book = openpyxl.load_workbook(io.BytesIO(original.content), read_only=True, data_only=True)
        book[original.title].reset_dimensions()  # Some programs write a wrong size, at which openpyxl would stop.
        self._rows, self._line = book[original.title].iter_rows(min_row=1, min_col=1), 0
        self._row: Sequence[Any] = ()

    def restore(self, line: int, texts: Sequence[str]) -> list[Any]:
        """The cells of a row that the table reader gave as `texts`. Lines must never fall."""
        while self._line < line:
            self._line, self._row = self._line + 1, next(self._rows, ())
        cells: list[Any] = list(texts)
        for number, (cell, text) in enumerate(zip(self._row, texts, strict=False)):
            if cell.value is not None:
                cells[number] = Formatted(text if cell.data_type == "s" else cell.value, cell.number_format)
        return cells


def _text(text: str) -> str:
    """Text as a cell holds it. One that Excel could not open is cut short, and says so."""
    spelled = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", text)
    # Excel counts an emoji as two characters.
    if 2 * len(spelled) > MAX_CELL_CHARACTERS and len(units := spelled.encode("utf-16-le")) > 2 * MAX_CELL_CHARACTERS:
        log.warning(f"A cell of {len(text):,} characters is cut short, since a workbook cannot hold it. CSV can.")
        note = f" [cut short from {len(text):,} characters]"
        return units[: 2 * (MAX_CELL_CHARACTERS - len(note))].decode("utf-16-le", "ignore") + note
    return spelled


def stored(sheet: Any, value: Any) -> Any:
    """What a write-only openpyxl sheet must be given to store exactly this value. Text is never a formula."""
    value, number_format = value if isinstance(value, Formatted) else (value, "General")
    data_type = None
    if isinstance(value, str):
        value, data_type = _text(value) or None, "s" if value.startswith(("=", "#")) else None
    elif type(value) is int and abs(value) >= 10**16:  # openpyxl would round it to 16 digits.
        value, data_type = str(value), "n"
    if not data_type and number_format == "General":
        return value
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, value)
    cell.data_type, cell.number_format = data_type or cell.data_type, number_format
    return cell


def write_workbook(path: PathLike, sheets: Mapping[str, Iterable[Sequence[Any]]]) -> None:
    """Streams rows into a workbook that appears whole or not at all.

    Args:
      path: The file to write.
      sheets: Each sheet's title and rows, whose cells are as `stored` takes them. The first row is a header, which
        stays in view and has filters. Rows past Excel's limit go on to a further sheet.
    """
    import openpyxl
    from openpyxl.cell import Cell, WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = openpyxl.Workbook(write_only=True)

    def new_sheet(title: str, header: Sequence[Any], first: Sequence[Sequence[Any]]) -> Any:
        """A sheet under a bold header, whose columns are as wide as their cells in the `first` rows."""
        if len(header) > MAX_COLUMNS:
            raise UserError(f"{path}: a sheet holds only {MAX_COLUMNS:,} columns. Write CSV.")
        sheet = book.create_sheet(title)
        sheet.freeze_panes = "A2"
        for number, column in enumerate(itertools.zip_longest(header, *(row for row in first if len(row) > 1)), 1):
            longest = max(len(str(cell.value if isinstance(cell, Formatted) else cell)) for cell in column)
            sheet.column_dimensions[get_column_letter(number)].width = 4 + min(longest, 70)
        names = [stored(sheet, name) for name in header]
        cells = [name if isinstance(name, Cell) else WriteOnlyCell(sheet, name) for name in names]
        for cell in cells:
            cell.font = Font(bold=True)
        sheet.append(cells)
        return sheet

    def add_filters(sheet: Any, header: Sequence[Any], rows: int) -> None:
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(header))}{rows + 1}"

    try:
        for title, rows in zip(sheets, map(iter, sheets.values()), strict=True):
            header, *first = itertools.islice(rows, 50)
            sheet, count, parts = new_sheet(title, header, first), 0, itertools.count(2)
            for row in itertools.chain(first, rows):
                if count == MAX_ROWS - 1:
                    add_filters(sheet, header, count)
                    sheet, count = new_sheet(f"{title} {next(parts)}", header, first), 0
                    log.warning(f"{path}: a sheet holds {MAX_ROWS:,} rows, so the rest go on to {sheet.title}.")
                sheet.append([stored(sheet, cell) for cell in row])
                count += 1
            add_filters(sheet, header, count)
        with atomic_path(path) as scratch:
            book.save(scratch)
    finally:
        for sheet in book.worksheets:
            if not sheet.closed:  # Left open by a failure, it would complain as Python exits.
                sheet.close()
