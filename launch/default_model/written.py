"""Reads the model-labelled texts in texts/, whose README gives their format."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from phrasewise_core.protocols import Span

FOLDER = Path(__file__).parent / "texts"
LABELS = {"+": "positive", "-": "negative", "0": "neutral", "?": ""}

_SIGNS = {name: sign for sign, name in LABELS.items()}
_MARK = re.compile(r"\[([+-])([^\[\]{}]+)\](\d?)|\{([^\[\]{}]+)\}")


def parse(line: str) -> dict[str, Any]:
    """One line as a record of marked spans, such as `phrasewise evaluate` reads."""
    label, _, marked = line.partition(" ")
    text, place, targets, spans = "", 0, [], []
    for mark in _MARK.finditer(marked):
        text += marked[place : mark.start()]
        span = {"start": len(text), "end": len(text) + len(mark[2] or mark[4])}
        text, place = text + (mark[2] or mark[4]), mark.end()
        if mark[4]:
            targets.append(span)
        else:
            spans.append((span | {"label": LABELS[mark[1]]}, int(mark[3] or 0)))
    text += marked[place:]
    if label not in LABELS or re.search(r"[\[\]{}]", text) or any(link > len(targets) for _, link in spans):
        raise ValueError(f"Malformed: {line}")
    linked = [span | ({"target": targets[link - 1]} if link else {}) for span, link in spans]
    return {"text": text, "label": LABELS[label], "spans": linked}


def to_line(text: str, spans: Sequence[Span]) -> str:
    """A text with people's signed spans as a line, labelled by their sign if they agree. Empty if marks overlap."""
    signed = {span[:2]: span for span in reversed(spans) if span.label != "neutral"}
    targets = sorted({span.target for span in signed.values() if span.target})
    marks = {place: "{%s}" for place in targets} | {
        place: f"[{_SIGNS[span.label]}%s]{targets.index(span.target) + 1 if span.target else ''}"
        for place, span in signed.items()
    }
    line, done = "", 0
    for (start, end), mark in sorted(marks.items()):
        if start < done or len(marks) < len(targets) + len(signed) or re.search(r"[\[\]{}]", text):
            return ""
        line, done = line + text[done:start] + mark % text[start:end], end
    signs = {_SIGNS[span.label] for span in signed.values()}
    return f"{signs.pop() if len(signs) == 1 else '?'} {line}{text[done:]}"


def lines(folder: str = "*") -> Iterator[str]:
    """The lines of `both`, which the teacher reads too, of `student`, or by default of all."""
    for path in sorted(FOLDER.glob(f"{folder}/*.txt")):
        yield from path.read_text("utf-8").splitlines()
