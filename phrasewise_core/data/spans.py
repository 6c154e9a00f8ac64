"""Marked spans: the stretches of a text that people gave a polarity, as JSON Lines files hold them."""

import json
import re
from typing import Any

from phrasewise_core.errors import UserError
from phrasewise_core.protocols import Span
from phrasewise_core.text import labels

_EXAMPLE = '[{"start": 0, "end": 4, "label": "positive"}]'
_POLARITY = re.compile(r'"label":\s*"(?i:pos|neg|neu)')


def are_polar(cell: str) -> bool:
    """Whether a `spans` cell marks polarity. Other tools use the same key for names and the like."""
    return bool(_POLARITY.search(cell))


def parse_spans(cell: str, text: str, place: str) -> tuple[Span, ...] | None:
    """Reads and checks the `spans` of one row.

    Args:
      cell: The spans as JSON, or nothing.
      text: The row's text, into which the offsets point.
      place: The file and the line, for messages.

    Returns:
      The spans in the file's order. An empty tuple says that someone looked and marked nothing,
      and None that the row has no `spans`.
    """
    if not cell.strip():
        return None
    try:
        entries = json.loads(cell)
    except (ValueError, RecursionError):
        entries = None
    if not isinstance(entries, list):
        raise UserError(f"{place}: the spans are not a list. Write them as in {_EXAMPLE}.")
    spans = []
    for entry in entries:
        start, end = _offsets(entry, text, place, "span")
        label = labels.standard_name(str(entry.get("label")))
        if label is None:
            raise UserError(
                f"{place}: the span from {start} to {end} has the label {entry.get('label')!r}. "
                "Label it negative, neutral or positive."
            )
        target = None if entry.get("target") is None else _offsets(entry["target"], text, place, "target")
        spans.append(Span(start, end, label.removeprefix("very "), target, str(entry.get("category") or "")))
    return tuple(spans)


def _whole(value: Any) -> int | None:
    """An offset as an integer. One that passed through a spreadsheet may be written 5.0 or "5"."""
    if type(value) is int:
        return value
    number = labels.number_in(str(value))
    return int(number) if number is not None and number.is_integer() else None


def _offsets(entry: Any, text: str, place: str, kind: str) -> tuple[int, int]:
    """The start and end of a span or a target, which must cover some of the text."""
    start, end = (_whole(entry.get(key)) if isinstance(entry, dict) else None for key in ("start", "end"))
    if start is None or end is None:
        raise UserError(f"{place}: a {kind} needs whole numbers for its start and end, as in {_EXAMPLE}.")
    if not 0 <= start < end <= len(text):
        cause = "is empty" if start >= end else f"lies outside its text of {len(text)} characters"
        raise UserError(
            f"{place}: the {kind} from {start} to {end} {cause}. "
            "Count Unicode code points from 0, with the end just past the last one."
        )
    return start, end
