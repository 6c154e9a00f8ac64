"""Writing predictions so that users' text stays text."""

import csv
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from phrasewise_core.io.console import printable
from phrasewise_core.text.labels import FIVE

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PLAIN_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_CONTROL = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Blue against orange, from the 256 colours that terminals have. Bold marks the "very" classes.
_TERMINAL_COLOURS = dict(zip(FIVE, ("1;38;5;202", "38;5;208", "", "38;5;39", "1;38;5;33"), strict=True))


def spreadsheet_cell(text: str) -> str:
    """Puts an apostrophe before anything that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def paint(text: str, label: str, colour: bool) -> str:
    """Text made safe for a terminal and, with `colour`, tinted by polarity."""
    code = _TERMINAL_COLOURS.get(label) if colour else None
    return f"\x1b[{code}m{printable(text)}\x1b[0m" if code else printable(text)


def headline(prediction: Any, colour: bool) -> str:
    return f"{paint(prediction.label, prediction.label, colour)} ({prediction.probabilities[prediction.label]:.0%})"


def write_csv(
    stream: IO[str], columns: Sequence[str], classes: Sequence[str], rows: Iterable[tuple[list[str], list[float]]]
) -> None:
    """The input's cells, then the label and the probabilities. An input column of the same name gets a prefix."""
    added = ["predicted_label", *(f"p_{name}" for name in classes)]
    header = list(columns)
    for number in range(len(header)):
        while header[number] in added or (header[number] != columns[number] and header[number] in columns):
            header[number] = f"input_{header[number]}"
    guard = (lambda cell: printable(spreadsheet_cell(cell))) if stream.isatty() else spreadsheet_cell
    names = [guard(name) for name in classes]
    rows = iter(rows)
    first = list(itertools.islice(rows, 1))  # An input that fails at once leaves no header behind.
    writer = csv.writer(stream)
    writer.writerow(map(guard, header + added))
    writer.writerows(
        [*map(guard, cells), names[shares.index(max(shares))], *map("{:.7f}".format, shares)]
        for cells, shares in itertools.chain(first, rows)
    )


def json_lines(predictions: Iterable[Any]) -> Iterator[str]:
    for prediction in predictions:
        line = json.dumps(prediction.to_dict(), ensure_ascii=False)
        yield _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", line) + "\n"
