"""Making a report: one pass of the model over the rows, and the object that holds the result."""

import array
import dataclasses
import itertools
import os
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Int

from phrasewise import models
from phrasewise.report import labelling
from phrasewise.report.dates import cut_into_periods, read_dates
from phrasewise.report.rows import RowStore
from phrasewise.report.sources import Source, find_column, is_file, open_source
from phrasewise.report.summary import Summary
from phrasewise.report.writers import page, records, seals, sheets
from phrasewise_core.data.tables import Table, TableOptions
from phrasewise_core.errors import UserError
from phrasewise_core.explain import formats
from phrasewise_core.io import console
from phrasewise_core.io.files import PathLike, open_output
from phrasewise_core.limits import check_text
from phrasewise_core.predict.model import Corrected, Model
from phrasewise_core.predict.phrase_list import read_phrases
from phrasewise_core.text import labels

FORMATS = ("html", "xlsx", "json")
TO_LABEL_FORMATS = ("csv", "tsv", "xlsx")


class Report:
    """What a file of texts says. It draws itself in a notebook."""

    def __init__(self, summary: Summary, inputs: Sequence[PathLike]) -> None:
        self._summary, self._inputs = summary, inputs

    def to_dict(self) -> dict[str, Any]:
        """The object that a `.json` report holds."""
        return records.as_dict(self._summary)

    def save(self, path: PathLike) -> None:
        """Writes the report as its name asks: `.html`, `.xlsx` or `.json`."""
        chosen = self._format(path, FORMATS, "output")
        if chosen == "xlsx":
            sheets.write_report(path, self._summary)
            return
        with open_output(path) as stream:
            stream.writelines([page.render(self._summary, True)] if chosen == "html" else records.pieces(self._summary))

    def save_to_label(self, path: PathLike) -> None:
        """Writes rows for people to label, as `.csv`, `.tsv` or `.xlsx`: the least sure, then a random sample."""
        sheets.write_to_label(path, self._format(path, TO_LABEL_FORMATS, "to_label"), self._summary)

    def _format(self, path: PathLike, allowed: Sequence[str], flag: str) -> str:
        if os.path.isfile(path) and any(os.path.isfile(each) and os.path.samefile(each, path) for each in self._inputs):
            raise UserError(f"Saving to {path} would overwrite an input of this report. Choose another name.")
        chosen = formats.choose(os.fspath(path), allowed, flag=flag)
        if chosen in TO_LABEL_FORMATS:
            seals.require_untouched(path)
        return chosen

    def __repr__(self) -> str:
        return console.printable(page.headline(self._summary))

    def _repr_html_(self) -> str:
        return page.render(self._summary, False)


class _Reading:
    """One pass over a table, which hands the texts on and notes what the other columns say."""

    def __init__(self, table: Table, group_by: str, date_column: str, dates: list[str]) -> None:
        self._table, self._dates = table, dates
        self._group, self._date = (
            find_column(table.name, table.layout.columns, asked, flag) if asked else None
            for asked, flag in [(group_by, "group_by"), (date_column, "date_column")]
        )
        self.group_by = None if self._group is None else table.layout.columns[self._group]
        self.groups: dict[str, int] = {}
        self.group_numbers = array.array("i")
        self.blank = 0

    def rows(self, labelled: labelling.Labelled | None) -> Iterator[tuple[int, str]]:
        """The number and the text of each row that has one."""
        table = self._table
        for number, (line, cells) in enumerate(table.rows, 1):
            place = f"{table.name}, line {line}"
            text, group = check_text(cells[table.layout.text], place), ""
            if not text.strip():
                table.skipped["without a text"] += 1
                self.blank += 1
                continue
            if self._group is not None:
                group = unicodedata.normalize("NFC", cells[self._group].strip())
                self.group_numbers.append(self.groups.setdefault(group, len(self.groups)))
            if self._date is not None:
                self._dates.append(cells[self._date])
            if labelled:
                labelled.see(number - 1 - self.blank, number, text, group)
            yield number, text


