"""Reading the columns that a report compares by: groups and ratings. `dates` has the third."""

import re
import unicodedata

import numpy as np
from jaxtyping import Float

from phrasewise.report.rows import Column
from phrasewise_core.data.tables.cells import is_missing
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.text.labels import number_in

# A number, perhaps with its scale or its wording: 4.5, 4/5, 4 out of 5 stars, Rated 4, 4 - Good.
_RATING = re.compile(r"[^\W\d]*[ :(]*([-−]?\d+(?:[.,]\d+)?)(?: ?/ ?\d+|\s*[^\d\s/.:-].*| [-–] \D+)?")


def read_groups(column: Column) -> Column:
    """Makes one group of values that differ only in case, spacing or a last full stop, under the commonest of them."""
    groups: dict[str, tuple[int, str]] = {}
    joined, example = np.zeros(len(column.values), int), ""
    for number in np.argsort(-np.bincount(column.numbers), kind="stable").tolist():
        spelling = unicodedata.normalize("NFC", column.values[number].strip())
        key = " ".join(spelling.casefold().split()).removesuffix(".")
        joined[number], name = groups.setdefault(key, (len(groups), spelling))
        if name != spelling and not example:
            example = f"{spelling[:60]!r} as {name[:60]!r}"
    if example:
        log.warning(f"Groups that are spelled nearly alike count as one, such as {example}.")
    return Column([name for _, name in groups.values()], joined[column.numbers])


def _rating(cell: str) -> float | None:
    if match := _RATING.fullmatch(cell := cell.strip()):
        return number_in(match[1])
    return None if cell.strip("★⭐☆\ufe0f ") else cell.count("★") + cell.count("⭐") or None


def read_ratings(column: Column, name: str) -> Float[np.ndarray, "rows"]:
    """Each row's rating, or NaN if it has none. `name` is the table's, for messages."""
    ratings = np.array([_rating(cell) for cell in column.values], float)
    unread = [number for number in np.flatnonzero(np.isnan(ratings)) if not is_missing(column.values[number])]
    count, rated = np.isin(column.numbers, unread).sum(), np.isfinite(ratings[column.numbers]).sum()
    example = column.values[unread[0]][:60] if unread else ""
    if count >= rated:
        raise UserError(f"{name}: {example!r} is no rating. Give --rating_column a column of numbers, such as 1 to 5.")
    if count:
        log.warning(f"{name}: {count:,} rows count as unrated, as {example!r} is not read as a number.")
    return ratings[column.numbers]
