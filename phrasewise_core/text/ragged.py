"""Index arithmetic for rows of unequal length that are stored end to end."""

import bisect
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from jaxtyping import Int, Shaped

Item = TypeVar("Item")

_TEXT_OVERHEAD = 20  # In characters: even an empty text takes room in a batch.


def starts(lengths: Int[np.ndarray, "rows"]) -> Int[np.ndarray, "rows"]:
    """Where each row begins: lengths 2, 3, 1 give 0, 2, 5."""
    return np.cumsum(lengths, dtype=np.int64) - lengths


def owners(lengths: Int[np.ndarray, "rows"]) -> Int[np.ndarray, "items"]:
    """The row that each item belongs to: lengths 2, 1 give 0, 0, 1."""
    return np.repeat(np.arange(len(lengths)), lengths)


def ranges(first: Int[np.ndarray, "rows"], lengths: Int[np.ndarray, "rows"]) -> Int[np.ndarray, "items"]:
    """`range(first, first + length)` for every row, end to end."""
    return np.repeat(first - starts(lengths), lengths) + np.arange(lengths.sum())


def positions(lengths: Int[np.ndarray, "rows"]) -> Int[np.ndarray, "items"]:
    """The place of each item within its row: lengths 2, 1 give 0, 1, 0."""
    return ranges(np.zeros(len(lengths), np.int64), lengths)


def pieces(
    lengths: Int[np.ndarray, "rows"], most: int | Int[np.ndarray, "rows"]
) -> tuple[Int[np.ndarray, "pieces"], Int[np.ndarray, "pieces"]]:
    """Cuts each row into the fewest even pieces of at most `most` items. Gives each piece's row and length."""
    counts = -(-lengths // most)
    rows = owners(counts)
    return rows, (lengths[rows] + positions(counts)) // counts[rows]


def pad_rows(array: Shaped[np.ndarray, "rows ..."], size: int, fill: float = 0) -> Shaped[np.ndarray, "size ..."]:
    """Lengthens the first axis to `size` with `fill`."""
    padded = np.full((size, *array.shape[1:]), fill, array.dtype)
    padded[: len(array)] = array
    return padded


def round_up(size: float, multiple: int) -> int:
    """The smallest positive multiple of `multiple` that holds `size`."""
    return max(1, -(-int(size) // multiple)) * multiple


def bucket(size: int, smallest: int, factor: int = 2) -> int:
    """The first of `smallest`, `smallest * factor`, ... that holds `size`, so that few shapes compile."""
    while smallest < size:
        smallest *= factor
    return smallest


def packed_columns(lengths: Sequence[int], least: int) -> Iterator[tuple[int, list[tuple[int, int]]]]:
    """Packs rows into columns, with one cell between two rows. The longest row that fits goes next.

    Yields:
      Each column's size, which is `least` or a `bucket` above it, and its rows with their first cells.
    """
    waiting, rising = sorted(range(len(lengths)), key=lengths.__getitem__), sorted(lengths)
    while waiting:
        size, used, held = bucket(rising[-1], least), 0, []
        while fitting := bisect.bisect_right(rising, size - used):
            held.append((waiting.pop(fitting - 1), used))
            used += rising.pop(fitting - 1) + 1
        yield size, held


def batches(items: Iterable[Item], budget: int, cost: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Groups a stream, in order, into lists. A list ends once the `cost` of its items reaches `budget`."""
    batch: list[Item] = []
    spent = 0
    for item in items:
        batch.append(item)
        spent += cost(item)
        if spent >= budget:
            yield batch
            batch, spent = [], 0
    if batch:
        yield batch


def text_batches(texts: Iterable[str], characters: int) -> Iterator[list[str]]:
    """Groups a stream of texts into lists of about so many characters."""
    return batches(texts, characters, lambda text: len(text) + _TEXT_OVERHEAD)


def length_batches(
    lengths: Int[np.ndarray, "rows"], cells: int, random: np.random.Generator | None = None
) -> list[tuple[Int[np.ndarray, "batch"], int, int]]:
    """Groups rows of like length into batches of few shapes, so that little is padding and little compiles.

    Args:
      lengths: Each row's length.
      cells: About how many cells, height times width, a full batch has.
      random: Shuffles the rows and the batches, if given.

    Returns:
      For each batch its rows, and the height and width to pad it to.
    """
    order = np.arange(len(lengths)) if random is None else random.permutation(len(lengths))
    widths = np.maximum(16, 2 ** np.ceil(np.log2(np.maximum(lengths[order], 1))).astype(np.int64))
    grouped = []
    for width in np.unique(widths).tolist():
        rows, height = order[widths == width], max(1, cells // width)
        if random is None and len(lengths) <= 16:
            height = min(height, bucket(len(rows), 1, 16))
        grouped += [(rows[first : first + height], height, width) for first in range(0, len(rows), height)]
    return grouped if random is None else [grouped[number] for number in random.permutation(len(grouped))]


def pad_ragged(
    values: Shaped[np.ndarray, "items ..."],
    first: Int[np.ndarray, "rows"],
    lengths: Int[np.ndarray, "rows"],
    height: int,
    width: int,
) -> Shaped[np.ndarray, "height width ..."]:
    """Lays rows that are stored end to end, each from its `first` item, into a grid padded with zeros."""
    padded = np.zeros((height, width, *values.shape[1:]), values.dtype)
    padded[owners(lengths), positions(lengths)] = values[ranges(first, lengths)]
    return padded
