"""Finding the header by its shape: it has names where the rows below have numbers, dates, choices or prose."""

import dataclasses
import functools
import itertools
import re
from collections import Counter
from collections.abc import Sequence

from phrasewise_core.data.tables.cells import HEADINGS, ColumnSample, Record, is_heading, is_phrase, kind_of
from phrasewise_core.text.labels import fold

_SEARCHED_ROWS = 20
_YEAR = re.compile(r"(?:19|20)\d\d")
# What Qualtrics writes in the third row of its header, and SurveyMonkey in the second.
_SURVEY_MARK = re.compile(r"""\{["']ImportId["']|Open-Ended Response$""")


@dataclasses.dataclass(frozen=True)
class Grid:
    """A table's first rows, parted into the header and the data.

    Attributes:
      names: The columns' names, or None if there is no header.
      rows: The first filled rows of data.
      width: The number of columns.
      header_line: The header's line. It is 0 without a header, and -1 for keys, which stand on no line.
      last_header_line: The line of the header's last row, as a survey's export has two or three.
      certainty: How plainly the first row is a header, or is none: 2 by the values below it, 1 by its form, else 0.
    """

    names: list[str] | None
    rows: list[list[str]]
    width: int
    header_line: int = 0
    last_header_line: int = 0
    certainty: int = 2

    @property
    def is_survey(self) -> bool:
        return self.last_header_line > self.header_line

    @functools.cached_property
    def columns(self) -> list[ColumnSample]:
        return [ColumnSample(self.rows, number) for number in range(self.width)]


