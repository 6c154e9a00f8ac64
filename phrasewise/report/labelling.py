"""People's labels: choosing the rows to ask about, and matching the answers to the report's rows."""

import contextlib
import dataclasses
import itertools
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from phrasewise.report.rows import Column, Rows
from phrasewise_core.data.tables import Source, Table, TableOptions, open_table, report_skipped
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.text import labels

SHEET, LEAST_SURE, AT_RANDOM = "To label", "least sure", "at random"
COLUMNS = ("row", "text", "label", "chosen", "predicted_label")

_MOST_LEAST_SURE = 50
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9]+")


class _Answer(NamedTuple):
    """One labelled row, with the cells that tell copies of a text apart. `row` is 0 if it is not stated."""

    label: str
    line: int
    text: str
    row: int
    group: str | None
    picked: bool


def _key(text: str) -> str:
    """What a trip through a spreadsheet leaves of a text. One that saves in an old code page spoils all but ASCII."""
    text = unicodedata.normalize("NFC", text)
    plain = _NOT_PLAIN.sub("", text)
    return plain if 3 * len(plain) > len(text) else "".join(text.split()).lstrip("'")


def _could_become(text: str, saved: str) -> bool:
    """Whether a spreadsheet may have saved one text as the other. One without letters may be anything, as 10/10 is."""
    before, after = (re.sub("[^a-z]+", "", unicodedata.normalize("NFC", each).lower()) for each in (text, saved))
    return before in ("", after)


def _open(stack: contextlib.ExitStack, source: Source, options: TableOptions) -> Table:
    """Opens the rows to label that a report wrote, however Excel saved them, or else a table like the input."""
    own = TableOptions("text", options.label_column, options.label_map)
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):
        for stated in ({"sheet": SHEET}, {}, {"encoding": "cp1252"}):
            with contextlib.suppress(UserError), contextlib.ExitStack() as attempt:
                table = attempt.enter_context(open_table(source, dataclasses.replace(own, **stated), True, quiet=True))
                if "chosen" in table.layout.columns:
                    stack.push(attempt.pop_all())
                    return table
        if options.input_format != "text":
            own = dataclasses.replace(options, sheet="")
    texts = options.text_columns if len(options.text_columns) == 1 else ""
    return stack.enter_context(open_table(source, dataclasses.replace(own, text_column=texts), True))


