"""What a column holds, judged from its name and first cells: numbers, dates, ids, labels, choices, names or prose."""

import functools
import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from phrasewise_core.text.labels import fold, is_standard

# The line on which a row starts, and its cells.
Record = tuple[int, list[str]]

DATA_SET_NAMES = ("text", "sentence", "tweet", "review", "content", "body", "message", "phrase")
_TEXT_NAMES = (*DATA_SET_NAMES, "comment", "feedback")
# The further ones head a column of something else as often as one of texts.
HEADINGS = (*_TEXT_NAMES, "answer", "response", "remark", "note", "detail", "description", "verbatim")

_MISSING = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "?"])
_CALENDAR = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}|[ap]m)"
_KINDS = {
    "number": re.compile(r"[-+−$€£#]?[.,]?\d[\d\s.,]*+(?:[eE][-+]?\d+|%|(?:out of \d+ ?)?(?:stars?)?)"),
    "date": re.compile(rf"(?=.*\d)(?:[\d\s.,:/+\-]|{_CALENDAR}|[A-Z]{{2,3}}T|UTC|[TZ])++"),
    "code": re.compile(r"https?://\S*|(?=\S*[\d@])[\w.:/@+=\-]+", re.ASCII),
}
# A word, or two characters of a script that writes no spaces.
_WORD = re.compile("[\u0e00-\u0eff\u3040-\u9fff]{1,2}|[^\\s\u0e00-\u0eff\u3040-\u9fff]+")
_NEXT_ITEM = re.compile(r"\w[;,|] ?[A-Z][a-z]")


def as_cell(value: Any) -> str:
    """A typed value as a CSV file would spell it. Any library's missing value is an empty cell."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    text = value.decode("utf-8", "replace") if isinstance(value, bytes) else str(value)
    return "" if text in ("None", "nan", "NaT", "<NA>") else text.removesuffix(".0")


def is_missing(cell: str) -> bool:
    """Whether a cell is empty, or one of the ways in which programs write that."""
    return cell.strip().lower() in _MISSING


def kind_of(cell: str) -> str:
    """`number`, `date`, `code` (an id, an address or a link), `label`, `json`, `words`, or nothing if it is missing."""
    cell = cell.strip()
    if is_missing(cell):
        return ""
    if cell.startswith(('{"', '[{"', '["', "[]")) and cell.endswith(("}", "]")):
        return "json"
    if len(cell) < 30 and is_standard(cell):
        return "label"
    return next((kind for kind, pattern in _KINDS.items() if len(cell) < 300 and pattern.fullmatch(cell)), "words")


def has_text_name(name: str, nouns: Sequence[str] = _TEXT_NAMES) -> bool:
    """Whether a column is called as texts are: `review_body` or `Guest comments`, but not a survey's `Q4_TEXT`."""
    words = fold(re.sub(r"(?<=[a-z])(?=[A-Z])|[./]", " ", name)).split()
    return 0 < len(words) < 4 and words[-1].removesuffix("s") in nouns and "".join(words).isalpha()


def is_heading(cell: str) -> bool:
    """Whether a cell is such as stands above texts: a question, or a name like `Guest remarks`."""
    return cell.rstrip().endswith("?") or (has_text_name(cell, HEADINGS) and not cell.rstrip().endswith("."))


def is_phrase(cell: str, fewest: int = 3) -> bool:
    """Whether a cell is running text of `fewest` words or more, unlike a name's capitals or an address's numbers."""
    words = _WORD.findall(cell[:300])
    if cell.isupper() or cell[:1].isdigit():
        return sum(word.strip(".,!?").isalpha() for word in words) > (7 if cell[0].isdigit() else 5)
    capitals = [word[0].isupper() for word in words[1:] if word[0].isalpha() and word != "I"]
    return len(words) >= fewest and capitals.count(False) > sum(capitals) + any(capitals)


class ColumnSample:
    """The first filled cells among some rows of a column, and what they say about all of it."""

    def __init__(self, rows: Sequence[list[str]], number: int) -> None:
        filled = [cells[number].strip() for cells in rows if number < len(cells) and not is_missing(cells[number])]
        self.cells, self.share_filled = filled[:300], len(filled) / max(len(rows), 1)
        self.counts = Counter(self.cells)

    def share(self, test: Callable[[str], object]) -> float:
        """The share of the different cells that pass a test."""
        return sum(bool(test(cell)) for cell in self.counts) / max(len(self.counts), 1)

    @functools.cached_property
    def kind(self) -> str:
        """The `kind_of` most cells, `words` for a mixture, or nothing for an empty column."""
        kinds = Counter(map(kind_of, self.cells[:100]))
        return next((kind for kind, count in kinds.items() if count >= 0.7 * kinds.total()), "words" if kinds else "")

    @property
    def holds_values(self) -> bool:
        return self.kind not in ("", "words")

    @functools.cached_property
    def holds_choices(self) -> bool:
        """Whether most cells repeat a few words, alone or in lists, as a Likert scale's or ticked boxes' do."""
        parts = Counter(part.strip() for cell in self.cells for part in re.split("[;,|]", cell.lower()) if part)
        common = {part: count for part, count in parts.most_common(12) if count > 1}
        words = set(" ".join(common).split())
        is_list = len(common) < sum(count > 1 for count in self.counts.values())
        return sum(common.values()) > 0.7 * parts.total() and (len(words) < min(25, 5 * len(common)) or is_list)

    @property
    def holds_lists(self) -> bool:
        """Whether the cells list choices, as in `Price;Speed of delivery`."""
        return self.holds_choices and self.share(_NEXT_ITEM.search) > 0.3
