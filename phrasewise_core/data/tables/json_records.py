"""JSON as a stream of records: an object a line, an array of them, or one object that holds the table.

The standard decoder parses each record. Unlike ijson, it takes the `NaN` that Python writes for a missing value.
"""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

from phrasewise_core.data.tables.cells import has_text_name
from phrasewise_core.errors import UserError

_BETWEEN = re.compile(r"[\s,\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)
_REMEDY = 'Write each record as in {"text": "..."}, and check that the file is whole.'


def _values(blocks: Iterator[str], name: str) -> Iterator[tuple[int, Any]]:
    """Yields each value at the top of a file with its line, and the items of an array one by one."""
    text, place, line, counted, in_array, first = "", 0, 1, 0, False, True
    while True:
        place = _BETWEEN.match(text, place).end()  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, place), place
        if text.startswith("]" if in_array else "[", place) and (in_array or first):
            place, in_array, first = place + 1, not in_array, False
            continue
        try:
            value, place = _DECODER.raw_decode(text, place)
        except (ValueError, RecursionError) as error:
            # The value may go on in the next block. Doubling what is held parses a long one only a few times.
            cause, at, more = getattr(error, "msg", "too large"), getattr(error, "pos", place), ""
            if cause.startswith("Unterminated") or len(text) - at < len("\\ud83d\\ude00"):
                while len(more) <= len(text) - place and (block := next(blocks, "")):
                    more += block
            if more:
                text, place, counted = text[place:] + more, 0, 0
                continue
            if place == len(text) and not in_array:
                return
            cause = f"{cause.removesuffix(' at')} at {text[at : at + 20]!r}" if text[at:] else "it is cut off"
            raise UserError(f"{name}, line {line}: not valid JSON ({cause}). {_REMEDY}") from error
        first = False
        yield line, value


def json_records(blocks: Iterator[str], name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yields each record of a file, given as blocks of text, with its line. A bare string is a record's `text`."""
    values = _values(blocks, name)
    head = list(itertools.islice(values, 2))
    if len(head) == 1 and (inner := _inner_table(head[0][1])) is not None:
        head = [(head[0][0], record) for record in inner]
    for line, value in itertools.chain(head, values):
        if not isinstance(value, dict | str):
            raise UserError(f"{name}, line {line}: not a JSON object. {_REMEDY}")
        yield line, value if isinstance(value, dict) else {"text": value}


def _inner_table(document: Any) -> list[Any] | None:
    """The records of a file's only object, if it is a table as APIs and pandas write one and not itself a record."""
    if not isinstance(document, dict) or not document or isinstance(document.get("text"), str):
        return None
    parts, names, rows = list(document.values()), document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if all(isinstance(part, dict) and all(map(str.isdecimal, part)) for part in parts):
        index = dict.fromkeys(key for part in parts for key in part)
        return [{column: part.get(key) for column, part in document.items()} for key in index]
    if all(map(str.isdecimal, document)):
        return parts
    lists = [part for part in parts if isinstance(part, list) and part]
    if len(tables := [part for part in lists if isinstance(part[0], dict)]) == 1:
        # A record may have a list of its own, such as tags.
        return None if _has_text(document) and not _has_text(tables[0][0]) else tables[0]
    if len(lists) == len(parts) and len(set(map(len, lists))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    return None


def _has_text(record: dict[str, Any]) -> bool:
    return any(isinstance(value, str) and has_text_name(key) for key, value in record.items())
