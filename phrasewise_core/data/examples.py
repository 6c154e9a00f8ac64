"""Labelled texts: read from a table, matched to classes, and split."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Bool, Int

from phrasewise_core.data.spans import are_polar, parse_spans
from phrasewise_core.data.tables import TableOptions, open_table, report_skipped
from phrasewise_core.errors import UserError
from phrasewise_core.io.files import PathLike, value_hash
from phrasewise_core.limits import MAX_TEXT_CHARACTERS
from phrasewise_core.protocols import Span
from phrasewise_core.text import labels

_MIN_ROWS = 8
_MAX_CLASSES = 20
_DELETED = "not available"  # What SemEval's download script writes for a tweet that is gone.
_NO_LABEL = frozenset(["NA", "NaN", "nan", "NULL", "null", "#N/A", "<NA>"])  # An empty cell, as programs write one.


@dataclasses.dataclass(frozen=True)
class Examples:
    """Labelled texts, as parallel lists.

    Attributes:
      name: The file or data set that they came from.
      texts: The texts.
      labels: Each text's class name, or "" for a text that has only marked spans.
      lines: Each text's line in its file. Left out, they count from 1.
      skipped: How many rows were left out, by reason.
      spans: Each text's marked spans, or None where nobody marked it. Left out, it is None for every text.
    """

    name: str
    texts: list[str]
    labels: list[str]
    lines: list[int] = dataclasses.field(default_factory=list)
    skipped: Counter[str] = dataclasses.field(default_factory=Counter)
    spans: list[tuple[Span, ...] | None] = dataclasses.field(default_factory=list)

    def __post_init__(self) -> None:
        object.__setattr__(self, "lines", self.lines or list(range(1, len(self.texts) + 1)))
        object.__setattr__(self, "spans", self.spans or [None] * len(self.texts))

    def __len__(self) -> int:
        return len(self.texts)

    def __add__(self, other: "Examples") -> "Examples":
        texts, names, lines = self.texts + other.texts, self.labels + other.labels, self.lines + other.lines
        return Examples(self.name, texts, names, lines, self.skipped + other.skipped, self.spans + other.spans)

    @property
    def hash(self) -> str:
        """A fingerprint of the texts, the labels and any spans, by which a run knows its data again."""
        marks = [self.spans] if any(spans is not None for spans in self.spans) else []
        return value_hash([self.texts, self.labels, *marks])

    def keep(self, mask: Iterable[bool], reason: str = "") -> "Examples":
        """The rows that `mask` marks. Given a reason, the others are logged and counted as skipped."""
        rows = [row for row, kept in enumerate(mask) if kept]
        dropped = Counter({reason: len(self) - len(rows)} if reason else {})
        report_skipped(self.name, dropped)
        texts, names = [self.texts[row] for row in rows], [self.labels[row] for row in rows]
        lines, spans = [self.lines[row] for row in rows], [self.spans[row] for row in rows]
        return Examples(self.name, texts, names, lines, self.skipped + dropped, spans)

    def within(self, classes: Sequence[str]) -> "Examples":
        """Renames the labels to a model's classes.

        `very` is dropped where the model lacks it, and neutral rows are skipped where it has no such class.
        Rows without a label stay.

        Raises:
          UserError: If a label fits no class.
        """
        renamed = {"": ""}
        for name in dict.fromkeys(filter(None, self.labels)):
            number = labels.class_number(name, classes)
            if number is None:
                raise UserError(
                    f"{self.name}, line {self.lines[self.labels.index(name)]}: the label {name!r} is none of "
                    f"the model's ({', '.join(classes)}). Correct it, or rename it with --label_map=OLD:NEW."
                )
            renamed[name] = classes[number] if number >= 0 else ""
        names = [renamed[name] for name in self.labels]
        kept = [bool(new) or not old for old, new in zip(self.labels, names, strict=True)]
        examples = dataclasses.replace(self, labels=names).keep(kept, "labelled neutral")
        if not examples:
            raise UserError(f"{self.name} has no row labelled {' or '.join(classes)}. Check the label column.")
        return examples

    def numbers(self, classes: Sequence[str]) -> Int[np.ndarray, "texts"]:
        """Each text's place in `classes`, or -1 for a text without a label."""
        return np.array([classes.index(name) if name else -1 for name in self.labels], np.int32)

    def without(self, others: Iterable["Examples"]) -> "Examples":
        """Drops the texts that are also in a held-out split, whatever their case and spacing."""
        held = {squeezed(text) for other in others for text in other.texts}
        return self.keep((squeezed(text) not in held for text in self.texts), "also in dev or test")


