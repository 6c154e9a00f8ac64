"""Texts with their labels and marks, as the JSON Lines that training reads."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from phrasewise_core.data.datasets import load_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.io.files import write_text
from phrasewise_core.protocols import Span

TEXTS = Path(__file__).parent / "texts"

_LABELS = {"+": "positive", "-": "negative", "0": "neutral", "?": ""}
_MARK = re.compile(r"\[([+-])([^\[\]{}]+)\](\d*)|\{([^\[\]{}]+)\}")


class Record(NamedTuple):
    """`label` is empty for a text that has none, and `spans` None for one that nobody marked."""

    text: str
    label: str = ""
    spans: tuple[Span, ...] | None = None


def parse(line: str) -> Record:
    """One line of texts/, whose README gives the format."""
    sign, _, marked = line.partition(" ")
    text, place, targets, phrases = "", 0, [], []
    for mark in _MARK.finditer(marked):
        start = len(text) + mark.start() - place
        text, place = text + marked[place : mark.start()] + (mark[2] or mark[4]), mark.end()
        if mark[4]:
            targets.append((start, len(text)))
        else:
            phrases += [(start, len(text), _LABELS[mark[1]], int(link)) for link in mark[3] or "0"]
    text += marked[place:]
    if sign not in _LABELS or re.search(r"[\[\]{}]", text) or any(link > len(targets) for *_, link in phrases):
        raise ValueError(f"Malformed: {line}")
    spans = (Span(start, end, label, targets[link - 1] if link else None) for start, end, label, link in phrases)
    return Record(text, _LABELS[sign], tuple(spans))


def written() -> dict[str, list[Record]]:
    """Our model-written texts, by their file's name."""
    paths = sorted(TEXTS.glob("*.txt"))
    return {path.stem: list(map(parse, path.read_text("utf-8").splitlines())) for path in paths}


def public(name: str) -> list[Record]:
    """A public set, with five classes folded to three. Marked texts without a label take their marks' one sign."""
    examples, records = load_examples(name, TableOptions(), marked=True), []
    for text, label, spans in zip(examples.texts, examples.labels, examples.spans, strict=True):
        signs = {span.label for span in spans or ()}
        agreed = signs.pop() if len(signs) == 1 and "neutral" not in signs else ""
        records.append(Record(text, label.removeprefix("very ") or agreed, spans))
    return records


def all_public(names: Iterable[str], split: str = "") -> list[Record]:
    """Several public sets, or one split of each, end to end."""
    return [record for name in names for record in public(f"{name}:{split}" if split else name)]


def _as_json(record: Record) -> dict[str, Any]:
    def place(start: int, end: int) -> dict[str, Any]:
        return {"start": start, "end": end}

    spans = [
        place(span.start, span.end) | {"label": span.label} | ({"target": place(*span.target)} if span.target else {})
        for span in record.spans or ()
    ]
    return {"text": record.text, "label": record.label, "spans": None if record.spans is None else spans}


def write(path: Path, records: Iterable[Record]) -> None:
    write_text(path, "".join(json.dumps(_as_json(record)) + "\n" for record in records))
