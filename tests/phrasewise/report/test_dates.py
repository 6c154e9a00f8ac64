import datetime

import numpy as np
import pytest

from phrasewise.report.dates import cut_into_periods, read_dates
from phrasewise_core.errors import UserError


def read(*cells, order=""):
    return [str(datetime.date.fromordinal(day)) if day > 0 else None for day in read_dates(cells, order)]


@pytest.mark.parametrize(
    "cell",
    """2024-10-25|2024/10/25|2024.10.25.|20241025|2024-10-25T23:59:01.5Z|2024-10-25 23:35:52 -0800|2024-10-25 00:00:00
    |25/10/2024|10/25/24 9:05 PM|10-25-2024|25 October 2024|25-Oct-24|Oct. 25th, 2024 at 3pm| 2024‑10‑25|25. 10. 2024
    |Friday, the 25th of October 2024|Fri Oct 25 11:35:52 +0000 2024|Fri, 25 Oct 2024 11:35:52 GMT|10:30 Oct 25 2024
    |25OCT2024|45590|45590.75|1729850000|1729850000123|２０２４-１０-２５|2024年10月25日|Fri 25/10/2024|Oct 25 24
    |2024/10/25 2:14:07 PM GMT+1|2024-10-25 10:00:00+00|Fri Oct 25 2024 14:14:07 GMT+0200 (Central European Summer Time)
    |2024-10-25 10:00:00.123456 UTC|25.10.2024, 14:05 Uhr|2024-10-25T10:00+02:00[Europe/Paris]|20241025T101500Z
    |10/25/2024 at 9:05 a.m. EST|2024-10-25 10:00:00 +0200 CEST|25/10/2024 14.05|1729850000123456
    |2024-10-25 10:00:00 America/New_York|2024/10/25 2:14:07 p. m. GMT+1|25-OCT-24 10.00.00.000000 AM|10:30 25.10.2024
    |Friday, October 25, 2024 at 2:14:07 PM Central European Time|2024-10-25 10.00.00
    |2:14 PM · Oct 25, 2024""".split("|"),  # noqa: SIM905
)
def test_a_date_is_read_however_it_is_typed(cell):
    assert read(cell) == ["2024-10-25"]


@pytest.mark.parametrize("cell", ["Mar-24", "March 2024", "2024-03", "03/2024", "03.2024", "Mar '24", "2024年3月"])
def test_a_month_is_its_first_day(cell):
    assert read(cell) == ["2024-03-01"]


def test_a_month_may_be_of_the_last_century():
    assert read("Dec-99", "Mar-05") == ["1999-12-01", "2005-03-01"]


def test_the_whole_column_or_the_user_settles_the_order():
    assert read("03/04/2024", "", "n/a", "13/04/2024") == ["2024-04-03", None, None, "2024-04-13"]
    assert read("03/04/2024", "04/13/2024")[0] == read("03/04/2024", order="mdy")[0] == "2024-03-04"
    assert read("04/04/2024") == ["2024-04-04"]
    assert read("03.04.24", "25.04.24", "31.02.24") == ["2024-04-03", "2024-04-25", None]
    assert read("24/03/05", "24/03/17", order="ymd") == ["2024-03-05", "2024-03-17"]


@pytest.mark.parametrize("cell", ["2024-02-30", "5 March", "12:30", "7", "soon", "99999999999 May 2024", "04/13/2024"])
def test_an_unreadable_date_leaves_its_row_undated(cell):
    assert read(*["13/04/2024"] * 30, cell) == ["2024-04-13"] * 30 + [None]


@pytest.mark.parametrize(
    ("cells", "order", "message"),
    [
        (["2024-01-20", "03/04/2024"], "", r"3 April 2024 \(--date_order=dmy\) or 0?4 March 2024"),
        (["24/03/05", "24/03/17", "24/11/02"], "", r"2005 \(--date_order=dmy\) or .*2024 \(--date_order=ymd\)"),
        (["13/04/2024", "04/13/2024"], "", r"04/13/2024.* disagrees with others with the day first"),
        (["13/04/2024"], "mdy", "disagrees with --date_order=mdy"),
        (["web", "shop", ""], "", "no cell is a date"),
    ],
)
def test_a_doubtful_column_is_a_message(cells, order, message):
    with pytest.raises(UserError, match=message):
        read(*cells, order=order)


@pytest.mark.parametrize(
    ("stray", "count"), [("1900-01-01", 1), ("1970-01-01", 90), ("2042-03-01", 1), ("9999-12-31", 2)]
)
def test_a_stray_date_leaves_the_scale_alone(stray, count):
    cells = [f"2024-{month:02}-{day:02}" for month in range(1, 13) for day in range(1, 29)]
    clean, periods = (cut_into_periods(read_dates(column)) for column in (cells, cells + [stray] * count))
    assert (periods.unit, periods.names) == ("month", clean.names)
    assert periods.numbers.tolist() == clean.numbers.tolist() + [-1] * count


def test_a_survey_s_earlier_wave_is_no_stray():
    cells = ["2021-05-03"] * 40 + [f"2024-05-{day:02}" for day in range(1, 29)] * 3
    assert cut_into_periods(read_dates(cells)).numbers.min() == 0


@pytest.mark.parametrize(
    ("span", "unit", "names"),
    [(7, "day", ["2024-01-01", "2024-01-07"]), (70, "week", ["2024-01-01", "2024-03-04"]),
     (500, "month", ["2024-01", "2025-05"]), (2000, "quarter", ["2024-Q1", "2029-Q2"]),
     (9000, "year", ["2024", "2048"])],
)  # fmt: skip
def test_the_span_chooses_the_unit(span, unit, names):
    days = datetime.date(2024, 1, 1).toordinal() + np.linspace(0, span - 1, 2000).astype(int)
    periods = cut_into_periods(np.append(days, -1))
    assert (periods.unit, [periods.names[0], periods.names[-1]]) == (unit, names)
    assert periods.numbers[[0, -2, -1]].tolist() == [0, len(periods.names) - 1, -1]
