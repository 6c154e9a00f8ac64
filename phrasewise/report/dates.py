"""Reading a column of dates as people type them, and cutting its span into days, weeks, months or longer."""

import array
import contextlib
import datetime
import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from phrasewise_core.data.tables.cells import is_missing
from phrasewise_core.errors import UserError

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

_CLOCK = re.compile(
    r"(?:(?<=\d)t|(?:\bat\s+)?(?<![\d:]))\d\d?(?:(?::\d\d){1,2}(?:[.,]\d+)?(?:\s*[ap]\.?m\b\.?)?|\s*[ap]\.?m\b\.?)"
    r"(?:\s*(?:z\b|(?:utc|gmt)?[-+]\d\d?:?\d\d\b|(?:utc|[a-z]{1,3}t)\b(?<!oct)(?<!sept)(?<!sat)))?"
)
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b\.?")
_NUMERIC = re.compile(r"(\d{1,4}) ?([-/. ]) ?(\d\d?) ?\2 ?(\d{1,4})\.?")
_MONTH_ONLY = re.compile(r"(?P<year>\d{4})[-/](?P<month>\d\d?)|(?P<first>\d\d?)[-/.](?P<last>\d{4})")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_SPREADSHEET_EPOCH, _UNIX_EPOCH = datetime.date(1899, 12, 30), datetime.date(1970, 1, 1)
_MOST_PERIODS, _ROWS_PER_PERIOD = 60, 15


def _day(year: str, month: str | int, day: str | int) -> datetime.date | None:
    """The date, if there is such a one. A year of two digits lies between 1969 and 2068, as in POSIX."""
    with contextlib.suppress(ValueError, OverflowError):
        if len(year) in (2, 4):
            century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000
            return datetime.date(century + int(year), int(month), int(day))
    return None


def _from_number(text: str) -> datetime.date | None:
    """20240305, a year, a spreadsheet's serial number, or Unix time in seconds or milliseconds."""
    whole = re.split("[.,]", text)[0]
    if len(whole) == 8:
        return _day(whole[:4], whole[4:6], whole[6:])
    if len(whole) == 4 and 1900 <= int(whole) <= 2100:
        return _day(whole, 1, 1)
    if len(whole) == 5 and 20_000 < int(whole) < 80_000:
        return _SPREADSHEET_EPOCH + datetime.timedelta(int(whole))
    return _UNIX_EPOCH + datetime.timedelta(seconds=int(whole[:10])) if len(whole) in (10, 13) else None


def _from_words(text: str) -> datetime.date | None:
    """A date whose month is spelled out, in any order. Without a day it is the month's first."""
    words = re.findall(r"[^\W\d]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|\b(?:of|the)\b", "", text))
    months = [number for number, name in enumerate(_MONTHS, 1) if len(words) == 1 and name.startswith(words[0])]
    numbers = sorted(re.findall(r"\d+", text), key=lambda number: len(number) == 4)
    if len(months) != 1 or len(words[0]) < 3 or not numbers:
        return None
    if len(numbers) == 1:
        return _day(numbers[0], months[0], 1) if len(numbers[0]) == 4 else None
    return _day(numbers[1], months[0], numbers[0]) if len(numbers) == 2 else None


def _readings(text: str, stated: str) -> dict[str, datetime.date]:
    """The date that a cell without its time of day gives, under each order of day and month that fits it."""
    found: datetime.date | None
    if match := _NUMERIC.fullmatch(text):
        first, mark, second, third = match.groups()
        if len(first) != 4:
            orders = {"dmy": _day(third, second, first), "mdy": _day(third, first, second)}
            # Two digits of the year come first only with dashes, or where the user says so.
            orders["ymd"] = _day(first, second, third) if mark == "-" or stated == "ymd" else None
            return {order: day for order, day in orders.items() if day}
        found = _day(first, second, third)
    elif match := _MONTH_ONLY.fullmatch(text):
        found = _day(match["year"] or match["last"], match["month"] or match["first"], 1)
    elif re.fullmatch(r"\d+(?:[.,]\d+)?", text):
        found = _from_number(text)
    else:
        found = _from_words(text)
    return dict.fromkeys(ORDERS, found) if found else {}


