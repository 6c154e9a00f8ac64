"""The cells of CSV, TSV, JSON Lines and xlsx files, a numbered record at a time."""

import csv
import io
import json
import re
import zipfile
from collections import deque
from collections.abc import Iterable, Iterator
from typing import IO, Any

from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.limits import MAX_LINE_CHARACTERS

Record = tuple[int, list[str]]

_QUOTED = re.compile(r'"(?:[^"]|"")*+"')
_LOOK_AHEAD_LINES = 200


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if cell.startswith('"') and _QUOTED.fullmatch(cell) else cell


def tab_records(lines: Iterable[str], width: int) -> Iterator[Record]:
    """Tab-separated records, whose quotes need not balance.

    A cell loses its quotes only if they are well formed. It runs on over the next lines only if
    they close it and none of them is a record of its own, with `width` cells.
    """
    numbered = enumerate(lines, 1)
    ahead: deque[tuple[int, str]] = deque()
    while entry := ahead.popleft() if ahead else next(numbered, None):
        cells = entry[1].removesuffix("\n").split("\t")
        if cells[-1].startswith('"') and _QUOTED.fullmatch(cells[-1] + '"'):
            joined = cells[-1]
            for taken in range(_LOOK_AHEAD_LINES):
                if taken == len(ahead):
                    ahead.append(next(numbered, (0, "")))
                more, *rest = ahead[taken][1].removesuffix("\n").split("\t")
                joined += "\n" + more
                if _QUOTED.fullmatch(joined) and (len(rest) < width - 1 or len(cells) == 1 < width):
                    cells = [*cells[:-1], joined, *rest]
                    for _ in range(taken + 1):
                        ahead.popleft()
                    break
                if rest or width == 1 or not ahead[taken][0]:
                    break
        if entry[0]:
            yield entry[0], [_unquote(cell) for cell in cells]


def csv_records(lines: Iterable[str], separator: str, name: str, strict: bool = True) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{name}, line {line}: the quotes do not balance ({error}). "
            'Put the cell in quotes and write each " in it as "".'
        ) from error


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else str(value)


def json_objects(lines: Iterable[str], name: str) -> Iterator[tuple[int, dict[str, str]]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise UserError(f'{name}, line {number}: not a JSON object. Write one a line, as in {{"text": "..."}}.')
        yield number, {key: _cell(cell) for key, cell in value.items()}


def sheet_records(stream: IO[bytes], name: str) -> Iterator[Record]:
    """The rows of a workbook's only sheet with content or, if it has several, of the active one."""
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(stream.read()), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # Some programs write a wrong size, at which openpyxl would stop.
        filled = [sheet for sheet in book.worksheets if any(any(row) for row in sheet.values)]
        sheet = book.active if book.active in filled or not filled else filled[0]
        if len(filled) > 1:
            log.warning(f"{name} has {len(filled)} sheets. Reading only {sheet.title}, the active one.")
        for number, row in enumerate(sheet.values, 1):
            yield number, [_cell(value) for value in row]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise UserError(f"{name} is not a readable xlsx workbook. Save it again as .xlsx or CSV.") from error
