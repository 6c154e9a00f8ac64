"""Labelled texts: read from a table, matched to classes, and split."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Bool, Int

from phrasewise_core.data.tables import TableOptions, open_table, report_skipped
from phrasewise_core.errors import UserError
from phrasewise_core.io.files import PathLike, value_hash
from phrasewise_core.limits import check_text
from phrasewise_core.text import labels

_MIN_ROWS = 8
_MAX_CLASSES = 20


@dataclasses.dataclass(frozen=True)
class Examples:
    """Texts with their class names and their lines in `name`. `skipped` counts rows by reason."""

    name: str
    texts: list[str]
    labels: list[str]
    lines: list[int]
    skipped: Counter[str] = dataclasses.field(default_factory=Counter)

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        texts, names, lines = self.texts + other.texts, self.labels + other.labels, self.lines + other.lines
        return Examples(self.name, texts, names, lines, self.skipped + other.skipped)

    @property
    def hash(self) -> str:
        return value_hash([self.texts, self.labels])

    def keep(self, mask: Iterable[bool], reason: str = "") -> "Examples":
        """The rows in `mask`. With a reason, the others are reported and counted as skipped."""
        rows = [row for row, kept in enumerate(mask) if kept]
        dropped = Counter({reason: len(self) - len(rows)} if reason else {})
        report_skipped(self.name, dropped)
        texts, names = [self.texts[row] for row in rows], [self.labels[row] for row in rows]
        return Examples(self.name, texts, names, [self.lines[row] for row in rows], self.skipped + dropped)

    def within(self, classes: Sequence[str]) -> "Examples":
        """The same rows under these classes' names, less the neutral ones if there is no such class."""
        renamed = {}
        for name in dict.fromkeys(self.labels):
            number = labels.class_number(name, classes)
            if number is None:
                raise UserError(
                    f"{self.name}, line {self.lines[self.labels.index(name)]}: the label {name!r} is none of "
                    f"the model's ({', '.join(classes)}). Correct it, or rename it with --label_map=OLD:NEW."
                )
            renamed[name] = classes[number] if number >= 0 else ""
        names = [renamed[name] for name in self.labels]
        found = dataclasses.replace(self, labels=names).keep(map(bool, names), "labelled neutral")
        if not found:
            raise UserError(f"{self.name} has no row labelled {' or '.join(classes)}. Check the label column.")
        return found

    def numbers(self, classes: Sequence[str]) -> Int[np.ndarray, "texts"]:
        return np.array([classes.index(name) for name in self.labels], np.int32)

    def without(self, others: Iterable["Examples"]) -> "Examples":
        """Drops the texts that are also in a held-out split, whatever their case and spacing."""
        held = {_squeezed(text) for other in others for text in other.texts}
        return self.keep((_squeezed(text) not in held for text in self.texts), "also in dev or test")


def _squeezed(text: str) -> str:
    return "".join(text.casefold().split())


def read_examples(path: PathLike, options: TableOptions) -> Examples:
    with open_table(path, options, labelled=True) as table:
        if table.layout.label is None:
            raise UserError(f"{table.name} has no label column. Name it with --label_column.")
        texts, raw, lines = [], [], []
        first_lines: dict[str, int] = {}
        for line, cells in table.rows:
            text, label = cells[table.layout.text], cells[table.layout.label].strip()
            if text.strip().casefold() == "not available":
                table.skipped["marked Not Available"] += 1
            elif not (text.strip() and label):
                table.skipped["without a text or a label"] += 1
            else:
                texts.append(check_text(text, f"{table.name}, line {line}"))
                raw.append(label)
                lines.append(line)
                first_lines.setdefault(label, line)
    report_skipped(table.name, table.skipped)
    if not texts:
        raise UserError(f"{table.name} has no row with both a text and a label. Check the columns.")
    names = labels.name_labels(first_lines, options.label_map, table.name)
    return Examples(table.name, texts, [names[label] for label in raw], lines, table.skipped)


def check_trainable(name: str, rows: int, found: set[str]) -> None:
    if rows < _MIN_ROWS:
        raise UserError(f"{name} has only {rows} usable rows. Training needs at least {_MIN_ROWS}; hundreds do better.")
    if len(found) < 2:
        raise UserError(f"{name} has only one class, {min(found)}. Training needs rows of at least two.")
    if len(found) > _MAX_CLASSES:
        raise UserError(
            f"{name} has {len(found)} different labels, over the limit of {_MAX_CLASSES}. Check --label_column."
        )


def hold_out(strata: Sequence[object], share: float) -> Bool[np.ndarray, "rows"]:
    """Marks about `share` of each stratum, never its only row. The choice is the same for every seed."""
    held = np.zeros(len(strata), bool)
    names = np.array(strata)
    for name in np.unique(names):
        rows = np.random.default_rng(0).permutation(np.flatnonzero(names == name))
        held[rows[: min(len(rows) - 1, max(1, round(share * len(rows))))]] = True
    return held
