"""A report as a workbook, and the rows to label as a table."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from phrasewise.report import labelling
from phrasewise.report.summary import Summary
from phrasewise.report.topics.ranking import SIDES
from phrasewise.report.writers import page, seals
from phrasewise_core.explain import output
from phrasewise_core.explain.workbooks import MAX_CELL_CHARACTERS, Formatted, write_workbook
from phrasewise_core.io.files import PathLike, atomic_path

Cells = Iterator[Sequence[Any]]

_QUOTE_CHARACTERS = 500
_BOUNDS = ("estimate", "low", "high")


def _share(value: float) -> Formatted:
    return Formatted(round(value, 4), "0.0%")


def _rating(part: Mapping[str, Any]) -> list[Formatted]:
    """A cell if the report has ratings."""
    return [Formatted(part["rating"], "0.00")] if "rating" in part else []


def _overview(summary: Summary, total: Mapping[str, Any]) -> Cells:
    yield "label", "rows by the model", "share", "low (95%)", "high (95%)"
    for name, share in total["shares"].items():
        yield name, total["labels"][name], *(_share(share[bound]) for bound in _BOUNDS)
    yield "all", total["count"]
    yield ()
    yield from ((f"{sign} on the thing as a whole", count) for sign, count in total["overall"].items())
    yield from (("mean rating", cell) for cell in _rating(total))
    yield ()
    yield from ((said,) for said in (page.headline(summary), page.left_out(summary), page.whose_shares(summary)))


def _changes(summary: Summary) -> Cells:
    yield "what changed", "since", "share before", "share since"
    for change, _ in summary.changes:
        yield page.change(change)[0], change["period"], _share(change["before"]), _share(change["after"])


def _topics(total: Mapping[str, Any], side: str) -> Cells:
    ratings = ["mean rating", "mean rating of all rows"] * ("rating" in total)
    examples = (f"{column} {number}" for number in "123" for column in ("quote", "row"))
    yield "topic", "rows", "share of all rows", *ratings, "also", "typical phrases", *examples
    for topic in total[side]:
        quotes = [("".join(page.excerpt(quote, _QUOTE_CHARACTERS)), quote["row"]) for quote in topic["examples"]]
        words = (page.shortened("; ".join(topic[key]), _QUOTE_CHARACTERS) for key in ("also", "phrases"))
        figures = topic["count"], _share(topic["count"] / total["count"]), *_rating(topic), *_rating(total)
        yield topic["topic"], *figures, *words, *itertools.chain(*quotes)


def _parts(title: str, parts: Iterable[tuple[str, dict[str, Any]]], summary: Summary, apart: bool) -> Cells:
    """A row for each group or period."""
    shares = [f"{name} {bound}" for name in summary.classes for bound in ("share", "low", "high")]
    counts = [f"{name} rows by the model" for name in summary.classes]
    rated = ["mean rating"] * (summary.ratings is not None)
    yield title, "rows", *shares, *["what sets it apart"] * apart, *SIDES, *counts, "labelled at random", *rated
    for name, part in parts:
        if part["count"]:
            yield (
                page.shortened(name, _QUOTE_CHARACTERS) or "(blank)",
                part["count"],
                *(_share(share[bound]) for share in part["shares"].values() for bound in _BOUNDS),
                *["; ".join(": ".join(page.difference(each)) for each in part.get("apart", ()))] * apart,
                *("; ".join(f"{topic['topic']} ({topic['count']})" for topic in part[side]) for side in SIDES),
                *part["labels"].values(),
                part["sampled"],
                *_rating(part),
            )


def _to_label(summary: Summary) -> Cells:
    """A text too long for a spreadsheet's cell is left out, since a shortened one could not be matched again."""
    return (row for row in summary.to_label() if len(row[1].encode("utf-16-le", "replace")) < MAX_CELL_CHARACTERS)


def _write(path: PathLike, sheets: Mapping[str, Cells]) -> None:
    with atomic_path(path) as scratch:
        write_workbook(scratch, sheets)
        seals.seal_workbook(scratch)


def write_report(path: PathLike, summary: Summary, rows: output.Results) -> None:
    """Writes a sheet for each part of the report, one of the `rows` with their topics, and one of rows to label."""
    total = summary.whole()
    sheets = {"Summary": _overview(summary, total)} | ({"Changes": _changes(summary)} if summary.periods else {})
    sheets |= {side.capitalize(): _topics(total, side) for side in SIDES}
    if summary.group_by is not None:
        sheets["Groups"] = _parts(summary.group_by, summary.groups(quotes=0), summary, apart=True)
    if summary.periods:
        sheets["Over time"] = _parts(summary.periods.unit, summary.over_time(quotes=0), summary, apart=False)
    _write(path, sheets | {"Rows": output.sheet(rows), labelling.SHEET: _to_label(summary)})


def write_to_label(path: PathLike, chosen: str, summary: Summary) -> None:
    """Writes the rows to label as csv, tsv or xlsx."""
    if chosen == "xlsx":
        _write(path, {labelling.SHEET: _to_label(summary)})
    else:
        output.write_delimited(path, seals.sealed_rows(_to_label(summary)), chosen, for_spreadsheet=True)
