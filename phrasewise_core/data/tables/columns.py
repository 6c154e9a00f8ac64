"""Choosing the columns that hold the texts and the labels."""

import difflib
import functools
import re
import shlex
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from phrasewise_core.data.tables.cells import DATA_SET_NAMES, ColumnSample, has_text_name, is_heading, is_phrase
from phrasewise_core.data.tables.header import Grid
from phrasewise_core.data.tables.options import TableOptions
from phrasewise_core.errors import UserError
from phrasewise_core.text.labels import fold, number_in

_LABEL_NAMES = ("label", "labels", "sentiment", "polarity", "class", "category", "target", "rating", "stars")
# A column whose name ends like this is taken for the labels only if it holds grades, such as stars.
_GRADE_NAME = re.compile(rf"(?:{'|'.join(_LABEL_NAMES)}|star|overall|score|liked)s?$")
# What goes with a text, and is taken for it only where there is no other.
_BESIDE_TEXT = re.compile(r"(?i)(?:\S+ )?\S*(?:title|headline|subject|summary|reply)\S*(?: \S+)?(?<!\?)")


class Layout(NamedTuple):
    """Where things stand in a table.

    Attributes:
      columns: The columns' names. Without a header they are `text`, `label` and `column_<number>`.
      texts: The indices of the texts' columns. There are several only if the user gave several.
      label: The index of the labels' column, if there is one.
      header_line: The header's line. It is 0 without a header, and -1 for keys, which stand on no line.
      spans: The index of the marked spans' column, if there is one.
    """

    columns: list[str]
    texts: tuple[int, ...]
    label: int | None
    header_line: int
    spans: int | None = None

    @property
    def text(self) -> int:
        """The index of the first column of texts."""
        return self.texts[0]


def find_column(names: Sequence[str], asked: str, flag: str, place: str) -> int:
    """The index of the column that `--flag` gives: by its name, whatever the case, or else by its number from 1."""
    found = [number for number, name in enumerate(names) if name == asked]
    found = found or [number for number, name in enumerate(names) if fold(name) == fold(asked)]
    if len(found) > 1:
        raise UserError(f"{place}: --{flag}={asked} could be {_describe(names, found)}. Give the number of one.")
    if found or (asked.isdecimal() and 0 < int(asked) <= len(names)):
        return found[0] if found else int(asked) - 1
    nearest = "".join(f"Did you mean {name}? " for name in difflib.get_close_matches(asked, names, 1))
    remedy = f"Give a name or a number from 1 to {len(names)}" + ", or --separator" * (len(names) == 1)
    raise UserError(f"{place}: there is no column {asked} for --{flag}. {_listing(names)} {nearest}{remedy}.")


def choose_columns(grid: Grid, options: TableOptions, place: str, labelled: bool) -> Layout:
    """Takes the columns that the user gave, or else those that their names and cells single out.

    Args:
      grid: The table's first rows.
      options: What the user stated.
      place: The table's name, for messages.
      labelled: Whether labels, or else marked spans, are needed.

    Raises:
      UserError: If a column is missing, or two could be meant.
    """
    names = grid.names or [""] * grid.width
    texts = list(dict.fromkeys(find_column(names, asked, "text_column", place) for asked in options.text_columns))
    label = find_column(names, options.label_column, "label_column", place) if options.label_column else None
    if label in texts:
        raise UserError(f"{place}: --text_column and --label_column are both {_describe(names, [label])}. Change one.")
    texts = texts or [_only_text(grid, names, _text_candidates(grid, names, label), place, labelled)]
    marked = (n for n, name in enumerate(names) if fold(name) == "spans")
    spans = next((n for n in marked if grid.header_line < 0 or grid.columns[n].kind == "json"), None)
    found = [label] if label is not None else _label_candidates(grid, names, texts, labelled)
    if labelled and (len(found) > 1 or (not found and spans is None)):
        cause = f"the label could be {_describe(names, found)}." if found else f"no column of labels. {_listing(names)}"
        raise UserError(f"{place}: the text is {_describe(names, texts)}, but {cause} Choose with --label_column.")
    label = found[0] if len(found) == 1 else None
    roles = {texts[0]: "text", label: "label"} if len(texts) == 1 else {}
    names = grid.names or [roles.get(number, f"column_{number + 1}") for number in range(grid.width)]
    return Layout(names, tuple(texts), label, grid.header_line, spans)


def _describe(names: Sequence[str], numbers: Iterable[int]) -> str:
    return " or ".join(f"{names[n]} (column {n + 1})" if names[n] else f"column {n + 1}" for n in numbers)


def _listing(names: Sequence[str]) -> str:
    listed = ", ".join(name[:40] for name in names[:40])
    return f"The columns are: {listed}." if any(names) else "There seems to be no header."


def _is_question(name: str) -> bool:
    return "?" in name or len(name.split()) > 3


