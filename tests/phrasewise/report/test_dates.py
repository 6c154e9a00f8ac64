import datetime

import numpy as np
import pytest

from phrasewise.report.dates import DateColumn, cut_into_periods
from phrasewise_core.errors import UserError


def read(*cells, order=""):
    column = DateColumn(order)
    for line, cell in enumerate(cells, 2):
        column.add(cell, f"line {line}")
    return [str(datetime.date.fromordinal(day)) if day > 0 else None for day in column.days()]


@pytest.mark.parametrize(
    "cell",
    """2024-10-25|2024/10/25|2024.10.25.|20241025|2024-10-25T23:59:01.5Z|2024-10-25 23:35:52 -0800|2024-10-25 00:00:00
    |25/10/2024|25.10.24|10/25/24 9:05 PM|10-25-2024|25 October 2024|25-Oct-24|Oct. 25th, 2024 at 3pm| 2024‑10‑25
    |Friday, the 25th of October 2024|Fri Oct 25 11:35:52 +0000 2024|Fri, 25 Oct 2024 11:35:52 GMT|10:30 Oct 25 2024
    |25OCT2024|45590|45590.75|1729850000|1729850000123|２０２４-１０-２５|2024年10月25日""".split("|"),  # noqa: SIM905
)
def test_a_date_is_read_however_it_is_typed(cell):
    assert read(cell) == ["2024-10-25"]


def test_the_whole_column_or_the_user_settles_the_order():
    assert read("03/04/2024", "", "n/a", "13/04/2024") == ["2024-04-03", None, None, "2024-04-13"]
    assert read("03/04/2024", "04/13/2024")[0] == read("03/04/2024", order="mdy")[0] == "2024-03-04"
    assert read("04/04/2024", "March 2024", "2024-05") == ["2024-04-04", "2024-03-01", "2024-05-01"]


@pytest.mark.parametrize(
    ("cells", "order", "message"),
    [
        (["2024-01-20", "03/04/2024"], "", r"line 3: .* 3 April 2024 \(--date_order=dmy\) or 4 March 2024"),
        (["13/04/2024", "04/13/2024"], "", r"line 3: .* month first, .*13/04/2024.*line 2"),
        (["13/04/2024"], "mdy", "day first, which disagrees with --date_order=mdy"),
        (["2024-02-30"], "", "line 2: '2024-02-30' is not a date"),
        (["5 March"], "", "is not a date"),
        (["12:30"], "", "is not a date"),
        (["7"], "", "is not a date"),
        (["99999999999 May 2024"], "", "is not a date"),
    ],
)
def test_a_doubtful_date_is_a_message(cells, order, message):
    with pytest.raises(UserError, match=message):
        read(*cells, order=order)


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
