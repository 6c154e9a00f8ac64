"""JSON as a table: an object a line, an array of records, or one object that holds the table."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from phrasewise_core.data.tables.header import TEXT_NAMES
from phrasewise_core.data.tables.values import Nested, Record
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.text.labels import fold

_SPACE = re.compile(r"\s*")
_DECODER = json.JSONDecoder(strict=False)
_EXAMPLE = '{"text": "..."}'


class _Cursor:
    """A place in a stream of JSON text, of which little more than the current value is held."""

    def __init__(self, pieces: Iterator[str], name: str) -> None:
        self.line, self._pieces, self._name = 1, pieces, name
        self._text, self._place = "", 0

    def _read_more(self) -> bool:
        """Doubles what is held, so that a long value is parsed only a few times."""
        parts, size = [self._text[self._place :]], 0
        while size <= len(parts[0]) and (piece := next(self._pieces, None)) is not None:
            parts.append(piece)
            size += len(piece)
        if size:
            self._text, self._place = "".join(parts), 0
        return size > 0

    def _move(self, place: int) -> None:
        self.line += self._text.count("\n", self._place, place)
        self._place = place

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            self._move(_SPACE.match(self._text, self._place).end())  # type: ignore[union-attr]
            if self._place < len(self._text):
                return self._text[self._place]
            if not self._read_more():
                return ""

    def take(self, character: str) -> bool:
        """Steps over `character` if it comes next."""
        found = self.peek() == character
        self._place += found
        return found

    def objects_on_lines(self) -> Iterator[tuple[int, Any]]:
        """Yields the objects that follow for as long as each fills a line, which is quicker than `value`."""
        if len(self._text) - self._place != 1 or not self._text.endswith("\n"):
            return
        self._move(len(self._text))
        for piece in self._pieces:
            try:
                value, end = _DECODER.raw_decode(piece)
            except (ValueError, RecursionError):
                value, end = None, 0
            if type(value) is not dict or piece[end:] != "\n":
                self._text, self._place = piece, 0
                return
            yield self.line, value
            self.line += 1

    def value(self) -> Any:
        """Parses the value that starts here."""
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._place)
            except (ValueError, RecursionError) as error:
                cause, place = getattr(error, "msg", "too large"), getattr(error, "pos", self._place)
                unfinished = cause.startswith("Unterminated") or len(self._text) - place < len("\\ud83d\\ude00")
                if unfinished and self._read_more():
                    continue
                start, found = self.line, self._text[place : place + 20].partition("\n")[0]
                self._move(place)
                where = f" on line {self.line}" * (self.line != start)
                raise UserError(
                    f"{self._name}, line {start}: not valid JSON ({cause.removesuffix(' at')} at {found!r}{where}). "
                    f"Write each record as in {_EXAMPLE}, and check that the file is whole."
                ) from error
            self._move(end)
            return value


def _values(pieces: Iterator[str], name: str) -> Iterator[tuple[int, Any]]:
    """Yields each value at the top of the file with its line, and an array's items one by one."""
    cursor, count = _Cursor(pieces, name), 0
    while start := cursor.peek():
        if start == "[" and not count:
            cursor.take("[")
            while not cursor.take("]"):
                if not cursor.peek():
                    raise UserError(f"{name}, line {cursor.line}: the JSON array is cut off. Get a whole copy.")
                yield cursor.line, cursor.value()
                cursor.take(",")
            if cursor.peek():
                raise UserError(
                    f"{name}, line {cursor.line}: more follows the JSON array. Write records as {_EXAMPLE}."
                )
        else:
            line, value = cursor.line, cursor.value()
            inner = _inner_table(value) if not count and not cursor.peek() else None
            yield from [(line, value)] if inner is None else ((line, record) for record in inner)
            yield from cursor.objects_on_lines()
        count += 1


def _inner_table(document: Any) -> list[Any] | None:
    """The records of a file's only object, if it is a table as APIs and pandas write one and not itself a record."""
    if not isinstance(document, dict) or not document:
        return None
    if any(isinstance(value, str) for key, value in document.items() if key.casefold() == "text"):
        return None
    parts, names, rows = list(document.values()), document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if all(isinstance(part, dict) for part in parts):
        if all(key.isdecimal() for part in parts for key in part):
            index = dict.fromkeys(key for part in parts for key in part)
            return [{column: part.get(key) for column, part in document.items()} for key in index]
        if all(key.isdecimal() for key in document):
            return parts
    lists = [part for key, part in document.items() if key != "spans" and isinstance(part, list) and part]
    if len(tables := [part for part in lists if isinstance(part[0], dict)]) == 1:
        # A record may have a list of its own, such as tags.
        return None if _has_text(document) and not _has_text(tables[0][0]) else tables[0]
    if len(lists) == len(parts) and len(set(map(len, lists))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)]
    return None


def _has_text(entry: dict[str, Any]) -> bool:
    return any(isinstance(value, str) and fold(key) in TEXT_NAMES for key, value in entry.items())


def _objects(pieces: Iterator[str], name: str) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, value in _values(pieces, name):
        if not isinstance(value, dict | str):
            raise UserError(f"{name}, line {line}: not a JSON object. Write each record as in {_EXAMPLE}.")
        yield line, value if isinstance(value, dict) else {"text": value}


def _cell(value: Any) -> str:
    if value is None or value != value:  # NaN is how pandas writes a missing value.
        return ""
    return Nested(json.dumps(value, ensure_ascii=False)) if isinstance(value, dict | list) else str(value)


def json_table(pieces: Iterable[str], name: str, look_ahead: int) -> tuple[list[str], Iterator[Record]]:
    """Reads JSON records as rows.

    Args:
      pieces: The file's text, in pieces of any size.
      name: The file's name, for messages.
      look_ahead: How many records decide the columns. A key that first appears later is left out with a warning.

    Returns:
      The keys, and a stream of rows with a cell for each. Records may spell a key in different cases.
    """
    objects = _objects(iter(pieces), name)
    first = list(itertools.islice(objects, look_ahead))
    keys: list[str] = []
    places: dict[str, int | None] = {}

    def namesake(key: str, entry: dict[str, Any]) -> int | None:
        return next((n for n, old in enumerate(keys) if old.casefold() == key.casefold() and old not in entry), None)

    for _, entry in first:
        for key in [] if entry.keys() <= places.keys() else [key for key in entry if key not in places]:
            places[key] = namesake(key, entry)
            if places[key] is None:
                places[key] = len(keys)
                keys.append(key)

    def rows() -> Iterator[Record]:
        for line, entry in itertools.chain(first, objects):
            cells = [""] * len(keys)
            for key, value in entry.items():
                if key not in places:
                    places[key] = namesake(key, entry)
                    if places[key] is None:
                        log.warning(
                            f"{name}, line {line}: ignoring the key {key}: the first {look_ahead:,} rows lack it."
                        )
                if (place := places[key]) is not None:
                    cells[place] = value if type(value) is str else _cell(value)
            yield line, cells

    return keys, rows()
