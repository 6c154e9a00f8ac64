"""Reading a column of dates as people type them, and cutting its span into days, weeks, months or longer."""

import contextlib
import datetime
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from dateutil import parser
from jaxtyping import Int

from phrasewise_core.data.tables.cells import is_missing
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

# A time of day before the date, or after it with all that follows but a year. Without times, few dates differ.
_CLOCK = re.compile(
    r"(?s)^\D*?\d\d?:\d\d[\d:.]*(?i: ?[ap]\.?m\b)?(?: UTC| GMT)?\W*"
    r"|(?<=\d)(?:[T_]|\D{0,6}\s)\d\d?(?:[:.h]\d\d|(?i: ?[ap]\.?m\b)).*?(?=\s\d{4}\s*$|$)"
)
_NUMERIC = re.compile(r"(?:[A-Za-z]+\W+)?(\d\d?) ?([-/. ]) ?(\d\d?) ?\2 ?(\d\d|\d{4})(?:[ ,].*)?")
_MOST_PERIODS, _ROWS_PER_PERIOD = 60, 15


def _day(text: str) -> datetime.date:
    """The date of a text that leaves no doubt about its order. Without a day it is the month's first."""
    if re.fullmatch(r"(?:[2-7]\d{4}|\d{10}(?:\d{3})*)(?:[.,]\d+)?", text):  # A serial number, or Unix time.
        number = int(re.split("[.,]", text)[0][:10])
        epoch, days = ((1899, 12, 30), number) if number < 100_000 else ((1970, 1, 1), number // 86_400)
        return datetime.date(*epoch) + datetime.timedelta(days)
    text = re.sub(r"^([A-Za-z]+) ?[-/'](\d\d)$", r"01 \1 \2", text)  # Excel shows a month as Mar-24.
    text = re.sub(r"^(\d\d?)\.(\d{4})$", r"\1/\2", re.sub(r"\bthe\b", "", text))
    day, other = (parser.parse(text, default=datetime.datetime(year, 1, 1), ignoretz=True) for year in (4, 8))
    if day != other or (text.isdecimal() and len(text) < 8 and not 1900 <= int(text) <= 2100):
        raise ValueError("The text has no year.")
    return day.date()


def _readings(text: str) -> list[int]:
    """The day that a cell without its time gives under each of `ORDERS`, or -1."""
    text = re.sub("[‐-―−年月]", "-", " ".join(unicodedata.normalize("NFKC", text).split())).strip(" ,.'日-")
    days, match = [-1] * len(ORDERS), _NUMERIC.fullmatch(text)
    if match and not re.match("(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text):
        year = "%Y" if len(match[4]) == 4 else "%y"
        for number, pattern in enumerate([f"%d %m {year}", f"%m %d {year}", "%y %m %d"]):
            with contextlib.suppress(ValueError):
                days[number] = datetime.datetime.strptime(" ".join(match.group(1, 3, 4)), pattern).toordinal()
    elif len(text) < 60:
        with contextlib.suppress(ValueError, ArithmeticError):
            days = [_day(text).toordinal()] * len(ORDERS)
    return days


def read_dates(cells: Iterable[str], order: str = "", name: str = "") -> Int[np.ndarray, "rows"]:
    """Reads a column of dates. Whether 03/04/2024 is in March is settled by the whole column, or by the user.

    Args:
      cells: Each row's cell.
      order: `dmy`, `mdy` or `ymd`, if the user stated it.
      name: The table's name, for messages.

    Returns:
      Each row's day as `date.toordinal` counts, or -1 for a cell that is empty or no date.

    Raises:
      UserError: If no cell is a date, or the column fits several orders or none.
    """
    if order and order not in ORDERS:
        raise UserError(f"--date_order={order} is not one of {', '.join(ORDERS)}.")
    numbers: dict[str, int] = {}
    rows = np.fromiter((numbers.setdefault(_CLOCK.sub(" ", cell), len(numbers)) for cell in cells), int)
    texts, place = [text.strip()[:60] for text in numbers], f"{name}: " * bool(name)
    readings = np.array([_readings(text) for text in numbers], int).reshape(-1, len(ORDERS))
    if not (readings >= 0).any():
        raise UserError(f"{place}no cell is a date, among {texts[:3]}. Give --date_column a column like 2024-03-05.")
    counts = np.bincount(rows)
    days = readings[:, _settle_order(readings, counts, order, texts, place)]
    if unread := [number for number in np.flatnonzero(days < 0) if not is_missing(texts[number])]:
        log.warning(f"{place}{counts[unread].sum():,} rows are undated, as {texts[unread[0]]!r} is not read as a date.")
    return days[rows]


def _settle_order(
    readings: Int[np.ndarray, "dates orders"],
    counts: Int[np.ndarray, "dates"],
    stated: str,
    texts: list[str],
    place: str,
) -> int:
    """The place in `ORDERS` of the one order that fits all rows but a few slips. `counts` has each date's rows."""
    names, fits = list(ORDERS), readings >= 0
    spans = [np.ptp(days[days >= 0]) if (days >= 0).any() else np.inf for days in readings[readings.std(axis=1) > 0].T]
    # Dates like 13/04/24 also fit with the year first, which scatters them over decades.
    open_orders = [names.index(stated)] if stated else [0, 1, 2][: 2 if spans[2] > 2 * min(spans[:2]) else 3]
    best = max(open_orders, key=lambda number: counts @ fits[:, number])
    against = fits[:, range(3) if stated else open_orders].any(axis=1) & ~fits[:, best]
    if counts @ against > 0.05 * counts.sum():
        reason = f"--date_order={stated}" if stated else f"others with the {ORDERS[names[best]]}"
        raise UserError(f"{place}the date {texts[against.argmax()]!r} disagrees with {reason}. Write all in one order.")
    tied = [number for number in open_orders if counts @ fits[:, number] == counts @ fits[:, best]]
    for row in np.flatnonzero(fits[:, tied].all(axis=1) & (readings[:, tied].std(axis=1) > 0))[:1]:
        ways = (f"{datetime.date.fromordinal(readings[row, n]):%d %B %Y} (--date_order={names[n]})" for n in tied)
        raise UserError(f"{place}{texts[row]!r} could be {' or '.join(ways)}, and no other date settles it. Say which.")
    return best


def _without_outliers(days: Int[np.ndarray, "rows"]) -> Int[np.ndarray, "rows"]:
    """Undates the rows that lie decades from the others, as 1900-01-01 does, or years if they are few."""
    distinct = np.unique(days[days >= 0])
    first, last = np.quantile(distinct, 0.1, method="higher"), np.quantile(distinct, 0.9, method="lower")
    distance = np.where(days >= 0, np.maximum(first - days, days - last), 0) * (len(distinct) > 2)
    far = distance > max(3 * (last - first), 366)
    far &= (distance > 25 * 365) | (far.sum() <= max(1, 0.05 * len(days)))
    if far.any():
        example = datetime.date.fromordinal(days[far][0])
        log.warning(f"{far.sum():,} rows count as undated, as dates such as {example} lie far from all the others.")
    return np.where(far, -1, days)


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
    A date far from all the others belongs to no period.
    """
    days = _without_outliers(days)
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