def _is_free_text(column: ColumnSample, name: str, in_survey: bool) -> bool:
    """Whether a column of words varies as free text does. A name is not enough: `Feedback` may hold a scale."""
    two, three, four = (column.share(functools.partial(is_phrase, fewest=fewest)) for fewest in (2, 3, 4))
    if has_text_name(name):
        return three > 0.7 or bool(column.cells and not column.holds_choices)
    # Cells of two words are answers under a question, but elsewhere as likely trades or topics.
    is_asked = in_survey or _is_question(name) or is_heading(name)
    return two >= 0.3 and (is_asked or three >= 0.5 or four >= 0.1) and not column.holds_choices


def _text_candidates(grid: Grid, names: list[str], label: int | None) -> list[int]:
    """The columns of free text, or the one among them that is called as a data set's texts are."""
    scored = names.index("predicted_label") if "predicted_label" in names else grid.width
    added = {n for n in range(scored, grid.width) if names[n].endswith("_phrases") or not has_text_name(names[n])}
    own = [n for n in range(grid.width) if n != label and n not in added]  # Less what `predict` wrote.
    words = [n for n in own if not (grid.columns[n].holds_values or grid.columns[n].holds_lists)]
    free = [n for n in words if _is_free_text(grid.columns[n], names[n], grid.is_survey)]
    main = [n for n in free if not _BESIDE_TEXT.fullmatch(names[n])] or free
    if exact := [n for n in own if fold(names[n]) == "text" and grid.columns[n].kind != "json"]:
        return exact if exact[0] in free or len(grid.columns[exact[0]].cells) < 6 else sorted({*exact, *main})
    # `review` stands out among free texts. `Comments` does not, and nothing does beside a survey's question.
    chief = [n for n in main if has_text_name(names[n], DATA_SET_NAMES)]
    if chief and not any(_is_question(names[n]) or (has_text_name(names[n]) and n not in chief) for n in main):
        return [n for n in chief if fold(names[n]) in DATA_SET_NAMES] or chief
    return (main if len(main) == 1 else free) or _plain_texts(grid, names, words)


def _plain_texts(grid: Grid, names: list[str], words: list[int]) -> list[int]:
    """Where there is no free text: a few sentences that recur, or very short texts that a name or labels single out."""
    recurring = [n for n in words if grid.columns[n].share(is_phrase) > 0.7]
    is_scale = len(recurring) == 1 and (grid.is_survey or _is_question(names[recurring[0]]))
    if (found := recurring * (not is_scale) or [n for n in words if has_text_name(names[n])]) or len(words) != 1:
        return found
    column, is_last = grid.columns[words[0]], grid.width < 3 or words[0] == grid.width - 1
    is_labelled = any(each.kind == "label" or (not grid.names and _are_grades(each.cells)) for each in grid.columns)
    are_phrases = column.share(lambda cell: is_phrase(cell, 2)) > 0.7 and not column.holds_choices
    # Without a header, short phrases that do not end the row are such as SemEval's topics.
    return words if (is_labelled and is_last and grid.width > 1) or (are_phrases and (grid.names or is_last)) else []


def _only_text(grid: Grid, names: list[str], found: list[int], place: str, labelled: bool) -> int:
    if len(found) == 1:
        return found[0]
    if not grid.rows:
        raise UserError(f"{place} has a header but no rows. Give a table with at least one.")
    if not found:
        raise UserError(
            f"{place}: there is no text, only names, ids, numbers or labels. {_listing(names)} Give the right "
            "table, or --text_column if one of these is meant."
        )
    flags = [
        f"--text_column={shlex.quote(names[n]) if names.count(names[n]) == 1 and names[n] else n + 1}" for n in found
    ]
    remedy = f"Choose one, as in {flags[0]}" + ("" if labelled else f", or read them all with {' '.join(flags)}")
    raise UserError(f"{place}: the text could be {_describe(names, found)}. {remedy}")


def _label_candidates(grid: Grid, names: list[str], texts: list[int], labelled: bool) -> list[int]:
    """The columns that the best kind of evidence points to. Numbers count as labels only where labels are needed."""
    # A model's own answers are never taken for the right ones.
    free = {n: fold(name) for n, name in enumerate(names) if n not in texts and not fold(name).startswith("predict")}
    for wanted in (_LABEL_NAMES[:1], _LABEL_NAMES):
        if found := [n for n, name in free.items() if name in wanted]:
            return found
    spelled = [n for n in free if grid.columns[n].kind == "label"]
    if found := [n for n in spelled if grid.columns[n].share_filled >= 0.5] or spelled:
        return found if grid.names else found[-1:]
    graded = [n for n in free if labelled and _are_grades(grid.columns[n].cells)]
    return [n for n in graded if not grid.names or _GRADE_NAME.search(free[n])]


def _are_grades(cells: list[str]) -> bool:
    """Whether these are whole numbers from -1 to 5, as stars and numbered classes are, and no running index."""
    numbers = [number_in(cell) for cell in cells]
    running = len(numbers) > 2 and numbers == [(numbers[0] or 0) + step for step in range(len(numbers))]
    return bool(numbers) and set(numbers) <= set(range(-1, 6)) and not running