def squeezed(text: str) -> str:
    """What two copies of a text have in common, whatever their case and spacing."""
    return "".join(text.casefold().split())


def read_examples(path: PathLike, options: TableOptions, marked: bool = False) -> Examples:
    """Reads a labelled table into memory, skipping and counting the rows that lack a text or a label.

    Args:
      path: The file, or `-` for standard input.
      options: What the user stated about it.
      marked: Whether to keep a row that has marked spans but no label. Its label is "".
    """
    texts, raw, lines = [], [], []
    spans: list[tuple[Span, ...] | None] = []
    first_lines: dict[str, int] = {}
    with open_table(path, options, labelled=True) as table:
        name, layout = table.name, table.layout
        if layout.label is None and not marked:
            raise UserError(
                f"{name} has marked spans but no label for any whole text, which this model needs. "
                'Give each row a "label".'
            )
        for line, cells in table.rows:
            text, marks = cells[layout.text], None
            label = "" if layout.label is None else cells[layout.label].strip()
            if layout.spans is not None and (marked or cells[layout.spans] == "[]" or are_polar(cells[layout.spans])):
                marks = parse_spans(cells[layout.spans], text, f"{name}, line {line}")
            bare = text.strip()
            if not bare:
                table.skipped["without a text"] += 1
            elif len(bare) == len(_DELETED) and bare.casefold() == _DELETED:
                table.skipped["marked Not Available"] += 1
            elif len(text) > MAX_TEXT_CHARACTERS:
                table.skipped["too long"] += 1
            elif (not label or label in _NO_LABEL) and not (marked and marks is not None):
                table.skipped["without a label"] += 1
            else:
                texts.append(text)
                raw.append(label)
                lines.append(line)
                spans.append(marks)
                first_lines.setdefault(label, line)
    if not texts:
        raise UserError(f"{name} has no row with both a text and a label. Check the columns.")
    unlabelled = {label: "" for label in ("", *_NO_LABEL) if first_lines.pop(label, None)}
    names = labels.name_labels(first_lines, options.label_map, name) | unlabelled
    return Examples(
        name, texts, [names[label] for label in raw], lines, table.skipped, spans if marked or any(spans) else []
    )


def check_trainable(name: str, rows: int, classes: set[str]) -> None:
    """Refuses too few rows, a single class or too many. Rows that have only spans need no class."""
    if rows < _MIN_ROWS:
        raise UserError(f"{name} has only {rows} usable rows. Training needs at least {_MIN_ROWS}; hundreds do better.")
    classes = classes - {""}
    if len(classes) == 1:
        raise UserError(f"{name} has only one class, {min(classes)}. Training needs rows of at least two.")
    if len(classes) > _MAX_CLASSES:
        raise UserError(
            f"{name} has {len(classes)} different labels, over the limit of {_MAX_CLASSES}. Check --label_column."
        )


def hold_out(strata: Sequence[object], share: float) -> Bool[np.ndarray, "rows"]:
    """Chooses rows for a dev split, the same ones for every seed.

    Args:
      strata: Each row's group, such as its label. Every group gives its share, but never its only row.
      share: The fraction to hold out.

    Returns:
      A mask that marks the held-out rows.
    """
    held = np.zeros(len(strata), bool)
    names = np.array(strata)
    for name in np.unique(names):
        rows = np.random.default_rng(0).permutation(np.flatnonzero(names == name))
        held[rows[: min(len(rows) - 1, max(1, round(share * len(rows))))]] = True
    return held