def _join_spellings(spellings: Sequence[str], numbers: Int[np.ndarray, "rows"]) -> tuple[list[str], np.ndarray]:
    """Makes one group of values that differ only in case, spacing or a last full stop, under the commonest of them.

    Returns:
      The groups' names, and each row's group.
    """
    groups: dict[str, tuple[int, str]] = {}
    joined, example = np.zeros(len(spellings), int), ""
    for number in np.argsort(-np.bincount(numbers), kind="stable").tolist():
        spelling = spellings[number]
        key = " ".join(spelling.casefold().split()).removesuffix(".")
        joined[number], name = groups.setdefault(key, (len(groups), spelling))
        if name != spelling and not example:
            example = f"{spelling[:60]!r} as {name[:60]!r}"
    if example:
        console.log.warning(f"Groups that are spelled nearly alike count as one, such as {example}.")
    return [name for _, name in groups.values()], joined[numbers]


def _summarise(
    source: Source, model: Model, group_by: str, date_column: str, order: str, answers: Source | None, how: TableOptions
) -> Summary:
    rows, flat, dates = RowStore(), array.array("d"), list[str]()
    with open_source(source, dataclasses.replace(how, label_column="", label_map=""), labelled=False) as table:
        reading = _Reading(table, group_by, date_column, dates)
        labelled = None if answers is None else labelling.Labelled(answers, how, model.labels, reading.group_by or "")
        numbers, texts = itertools.tee(reading.rows(labelled))
        for found in console.track_long(model.predict_stream((text for _, text in texts), screen=False), "texts"):
            rows.add(next(numbers)[0], found)
            flat.extend(found.probabilities.values())
    if not rows:
        raise UserError(f"{table.name}: no row has a text. Check the file, or choose a column with --text_column.")
    group_names, group_numbers = _join_spellings(list(reading.groups), np.array(reading.group_numbers, int))
    classes = labelled.classes if labelled else model.labels
    own = np.frombuffer(flat).reshape(len(rows), -1)
    falls = np.array([labels.class_number(name, classes) for name in model.labels])
    probabilities = own @ np.eye(len(classes))[falls]
    sampled, picked = labelled.match(len(rows), labelling.least_sure(probabilities, rows, ())) if labelled else ({}, {})
    if picked and not sampled:
        console.log.warning(
            "The labelled rows are those that the model is least sure of, which cannot speak for the others. "
            "They count with their own labels; to correct the shares, also label rows chosen at random."
        )
    return Summary(
        name=Path(table.name).name if is_file(source) else "",
        classes=classes,
        rows=rows,
        blank=reading.blank,
        probabilities=probabilities,
        predicted=falls[own.argmax(axis=1)],
        sampled=sampled,
        picked=picked,
        group_by=reading.group_by,
        group_names=group_names,
        group_numbers=group_numbers,
        periods=cut_into_periods(read_dates(dates, order, table.name)) if date_column else None,
    )


def report(
    source: Source,
    model: Model | PathLike | None = None,
    *,
    group_by: str | None = None,
    date_column: str | None = None,
    date_order: str | None = None,
    labelled: Source | None = None,
    phrases: PathLike | Mapping[str, str] | None = None,
    **table: str,
) -> Report:
    """Finds how many texts are negative or positive, what they complain about and praise, where and when.

    Args:
      source: A table's path, or texts, dictionaries or a data frame with a `text` column.
      model: A loaded model, or what `phrasewise.load` takes. By default, the best bundled model.
      group_by: The column whose values are compared with each other.
      date_column: The column of dates.
      date_order: `dmy`, `mdy` or `ymd`, where dates such as 03/04/2024 leave it open.
      labelled: A random sample of the same rows with a `label` column, by which the shares are corrected.
      phrases: Your own phrases, which overrule the model, as `phrasewise.load` takes them.
      **table: How to read the tables: `text_column`, `separator`, `encoding` and `input_format`, and for
        `labelled` also `label_column` and `label_map`.
    """
    options = TableOptions(**table)
    if date_order and not date_column:
        raise UserError("--date_order has no effect without --date_column. Leave it out.")
    if labelled is None and (options.label_column or options.label_map):
        raise UserError("--label_column and --label_map have no effect without --labelled. Leave them out.")
    loaded = models.load(model) if model is None or isinstance(model, str | os.PathLike) else model
    if phrases is not None:
        loaded = Corrected.of(loaded, read_phrases(phrases))
    columns = (str(column or "") for column in (group_by, date_column))
    summary = _summarise(source, loaded, next(columns), next(columns), date_order or "", labelled, options)
    return Report(summary, [each for each in (source, labelled, phrases) if isinstance(each, str | os.PathLike)])
