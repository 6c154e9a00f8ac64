"""Finding the header by its shape: it has names where the rows below have numbers, dates, labels or prose."""

import dataclasses
import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence

from phrasewise_core.data.tables.cells import Column, Record, kind_of
from phrasewise_core.text.labels import fold

TEXT_NAMES = ("text", "sentence", "tweet", "review", "comment", "content", "body", "message", "phrase", "feedback")

_SEARCHED_ROWS = 20
_YEAR = re.compile(r"\s*(?:19|20)\d\d\s*")
# What starts the third row of Qualtrics' header.
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")


@dataclasses.dataclass(frozen=True)
class Grid:
    """A table's first rows, parted into the header and the data.

    Attributes:
      names: The columns' names, or None if there is no header.
      rows: The first filled rows of data.
      width: The number of columns.
      header_line: The header's line. It is 0 without a header, and -1 for keys, which stand on no line.
      last_header_line: The line of the header's last row, as a survey's export has two or three.
      certainty: How plainly the first row is a header, or is none: 2 by the values below it, 1 by its words, else 0.
    """

    names: list[str] | None
    rows: list[list[str]]
    width: int
    header_line: int = 0
    last_header_line: int = 0
    certainty: int = 2

    @functools.cached_property
    def columns(self) -> list[Column]:
        return [Column(self.rows, number) for number in range(self.width)]


def has_text_name(name: str) -> bool:
    """Whether a column is called as texts usually are: `Review`, `review_body`, `SentimentText` or `Guest comments`."""
    words = fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[./]", " ", name)).split()
    return 0 < len(words) < 4 and words[-1].removesuffix("s") in TEXT_NAMES


def find_header(records: Sequence[Record], asked: Sequence[str] = ()) -> Grid:
    """Parts a table's first records into any titles, the header and the data.

    Args:
      records: The first records, empty ones included.
      asked: The columns that the user gave. A name shows the header, and a number suggests that there is none.
    """
    filled = [(line, cells) for line, cells in records if "".join(cells).strip()]
    rows = [cells for _, cells in filled]
    widths = Counter(len(cells) for cells in rows)
    width = max(widths, key=lambda width: (width > 1, widths[width], -width), default=0)
    body = _body(rows, width)
    verdicts = [_verdict(cells, rows[n + 1 :], body) for n, cells in enumerate(rows[:_SEARCHED_ROWS])]
    place = _likeliest_header(filled, verdicts, body)
    if names := {fold(column) for column in asked if not column.isdecimal()}:
        possible = (n for n, verdict in enumerate(verdicts) if verdict > -2 or n == 0)
        if named := [n for n in possible if names <= set(map(fold, rows[n]))]:
            place = place if place in named else named[0]
            verdicts[place] = 2
    elif asked and place is not None and verdicts[place] < 2:
        is_short = all(len(cell.split()) < 3 for cell in rows[place][int(asked[0]) - 1 :][:1])
        place = place if is_short and any(map(has_text_name, rows[place])) else None
    if place is None:
        return Grid(None, rows, width, certainty=2 if -2 in verdicts else int(verdicts[:1] == [-1]))
    return below_header(rows[place], filled[place + 1 :], filled[place][0], verdicts[place])


def _likeliest_header(filled: Sequence[Record], verdicts: Sequence[int], body: Sequence[Column]) -> int | None:
    """Of the rows above the data that are shaped like a header, the place of the plainest and fullest.

    The others are titles, notes or groups' names: they are narrower than the header, or an empty row sets it off.
    """
    usual, widest = sum(column.share_filled > 0.5 for column in body), 0
    gaps = [False, *(lower[0] > upper[0] + 1 for upper, lower in itertools.pairwise(filled)), False, False]
    set_off = [above and not below for above, below in itertools.pairwise(gaps)]
    found: dict[int, tuple[int, ...]] = {}
    for n, ((_, cells), verdict) in enumerate(zip(filled, verdicts, strict=False)):
        count = 0 if cells[0].startswith(("# ", "sep=")) else sum(bool(cell.strip()) for cell in cells)
        is_data = verdict < 0 and count >= usual and not set_off[n + 1]
        if is_data or (found and _continues_header(cells, filled[max(found)][1], body)):
            break
        is_wide = count >= min(2, usual) or (len(cells) == 2 and not cells[0])  # pandas gives its index no name.
        if is_wide and verdict > (0 if set_off[n] or count > widest else 1):
            over_prose = any(has_text_name(cell) and each.holds_prose for cell, each in zip(cells, body, strict=False))
            found[n] = (2 * count > usual, verdict, count, all(map(_is_name, cells)), over_prose, set_off[n])
        widest = max(widest, count)
    return max(found, key=found.__getitem__, default=None)


