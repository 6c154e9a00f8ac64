"""Making a report: reading the table, one pass of the model over it, and the object that holds the result."""

import dataclasses
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from phrasewise import models
from phrasewise.report import labelling
from phrasewise.report.columns import read_groups, read_ratings
from phrasewise.report.dates import cut_into_periods, read_dates
from phrasewise.report.rows import Rows
from phrasewise.report.summary import Summary
from phrasewise.report.topics.mentions import Mentions
from phrasewise.report.topics.named import NamedTopics, read_topics
from phrasewise.report.topics.ranking import SIDES, Topics
from phrasewise.report.writers import page, records, seals, sheets
from phrasewise_core.data.tables import Source, TableOptions, open_table
from phrasewise_core.errors import UserError, flags_as_keywords
from phrasewise_core.explain import formats, output
from phrasewise_core.io import console
from phrasewise_core.io.files import PathLike, open_output
from phrasewise_core.predict.batch import Batch
from phrasewise_core.predict.model import Corrected, Model
from phrasewise_core.predict.phrase_list import read_phrases
from phrasewise_core.text import labels

_FORMATS = {"output": ("html", "xlsx", "json"), "to_label": ("csv", "tsv", "xlsx"), "rows": output.FORMATS}


def choose_format(path: PathLike, flag: str) -> str:
    """The format of what `--output`, `--to_label` or `--rows` names. Refuses a file that people may have typed in."""
    chosen = formats.choose(os.fspath(path), _FORMATS[flag], flag=flag)
    if flag != "rows" and chosen in _FORMATS["to_label"]:
        seals.require_untouched(path)
    return chosen


class Report:
    """What a file of texts says. It draws itself in a notebook."""

    def __init__(self, summary: Summary, inputs: Sequence[PathLike]) -> None:
        self._summary, self._inputs = summary, inputs

    def to_dict(self) -> dict[str, Any]:
        """The object that a `.json` report holds."""
        return json.loads("".join(records.pieces(self._summary)))

    def rows(self, topic: str | None = None) -> list[dict[str, Any]]:
        """Each row's `jsonl` record, with its `complaints` and `praise`. Given a `topic`, only those that name it."""
        if topic is not None and not any(topic in names.values() for names in self._summary.topics.names.values()):
            raise UserError(f"The report has no topic {topic!r}. Give a name just as it stands there.")
        return [
            result.to_dict() | fields | ({"columns": columns} if columns else {})
            for result, fields, columns in self._results(analysis=True).records()
            if topic is None or any(topic in fields[side] for side in SIDES)
        ]

    def save(self, path: PathLike) -> None:
        """Writes the report as its name asks: `.html`, `.xlsx` or `.json`."""
        chosen = self._format(path, "output")
        if chosen == "xlsx":
            sheets.write_report(path, self._summary, self._results(analysis=False))
            return
        with open_output(path) as stream:
            stream.writelines([page.render(self._summary, True)] if chosen == "html" else records.pieces(self._summary))

    def save_rows(self, path: PathLike) -> None:
        """Writes the table as `predict` would, in any of its formats, with each row's `complaints` and `praise`."""
        chosen = self._format(path, "rows")
        output.write(path, chosen, self._results(analysis=chosen not in output.TABLES))

    def save_to_label(self, path: PathLike) -> None:
        """Writes rows for people to label, as `.csv`, `.tsv` or `.xlsx`: the least sure, then a random sample."""
        sheets.write_to_label(path, self._format(path, "to_label"), self._summary)

    def _results(self, analysis: bool) -> output.Results:
        topics = self._summary.topics
        return self._summary.rows.results({name: topics.by_row(side) for name, side in SIDES.items()}, analysis)

    def _format(self, path: PathLike, flag: str) -> str:
        if os.path.isfile(path) and any(os.path.isfile(each) and os.path.samefile(each, path) for each in self._inputs):
            raise UserError(f"Saving to {path} would overwrite an input of this report. Choose another name.")
        return choose_format(path, flag)

    def __repr__(self) -> str:
        return console.printable(page.headline(self._summary))

    def _repr_html_(self) -> str:
        return page.render(self._summary, False)


class Deferred(NamedTuple):
    """How the command gives its model: `start` takes the texts, loads the model with its phrases, and runs it."""

    start: Callable[[Iterable[str]], tuple[Model, Iterable[Batch]]]


def _start(
    model: Model | PathLike | None, phrases: PathLike | Mapping[str, str] | None, texts: Iterable[str]
) -> tuple[Model, Iterable[Batch]]:
    loaded = models.load(model) if model is None or isinstance(model, str | os.PathLike) else model
    if phrases is not None:
        loaded = Corrected.of(loaded, read_phrases(phrases))
    return loaded, loaded.predict_batches(texts)


