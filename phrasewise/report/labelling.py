"""People's labels: choosing the rows to ask about, and matching the answers to the report's rows."""

import contextlib
import dataclasses
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from phrasewise.report.rows import RowStore
from phrasewise.report.sources import Source, is_file, open_source
from phrasewise_core.data.tables import Table, TableOptions, report_skipped
from phrasewise_core.errors import UserError
from phrasewise_core.text import labels

LEAST_SURE, AT_RANDOM = "least sure", "at random"
COLUMNS = ("row", "text", "label", "chosen", "predicted_label")

_MOST_LEAST_SURE, _MOST_AT_RANDOM = 50, 200


class _Answer(NamedTuple):
    """One labelled row, with the cells that tell copies of a text apart."""

    label: str
    line: int
    row: str
    group: str | None
    picked: bool


def _key(text: str) -> str:
    """A text without the differences that a trip through a spreadsheet makes."""
    return "".join(unicodedata.normalize("NFC", text).split()).lstrip("'")


def _open(stack: contextlib.ExitStack, source: Source, options: TableOptions) -> Table:
    """Opens labelled rows that are laid out as the input is, or else as the sheet that a report writes."""
    own = TableOptions(label_column=options.label_column, label_map=options.label_map)
    if not is_file(source):
        return stack.enter_context(open_source(source, dataclasses.replace(own, text_column=options.text_column), True))
    if options != own and str(source) != "-":
        with contextlib.suppress(UserError), contextlib.ExitStack() as attempt:
            table = attempt.enter_context(open_source(source, own, True))
            if options.input_format == "text" or {"text", "chosen"} <= set(table.layout.columns):
                stack.push(attempt.pop_all())
                return table
    return stack.enter_context(open_source(source, own if options.input_format == "text" else options, True))


class Labelled:
    """Labels that people gave to some of a report's rows, which are found again by their text.

    Attributes:
      classes: The report's classes. They are the model's, without the *very* classes if no label has one, and with
        `neutral` if a label has it.
    """

    def __init__(self, source: Source, options: TableOptions, model_classes: Sequence[str], group_by: str) -> None:
        self._answers: dict[str, list[_Answer]] = defaultdict(list)
        self._rows: dict[str, list[tuple[int, int, str]]] = defaultdict(list)
        first_lines: dict[str, int] = {}
        with contextlib.ExitStack() as stack:
            table = _open(stack, source, options)
            self._name, layout = table.name, table.layout
            if layout.label is None:
                raise UserError(f"{table.name} has no column of labels. Add one called label.")
            for line, cells in table.rows:
                label, row = (
                    cells[layout.label].strip(),
                    dict(zip(map(labels.fold, layout.columns), cells, strict=True)),
                )
                if not (label and cells[layout.text].strip()):
                    table.skipped["without a text or a label"] += 1
                    continue
                first_lines.setdefault(label, line)
                group, picked = row.get(labels.fold(group_by)), labels.fold(row.get("chosen", "")) == LEAST_SURE
                answer = _Answer(label, line, row.get("row", "").strip(), group and group.strip(), picked)
                self._answers[_key(cells[layout.text])].append(answer)
        if not first_lines:
            raise UserError(f"{self._name} has no row with both a text and a label. Fill in its label column.")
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

    def see(self, index: int, number: int, text: str, group: str) -> None:
        """Notes a row of the input: its index in the report, its number in the file, its text and its group."""
        if (key := _key(text)) in self._answers:
            self._rows[key].append((index, number, group))

    def match(self, count: int, least_sure: Collection[int]) -> tuple[dict[int, int], dict[int, int]]:
        """Gives each label a row of its own.

        The least sure rows are no random sample, so they cannot speak for the others. They are known by the sheet's
        `chosen` column or, without it, by far more of them being labelled than chance allows.

        Args:
          count: How many rows the report has.
          least_sure: The indices of the rows that the model is least sure of.

        Returns:
          The class of each randomly sampled row by its index, and the same for the others.
        """
        found: dict[int, _Answer] = {}
        skipped: Counter[str] = Counter()
        chance = np.random.default_rng(0)
        for key, answers in self._answers.items():
            copies = self._rows.get(key, [])
            free = {copies[place][1]: copies[place] for place in chance.permutation(len(copies))}
            for answer in answers:
                fitting = (number for number, (_, _, group) in free.items() if group == answer.group)
                stated = int(answer.row) if answer.row.isdecimal() and len(answer.row) < 12 else 0
                if number := stated if stated in free else next(fitting, next(iter(free), 0)):
                    found[free.pop(number)[0]] = answer
                else:
                    skipped["labelled twice" if copies else "whose text is not in the input"] += 1
        if len(found) < skipped["whose text is not in the input"]:
            line = next(answers[0].line for key, answers in self._answers.items() if key not in self._rows)
            raise UserError(
                f"{self._name}, line {line}: this text and most of the others are not in the input. "
                "Only labels for a sample of the same rows can correct its shares."
            )
        report_skipped(self._name, skipped)
        picked = {index for index, answer in found.items() if answer.picked}
        doubted = found.keys() & least_sure
        if picked or len(doubted) > 4 + 3 * len(least_sure) * len(found) / count:
            picked |= doubted
        classes = {index: self._numbers[found[index].label] for index in sorted(found)}
        return {i: n for i, n in classes.items() if i not in picked}, {i: classes[i] for i in picked}


def _classes(model_classes: Sequence[str], given: set[str]) -> tuple[str, ...]:
    kept = set(model_classes)
    if not given & {labels.FIVE[0], labels.FIVE[-1]}:
        kept = {name.removeprefix("very ") if name in labels.FIVE else name for name in kept}
    kept |= given & {"neutral"}
    return tuple(model_classes) if kept == set(model_classes) else labels.choose_classes(kept, 0)


def least_sure(probabilities: Float[np.ndarray, "rows classes"], rows: RowStore, known: Collection[int]) -> list[int]:
    """The indices of the rows whose two likeliest classes are closest, without copies of a text or `known` rows."""
    ranked = np.sort(probabilities, axis=1)
    most = min(_MOST_LEAST_SURE, -(-len(rows) // 5))
    chosen: dict[str, int] = {}
    for index in np.argsort(ranked[:, -1] - ranked[:, -2], kind="stable").tolist():
        if index not in known:
            chosen.setdefault(_key(rows[index].text), index)
        if len(chosen) == most:
            break
    return list(chosen.values())


def at_random(count: int, known: Collection[int]) -> list[int]:
    """The indices of a seeded random sample, in an order in which any first part is a random sample too."""
    drawn = np.random.default_rng(0).permutation(count)[: _MOST_AT_RANDOM + len(known)].tolist()
    return [index for index in drawn if index not in known][:_MOST_AT_RANDOM]
