"""One sheet of an xlsx workbook as records. Calamine parses it."""

import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from phrasewise_core.data.tables.cells import Record, as_cell
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log

# A formula that no spreadsheet has computed. Libraries store no value for it, or a 0.
_UNCOMPUTED = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]*t="str")[^>]*><f[^<]*(?:</f>)?(?:<v ?/>|<v>(0?)</v>)?</c>')
_LINE_BREAK = re.compile("\r\n?")


class Sheet(NamedTuple):
    """A workbook's bytes, the title of the sheet that is read, and those of all visible sheets."""

    content: bytes
    title: str
    titles: list[str]

    def uncomputed(self) -> dict[int, tuple[str, bool]]:
        """For each column with a formula that may lack its value: one such cell, and whether a 0 stands for it."""
        from xml.etree.ElementTree import fromstring

        archive, found = zipfile.ZipFile(io.BytesIO(self.content)), dict[int, tuple[str, bool]]()
        sheets = fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        own = next(sheet for sheet in sheets if sheet.get("name") == self.title)
        own_id = next(value for key, value in own.items() if key.endswith("}id"))
        links = fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        target = next(link.attrib["Target"] for link in links if link.get("Id") == own_id)
        with archive.open(target[1:] if target.startswith("/") else f"xl/{target}") as stream:
            while block := stream.read(1 << 24):
                for letters, row, zero in _UNCOMPUTED.findall(block) if b"<f" in block else ():
                    column = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1])) - 1
                    found[column] = found.get(column) or ((letters + row).decode(), bool(zero))
        return found


def open_sheet(content: bytes, name: str, asked: str = "") -> tuple[Sheet, Callable[[], Iterator[Record]]]:
    """Opens the sheet that is asked for; else the one that was open at saving, unless it is hidden or only a cover.

    Returns:
      The sheet, and a function that streams its rows from cell A1 on.
    """
    import python_calamine as calamine

    try:
        active = re.search(rb'activeTab="(\d+)"', zipfile.ZipFile(io.BytesIO(content)).read("xl/workbook.xml"))
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [each for each in book.sheets_metadata if each.typ == calamine.SheetTypeEnum.WorkSheet]
        visible = [each.name for each in sheets if each.visible == calamine.SheetVisibleEnum.Visible]
        if asked:
            titles = [each.name for each in sheets if each.name.strip().casefold() == asked.strip().casefold()]
            titles = titles or [title for number, title in enumerate(visible, 1) if str(number) == asked]
        else:
            titles = sorted(visible, key=lambda title: book.sheet_names.index(title) != int(active[1] if active else 0))
        if not titles:
            raise UserError(f"{name} has no sheet {asked or 'to be seen'}. Give --sheet one of: {', '.join(visible)}.")
        for title in [*titles, titles[0]]:
            sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            if list(itertools.islice((cell for _, cells in _records(sheet) for cell in cells if cell), 2, 3)):
                break
    except (zipfile.BadZipFile, zlib.error, KeyError, calamine.CalamineError) as error:
        raise UserError(
            f"{name} is not a readable xlsx workbook. Save it again as .xlsx or CSV, or unpack it if it is an archive."
        ) from error
    if others := [each for each in titles if each != title]:
        log.warning(f"{name}: reading only the sheet {title}. --sheet gives another: {', '.join(others)}.")
    return Sheet(content, title, visible), lambda: _records(sheet)


def _records(sheet: Any) -> Iterator[Record]:
    """Calamine leaves out the empty columns on the left, which are put back."""
    for line, values in enumerate(sheet.iter_rows() if sheet.start else (), 1):
        cells = [""] * sheet.start[1] + [as_cell(value) for value in values]
        yield line, [_LINE_BREAK.sub("\n", cell) for cell in cells] if "\r" in "".join(cells) else cells