def find_header(records: Sequence[Record], asked: Sequence[str] = ()) -> Grid:
    """Parts a table's first records into any titles, the header and the data.

    Args:
      records: The first records.
      asked: The columns that the user gave. A name shows the header, and a number suggests that there is none.
    """
    filled = [(line, cells) for line, cells in records if "".join(cells).strip()]
    rows = [cells for _, cells in filled]
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (width > 1, widths[width], -width), default=0)
    body = _body(rows[min(len(rows) // 2, _SEARCHED_ROWS) :], width)
    verdicts = [_verdict(cells, rows[n + 1 :], body) for n, cells in enumerate(rows[:_SEARCHED_ROWS])]
    place = _likeliest_header(filled, verdicts, body)
    if names := {fold(column) for column in asked if not column.isdecimal()}:
        possible = (n for n, verdict in enumerate(verdicts) if verdict > -2 or n == 0)
        if named := [n for n in possible if names <= set(map(fold, rows[n]))]:
            place = place if place in named else named[0]
            verdicts[place] = 2
    elif asked and place is not None and verdicts[place] < 2:
        cell = "".join(rows[place][int(asked[0]) - 1 :][:1])
        place = place if is_heading(cell) or (len(cell.split()) < 3 and any(map(is_heading, rows[place]))) else None
    if place is None:
        return Grid(None, rows, width, certainty=2 if -2 in verdicts else int(verdicts[:1] == [-1]))
    return below_header(rows[place], filled[place + 1 :], filled[place][0], verdicts[place])


def below_header(header: list[str], records: Sequence[Record], line: int = -1, certainty: int = 2) -> Grid:
    """The grid of a known header, less the further header rows of a survey's export."""
    records = [record for record in records if record[1] != header]
    rows, names, last = [cells for _, cells in records], [cell.strip() for cell in header], line
    body = _body(rows[2:] or rows[-1:], len(names))
    has_ids = len(rows) > 1 and any(map(_SURVEY_MARK.match, rows[1]))
    if count := 2 if has_ids else int(bool(rows) and _continues_header(rows[0], header, body)):
        names = [name or below.strip() for name, below in zip(names, rows[0] + [""] * len(names), strict=False)]
        rows, last = rows[count:], records[count - 1][0]
    names = [""] * _has_row_names(names, rows) + names
    return Grid(names, rows, len(names), line, last, certainty)


def _body(rows: Sequence[list[str]], width: int) -> list[ColumnSample]:
    return [ColumnSample(rows[:100], number) for number in range(width)]


def _likeliest_header(filled: Sequence[Record], verdicts: Sequence[int], body: Sequence[ColumnSample]) -> int | None:
    """The place of the first row that is shaped like a header, unless a later one shows it to be a title.

    Such a row stands above the data too, and is fuller, is set off by an empty row, or has names above values.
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
        is_sole_heading = len(body) == 1 and _is_bare_heading(cells[0])
        if is_wide and verdict > (0 if set_off[n] or count > widest or is_sole_heading else 1):
            found[n] = (count, is_sole_heading, any(map(is_heading, cells)), set_off[n] and count > 1, verdict)
        widest = max(widest, count)
    return max(found, key=found.__getitem__, default=None)


def _is_bare_heading(cell: str) -> bool:
    return cell.strip().lower().removesuffix("s") in HEADINGS


def _form(cell: str) -> str:
    """`word`, `words` or `question` for a cell that could name a column, else `sentence` or, if unsure, nothing."""
    cell, count = cell.strip(), len(cell.split())
    if cell.endswith(("?", ":")) and count < 25:
        return "question"
    if cell.endswith((".", "!", "?")) or count > 12:
        return "sentence"
    return "" if count > 3 or ", " in cell else "word" if count < 2 else "words"


def _fit(cells: list[str], body: Sequence[ColumnSample]) -> tuple[int, int]:
    """How many of a row's cells are like the values below them, and how many unlike. A year may name a column."""
    fits = []
    for cell, column in zip(cells, body, strict=False):
        kind = kind_of(cell) if column.holds_values else ""
        if kind and not (_YEAR.fullmatch(cell.strip()) and column.share(_YEAR.fullmatch) < 0.5):
            fits.append(kind == column.kind or (column.kind == "code" and kind != "words"))
    return sum(fits), fits.count(False)


def _verdict(cells: list[str], below: Sequence[list[str]], body: Sequence[ColumnSample]) -> int:
    """From 2 for a row that is plainly a header to -2 for one that is plainly data."""
    numbered = [cell.strip() for cell in cells[cells[0] == "" :]]
    if len(cells) > 1 and numbered == [str(number) for number in range(len(numbered))]:
        return 2  # pandas numbers the columns that have no name.
    like, unlike = _fit(cells, body[_has_row_names(cells, below) :])
    words = [(cell.strip(), each) for cell, each in zip(cells, body, strict=False) if each.kind == "words" and cell]
    are_names = all(_form(cell) not in ("", "sentence") for cell, _ in words)
    are_new = are_names and not any(cell in each.counts for cell, each in words)
    heads_prose = any(_is_bare_heading(cell) and each.share(is_phrase) > 0.5 for cell, each in words)
    if unlike > like or (are_new and (unlike or heads_prose)):
        return 2 if unlike and not like else 1
    if like or any(each.holds_choices and cell in each.counts for cell, each in words):
        return -2
    has_sentence = any(_form(cell) == "sentence" for cell in cells)
    closed = (each.holds_choices and (not has_sentence or min(each.counts.values()) > 1) for _, each in words)
    if len(body) > 1 and len(max(cells, key=len)) < 200 and any(closed):
        return 1  # It is none of a set of choices.
    if not are_names:
        return -has_sentence
    is_odd = any(Counter(map(_form, each.counts))[_form(cell)] < 0.15 * len(each.counts) for cell, each in words)
    # Alone on its row, `Great food` is as likely a short review.
    return int((is_odd and not (len(body) == 1 and is_phrase(cells[0], 2))) or any(map(is_heading, cells)))


def _continues_header(cells: list[str], header: list[str], body: Sequence[ColumnSample]) -> bool:
    """Whether a row under the header is more of it: each question's wording, an id for it, or its choices."""
    keys = [column if column.share_filled > 0.9 else ColumnSample([], 0) for column in body]
    pairs = [(cell, name) for cell, name, key in zip(cells, header, keys, strict=False) if key.holds_values]
    like, unlike = _fit(cells, keys)
    # SurveyMonkey leaves the second row empty under its ids and dates, and the first above a question's choices.
    has_choices = "" in header[1:] and [cell for cell, _ in pairs[:3]] == [""] * 3
    if any(map(_SURVEY_MARK.match, cells)) or (has_choices and not cells[0]):
        return True
    if like or cells == header or sum(not name.strip() for _, name in pairs) > len(pairs) / 2:
        return False
    restated = any(cell and fold(cell).replace(" ", "") == fold(name).replace(" ", "") for cell, name in pairs)
    return restated or unlike == len({cell for cell, _ in pairs}) > 2


def _has_row_names(names: list[str], below: Sequence[list[str]]) -> bool:
    """Whether each row starts with a number that the header has no cell for, as R's `write.table` leaves it."""
    numbered = all(len(cells) == len(names) + 1 and cells[0].isdecimal() for cells in below[:-1] or below)
    return bool(below) and numbered and bool(below[0][-1]) and kind_of(names[0]) == "words"