def below_header(header: list[str], records: Sequence[Record], line: int = -1, certainty: int = 2) -> Grid:
    """The grid of a known header, less the further header rows of a survey's export."""
    records = [record for record in records if record[1] != header and "".join(record[1]).strip()]
    rows, names, last = [cells for _, cells in records], [cell.strip() for cell in header], line
    body = _body(rows[2:] or rows[-1:], len(names))
    has_ids = len(rows) > 1 and _IMPORT_ID.match(rows[1][0])
    if count := 2 if has_ids else int(bool(rows) and _continues_header(rows[0], header, body)):
        names = [name or below.strip() for name, below in zip(names, rows[0] + [""] * len(names), strict=False)]
        rows, last = rows[count:], records[count - 1][0]
    if _has_row_names(names, rows):
        names = ["", *names]
    return Grid(names, rows, len(names), line, last, certainty)


def _body(rows: Sequence[list[str]], width: int) -> list[Column]:
    """The columns of rows so far down that they are surely data."""
    rows = rows[min(len(rows) // 2, _SEARCHED_ROWS) :][:100]
    return [Column(rows, number) for number in range(width)]


def _fit(cells: list[str], body: Sequence[Column]) -> tuple[int, int]:
    """How many of a row's cells are like the values below them, and how many unlike. A year may name a column."""
    like = unlike = 0
    for cell, column in zip(cells, body, strict=False):
        kind = kind_of(cell) if column.holds_values else ""
        if kind and not (_YEAR.fullmatch(cell) and column.share(_YEAR.fullmatch) < 0.5):
            same = kind == column.kind or (column.kind == "code" and kind != "words")
            like, unlike = like + same, unlike + (not same)
    return like, unlike


def _is_name(cell: str) -> bool:
    """Whether a cell is shaped like a column's name: a few words that are no sentence, or a question."""
    cell = cell.strip()
    return cell.endswith(("?", ":")) or (len(cell.split()) < 4 and not cell.endswith((".", "!")) and ", " not in cell)


def _verdict(cells: list[str], below: Sequence[list[str]], body: Sequence[Column]) -> int:
    """From 2 for a row that is plainly a header to -2 for one that is plainly data."""
    numbered = [cell.strip() for cell in cells[cells[0] == "" :]]
    if len(cells) > 1 and numbered == [str(number) for number in range(len(numbered))]:
        return 2  # pandas numbers the columns that have no name.
    like, unlike = _fit(cells, body[_has_row_names(cells, below) :])
    words = [(cell, column) for cell, column in zip(cells, body, strict=False) if column.kind == "words"]
    if unlike > like or (unlike and all(_is_name(cell) and cell.strip() not in each.distinct for cell, each in words)):
        return 1 if like else 2
    if like or any(column.holds_choices and cell.strip() in column.distinct for cell, column in words):
        return -2
    if not all(map(_is_name, cells)):
        return -any(cell.strip().endswith((".", "!")) or len(cell.split()) > 12 for cell in cells)
    stands_out = any(cell.strip() and (each.holds_choices or each.share(_is_name) < 0.5) for cell, each in words)
    return int(stands_out or any(map(has_text_name, cells)))


def _continues_header(cells: list[str], header: list[str], body: Sequence[Column]) -> bool:
    """Whether a row under the header is more of it: each question's wording, an id for it, or its choices."""
    keys = [column if column.share_filled > 0.9 else Column([], 0) for column in body]
    pairs = [(cell, name) for cell, name, key in zip(cells, header, keys, strict=False) if key.holds_values]
    like, unlike = _fit(cells, keys)
    # SurveyMonkey leaves the second row empty under its ids and dates, and the first above a question's choices.
    has_choices = "" in header[1:] and [cell for cell, _ in pairs[:3]] == [""] * 3
    if _IMPORT_ID.match(cells[0]) or (not cells[0] and (has_choices or "Open-Ended Response" in cells)):
        return True
    if like or cells == header or sum(not name.strip() for _, name in pairs) > len(pairs) / 2:
        return False
    restated = any(cell and fold(cell).replace(" ", "") == fold(name).replace(" ", "") for cell, name in pairs)
    return restated or unlike == len({cell for cell, _ in pairs}) > 2


def _has_row_names(names: list[str], below: Sequence[list[str]]) -> bool:
    """Whether each row starts with a number that the header has no cell for, as R's `write.table` leaves it."""
    numbered = all(len(cells) == len(names) + 1 and cells[0].isdecimal() for cells in below[:-1] or below)
    return bool(below) and numbered and all(cells[-1] for cells in below[:1]) and kind_of(names[0]) == "words"