def _score(rows: Rows, model: Model, batches: Iterable[Batch], mentions: Mentions) -> tuple[np.ndarray, Counter[str]]:
    """Hands the model's phrases to `mentions`. Returns its probabilities, and counts the unscored rows."""
    probabilities, unscored = [np.zeros((0, len(model.labels)))], Counter[str]()
    with console.progress("Texts", len(rows)) as advance:
        for batch in rows.keep(model, batches):
            mentions.add(batch)
            probabilities.append(batch.probabilities)
            unscored.update(batch.reasons.values())
            advance(len(batch))
    if unscored.total() == len(rows):
        reasons = "".join(f" {count:,} are {reason}." for reason, count in unscored.items())
        raise UserError(
            f"{rows.table.name}: no row has a text that can be scored.{reasons} "
            "Check the file, or choose a column with --text_column."
        )
    return np.concatenate(probabilities), unscored


@flags_as_keywords()
def report(
    source: Source,
    model: Model | PathLike | Deferred | None = None,
    *,
    group_by: str | None = None,
    date_column: str | None = None,
    date_order: str | None = None,
    rating_column: str | None = None,
    topics: NamedTopics | None = None,
    labelled: Source | None = None,
    phrases: PathLike | Mapping[str, str] | None = None,
    **table: Any,
) -> Report:
    """Finds how many texts are negative or positive, what they complain about and praise, where and when.

    Args:
      source: A table's path, a data frame, dictionaries or texts.
      model: A loaded model, or what `phrasewise.load` takes. By default, the best bundled model.
      group_by: The column whose values are compared with each other. With several columns of texts, `question`.
      date_column: The column of dates.
      date_order: `dmy`, `mdy` or `ymd`, where dates such as 03/04/2024 leave it open.
      rating_column: The column of the writers' own ratings, which gives each topic its mean.
      topics: Your own topics: a table with `topic` and `words`, names, or a mapping of each name to a few words.
      labelled: A random sample of the same rows with a `label` column, by which the shares are corrected.
      phrases: Your own phrases, which overrule the model, as `phrasewise.load` takes them.
      **table: How to read the tables: `text_column`, `sheet`, `separator`, `encoding` and `input_format`, and for
        `labelled` also `label_column` and `label_map`.
    """
    options = TableOptions(**table)
    if date_order and not date_column:
        raise UserError("--date_order has no effect without --date_column. Leave it out.")
    if labelled is None and (options.label_column or options.label_map):
        raise UserError("--label_column and --label_map have no effect without --labelled. Leave them out.")
    named = {} if topics is None else read_topics(topics)

    # All that the user gave is read first, so that a mistake in it comes before the model's work.
    with open_table(source, dataclasses.replace(options, label_column="", label_map=""), labelled=False) as opened:
        asked = {"group_by": group_by, "date_column": date_column, "rating_column": rating_column}
        by_question = len(opened.layout.texts) > 1 and labels.fold(str(group_by or "question")) == "question"
        places: dict[str, int | None] = {"group_by": None} if by_question else {}
        places |= {flag: opened.find(str(name), flag) for flag, name in asked.items() if name and flag not in places}
        rows = Rows(opened, places.values())
    groups, dates, ratings = (rows.columns[places[flag]] if flag in places else None for flag in asked)
    if groups:
        group_by = "question" if (place := places["group_by"]) is None else opened.layout.columns[place]
        groups = read_groups(groups)
    days = read_dates(np.array(dates.values, object)[dates.numbers], date_order or "", opened.name) if dates else None
    rated = read_ratings(ratings, opened.name) if ratings else None
    loaded, batches = model.start(iter(rows)) if isinstance(model, Deferred) else _start(model, phrases, iter(rows))
    answers = None if labelled is None else labelling.Labelled(labelled, options, loaded.labels, group_by or "")
    if answers:
        answers.match(rows, groups)

    mentions = Mentions(around_all=bool(named))
    own, unscored = _score(rows, loaded, batches, mentions)
    classes, scored = answers.classes if answers else loaded.labels, own.sum(axis=1) > 0
    falls = np.array([labels.class_number(name, classes) for name in loaded.labels])
    probabilities = own @ np.eye(len(classes))[falls]
    sampled, picked = answers.split(scored, labelling.least_sure(probabilities, rows, ())) if answers else ({}, {})
    summary = Summary(
        name=Path(opened.name).name if isinstance(source, str | os.PathLike) else "",
        classes=classes,
        rows=rows,
        probabilities=probabilities,
        predicted=np.where(scored, falls[own.argmax(axis=1)], -1),
        unscored=unscored,
        topics=Topics(rows, mentions, named),
        sampled=sampled,
        picked=picked,
        group_by=group_by or None,
        group_column=groups,
        periods=cut_into_periods(np.where(scored, days, -1)) if days is not None and days[scored].max() >= 0 else None,
        ratings=rated,
    )
    inputs = (source, labelled, phrases, topics)
    return Report(summary, [each for each in inputs if isinstance(each, str | os.PathLike)])
