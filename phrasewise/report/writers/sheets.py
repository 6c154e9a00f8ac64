"""A report as a workbook, and the rows to label as a table."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from phrasewise.report.summary import SIDES, Summary
from phrasewise.report.writers import page, seals
from phrasewise_core.explain import workbooks
from phrasewise_core.explain.output import write_delimited
from phrasewise_core.explain.workbooks import MAX_CELL_CHARACTERS
from phrasewise_core.io.files import PathLike, atomic_path

Rows = Iterator[Sequence[Any]]

_QUOTE_CHARACTERS = 500
_BOUNDS = ("estimate", "low", "high")


def _overview(summary: Summary) -> Rows:
    yield "label", "rows by the model", "share", "low (95%)", "high (95%)"
    for name, share in summary.overall["shares"].items():
        yield name, summary.overall["labels"][name], *(round(share[bound], 4) for bound in _BOUNDS)
    yield "all", summary.overall["count"]
    yield ()
    yield (page.headline(summary),)
    yield (page.whose_shares(summary),)


def _topics(topics: Sequence[dict[str, Any]], rows: int) -> Rows:
    yield (
        "topic",
        "rows",
        "share of all rows",
        "typical phrases",
        *(f"{c} {n}" for n in "123" for c in ("quote", "row")),
    )
    for topic in topics:
        quotes = [("".join(page.excerpt(quote, _QUOTE_CHARACTERS)), quote["row"]) for quote in topic["examples"]]
        phrases = "; ".join(page.shortened(phrase, _QUOTE_CHARACTERS) for phrase in topic["phrases"])
        yield topic["topic"], topic["count"], round(topic["count"] / rows, 4), phrases, *sum(quotes, ())


def _parts(title: str, parts: Iterable[tuple[str, dict[str, Any]]], summary: Summary, apart: bool) -> Rows:
    """A row for each group or period."""
    shares = [f"{name} {bound}" for name in summary.classes for bound in ("share", "low", "high")]
    counts = [f"{name} rows by the model" for name in summary.classes]
    yield title, "rows", *shares, *["what sets it apart"] * apart, *SIDES, *counts, "labelled at random"
    for name, part in parts:
        if part["count"]:
            yield (
                page.shortened(name, _QUOTE_CHARACTERS) or "(blank)",
                part["count"],
                *(round(share[bound], 4) for share in part["shares"].values() for bound in _BOUNDS),
                *["; ".join(": ".join(page.difference(each)) for each in part.get("apart", ()))] * apart,
                *("; ".join(f"{topic['topic']} ({topic['count']})" for topic in part[side]) for side in SIDES),
                *part["labels"].values(),
                part["sampled"],
            )


def _to_label(summary: Summary) -> Rows:
    """A text too long for a workbook's cell is left out, since a shortened one could not be matched again."""
    return (row for row in summary.to_label() if len(row[1].encode("utf-16-le", "replace")) < MAX_CELL_CHARACTERS)


def _fill(sheet: Any, rows: Rows, place: str) -> None:
    """Writes rows under a bold header, in columns as wide as their first cells. A fraction shows as a percentage."""
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    def styled(value: Any, **style: Any) -> Any:
        cell = value if hasattr(value, "font") else WriteOnlyCell(sheet, value)
        for name, setting in style.items():
            setattr(cell, name, setting)
        return cell

    def stored(value: Any) -> Any:
        if isinstance(value, float):
            return styled(value, number_format="0.0%")
        return workbooks.stored(sheet, value)

    header, *first = itertools.islice(rows, 50)
    for number, column in enumerate(itertools.zip_longest(header, *(row for row in first if len(row) > 1)), 1):
        sheet.column_dimensions[get_column_letter(number)].width = 3 + min(80, max(len(str(cell)) for cell in column))
    sheet.freeze_panes = "A2"
    sheet.append([styled(stored(name), font=Font(bold=True)) for name in header])
    for row in itertools.chain(first, rows):
        sheet.append([stored(value) for value in row])


def _write(path: PathLike, sheets: Mapping[str, Rows]) -> None:
    import openpyxl

    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        _fill(sheet := book.create_sheet(title), rows, f"{path}, sheet {title}")
        sheet.close()
    with atomic_path(path) as scratch:
        book.save(scratch)
        seals.seal_workbook(scratch)


def write_report(path: PathLike, summary: Summary) -> None:
    """Writes a sheet for each part of the report."""
    sheets = {"Summary": _overview(summary)}
    sheets |= {side.capitalize(): _topics(summary.overall[side], summary.overall["count"]) for side in SIDES}
    if summary.group_by is not None:
        sheets["Groups"] = _parts(summary.group_by, summary.groups(), summary, apart=True)
    if summary.periods:
        sheets["Over time"] = _parts(summary.periods.unit, summary.over_time(), summary, apart=False)
    _write(path, sheets | {"To label": _to_label(summary)})


def write_to_label(path: PathLike, chosen: str, summary: Summary) -> None:
    """Writes the rows to label as csv, tsv or xlsx."""
    if chosen == "xlsx":
        _write(path, {"To label": _to_label(summary)})
    else:
        write_delimited(path, seals.sealed_rows(_to_label(summary)), chosen, for_spreadsheet=True)