class Labelled:
    """Labels that people gave to some of a report's rows, which are found again by their text.

    Attributes:
      classes: The report's classes. They are the model's, without the *very* classes if no label has one, and with
        `neutral` if a label has it.
    """

    def __init__(self, source: Source, options: TableOptions, model_classes: Sequence[str], group_by: str) -> None:
        self._answers: list[_Answer] = []
        self._found: dict[int, _Answer] = {}
        with contextlib.ExitStack() as stack:
            table = _open(stack, source, options)
            self._name, layout = table.name, table.layout
            if layout.label is None:
                raise UserError(f"{table.name} has no column of labels. Add one called label.")
            for line, cells in table.rows:
                if not ((label := cells[layout.label].strip()) and cells[layout.text].strip()):
                    table.skipped["without a text or a label"] += 1
                    continue
                named = {labels.fold(name): cell.strip() for name, cell in zip(layout.columns, cells, strict=True)}
                row, picked = labels.number_in(named.get("row", "")), labels.fold(named.get("chosen", "")) == LEAST_SURE
                group = named.get(labels.fold(group_by))
                self._answers.append(_Answer(label, line, cells[layout.text], int(row or 0), group, picked))
        if not self._answers:
            raise UserError(f"{self._name} has no row with both a text and a label. Fill in its label column.")
        first_lines = {answer.label: answer.line for answer in reversed(self._answers)}
        names = labels.name_labels(first_lines, options.label_map, self._name)
        self.classes = _classes(model_classes, set(names.values()))
        self._numbers = {}
        for label, name in names.items():
            if (number := labels.class_number(name, self.classes)) is None:
                raise UserError(
                    f"{self._name}, line {first_lines[label]}: the label {label!r} is none of "
                    f"{', '.join(self.classes)}. Correct it, or rename it with --label_map=OLD:NEW."
                )
            self._numbers[label] = number

    def match(self, rows: Rows, groups: Column | None) -> None:
        """Gives each label a row of its own: the one that it states, else a copy of its text, in its group if any is.

        Raises:
          UserError: If a labelled text is not in the input. Leaving it out could skew the sample.
        """
        keys, copies = {_key(answer.text) for answer in self._answers}, defaultdict(list)
        for index, key in enumerate(map(_key, rows)):
            if key in keys:
                copies[key].append(index)
        chance = np.random.default_rng(0)
        for indices in copies.values():
            chance.shuffle(indices)
        for answer in self._answers:
            same = copies[_key(answer.text)]
            stated = np.flatnonzero(rows.numbers == answer.row).tolist()
            stated = [n for n in stated if _could_become(rows[n], answer.text)]
            if not (same or stated):
                raise UserError(
                    f"{self._name}, line {answer.line}: the text {answer.text[:60]!r} is not in the input. Only a "
                    "sample of the same rows can correct its shares, so restore the text or the input."
                )
            grouped = (n for n in same if groups and groups.values[groups.numbers[n]] == answer.group)
            fitting = itertools.chain([n for n in stated if n in same or not same], grouped, same)
            self._found |= dict.fromkeys(itertools.islice((n for n in fitting if n not in self._found), 1), answer)

    def split(self, scored: Bool[np.ndarray, "rows"], doubted: Collection[int]) -> tuple[dict[int, int], ...]:
        """The class of each randomly sampled row by its index, and the same for the other labelled rows.

        The rows that the model is least sure of, the `doubted`, are no random sample, so they cannot speak for the
        others. They are known by the sheet's `chosen` column or by far more of them being labelled than chance allows.
        """
        classes = {index: self._numbers[self._found[index].label] for index in sorted(self._found) if scored[index]}
        report_skipped(self._name, Counter({"labelled twice or unscored": len(self._answers) - len(classes)}))
        picked, both = {index for index in classes if self._found[index].picked}, classes.keys() & doubted
        if picked or len(both) > 4 + 3 * len(doubted) * len(classes) / scored.sum():
            picked |= both
        if picked and len(picked) == len(classes):
            log.warning(
                "The labelled rows are those that the model is least sure of, which cannot speak for the others. "
                "They count with their own labels; to correct the shares, also label rows chosen at random."
            )
        return {i: n for i, n in classes.items() if i not in picked}, {i: classes[i] for i in picked}


def _classes(model_classes: Sequence[str], given: set[str]) -> tuple[str, ...]:
    kept = set(model_classes)
    if not given & {labels.FIVE[0], labels.FIVE[-1]}:
        kept = {name.removeprefix("very ") if name in labels.FIVE else name for name in kept}
    kept |= given & {"neutral"}
    return tuple(model_classes) if kept == set(model_classes) else labels.choose_classes(kept, 0)


def least_sure(probabilities: Float[np.ndarray, "rows classes"], rows: Rows, known: Collection[int]) -> list[int]:
    """The indices of the scored rows whose two likeliest classes are closest, without copies or `known` rows."""
    scored = np.flatnonzero(probabilities.any(axis=1))
    ranked, most = np.sort(probabilities[scored], axis=1), min(_MOST_LEAST_SURE, -(-len(scored) // 5))
    chosen: dict[int, int] = {}
    for index in scored[np.argsort(ranked[:, -1] - ranked[:, -2], kind="stable")].tolist():
        if index not in known:
            chosen.setdefault(rows.fingerprints[index], index)
        if len(chosen) == most:
            break
    return list(chosen.values())