class DateColumn:
    """Collects a column's dates. Whether 03/04/2024 is in March is settled by the whole column, or by the user."""

    def __init__(self, order: str = "") -> None:
        if order and order not in ORDERS:
            raise UserError(f"--date_order={order} is not one of {', '.join(ORDERS)}.")
        self._stated, self._orders = order, [order] if order else list(ORDERS)
        self._reason = f"--date_order={order}"
        self._numbers: dict[str, int] = {}
        self._distinct: list[tuple[dict[str, datetime.date], str]] = []
        self._rows = array.array("i")

    def add(self, cell: str, place: str) -> None:
        """Reads the next row's cell, or raises a `UserError` that names `place`."""
        text = _CLOCK.sub(" ", (cell if cell.isascii() else unicodedata.normalize("NFKC", cell)).lower())
        if text not in self._numbers:
            self._numbers[text] = -1 if is_missing(cell.strip()) or cell == "NaT" else self._read(text, cell, place)
        self._rows.append(self._numbers[text])

    def _read(self, text: str, cell: str, place: str) -> int:
        text = re.sub("[‐-―−]", "-", " ".join(_WEEKDAY.sub(" ", text).split())).strip(" ,'日")
        text = re.sub("[年月]", "-", text)
        readings = _readings(text, self._stated) if len(text) < 60 else {}
        shown = f"{place}: {cell.strip()[:60]!r}"
        if not readings:
            raise UserError(f"{shown} is not a date. Write it as in 2024-03-05 or 5 March 2024, or leave it empty.")
        fitting = [order for order in self._orders if order in readings]
        if not fitting:
            raise UserError(
                f"{shown} has its {ORDERS[next(iter(readings))]}, which disagrees with {self._reason}. "
                "Write all the dates in one order."
            )
        if fitting != self._orders:
            self._orders, self._reason = fitting, f"{cell.strip()[:60]!r} ({place})"
        self._distinct.append((readings, shown))
        return len(self._distinct) - 1

    def days(self) -> Int[np.ndarray, "rows"]:
        """Each row's day as `date.toordinal` counts, or -1 for an empty cell.

        Raises:
          UserError: The column can be read in two orders that give different dates.
        """
        for readings, shown in self._distinct:
            if len({readings[order] for order in self._orders}) > 1:
                ways = " or ".join(f"{_spelled(readings[order])} (--date_order={order})" for order in self._orders)
                raise UserError(f"{shown} could be {ways}, and no other date settles it. Say which.")
        days = [readings[self._orders[0]].toordinal() for readings, _ in self._distinct]
        return np.array([*days, -1])[np.array(self._rows, int)]


def _spelled(day: datetime.date) -> str:
    return f"{day.day} {_MONTHS[day.month - 1].capitalize()} {day.year}"


class Periods(NamedTuple):
    """A span of time in equal steps: their `unit`, each one's name, and each row's step or -1."""

    unit: str
    names: list[str]
    numbers: Int[np.ndarray, "rows"]


# Each unit's running number for a date, and the name of a number. A week is named for its Monday.
_UNITS: dict[str, tuple[Callable[[datetime.date], int], Callable[[int], str]]] = {
    "day": (datetime.date.toordinal, lambda number: datetime.date.fromordinal(number).isoformat()),
    "week": (lambda day: (day.toordinal() - 1) // 7, lambda number: str(datetime.date.fromordinal(7 * number + 1))),
    "month": (lambda day: 12 * day.year + day.month - 1, lambda number: f"{number // 12}-{number % 12 + 1:02}"),
    "quarter": (lambda day: 4 * day.year + (day.month - 1) // 3, lambda number: f"{number // 4}-Q{number % 4 + 1}"),
    "year": (lambda day: day.year, str),
}


def cut_into_periods(days: Int[np.ndarray, "rows"]) -> Periods:
    """Chooses the shortest unit that gives few enough periods to draw, with enough rows in each to compare.

    Periods without rows are kept so that time runs evenly, except among more years than can be drawn.
    """
    distinct, places = np.unique(days[days >= 0], return_inverse=True)
    dates = [datetime.date.fromordinal(day) for day in distinct.tolist()]
    # Dates that are all the first of a month say nothing of days or weeks.
    units = list(_UNITS)[2 * (len(dates) > 1 and all(day.day == 1 for day in dates)) :]
    spans = [_UNITS[unit][0](dates[-1]) - _UNITS[unit][0](dates[0]) + 1 for unit in units]
    unit = next(
        unit
        for unit, span, coarser in zip(units, spans, [*spans[1:], 0], strict=True)
        if unit == "year" or (span <= _MOST_PERIODS and (len(places) >= _ROWS_PER_PERIOD * span or coarser < 3))
    )
    number, name = _UNITS[unit]
    steps = [number(day) for day in dates]
    kept = range(steps[0], steps[-1] + 1) if steps[-1] - steps[0] < _MOST_PERIODS else sorted(set(steps))
    numbers = np.full(len(days), -1)
    numbers[days >= 0] = np.searchsorted(kept, steps)[places]
    return Periods(unit, [name(step) for step in kept], numbers)
