"""Index arithmetic for rows of unequal length that are stored end to end."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import numpy as np
from jaxtyping import Int, Shaped

Item = TypeVar("Item")


def starts(lengths: Int[np.ndarray, "rows"]) -> Int[np.ndarray, "rows"]:
    return np.cumsum(lengths, dtype=np.int64) - lengths


def owners(lengths: Int[np.ndarray, "rows"]) -> Int[np.ndarray, "items"]:
    """The row of each item."""
    return np.repeat(np.arange(len(lengths)), lengths)


def ranges(first: Int[np.ndarray, "rows"], lengths: Int[np.ndarray, "rows"]) -> Int[np.ndarray, "items"]:
    """`range(first, first + length)` for every row, end to end."""
    return np.repeat(first - starts(lengths), lengths) + np.arange(lengths.sum())


def positions(lengths: Int[np.ndarray, "rows"]) -> Int[np.ndarray, "items"]:
    """The place of each item within its row."""
    return ranges(np.zeros(len(lengths), np.int64), lengths)


def pieces(lengths: Int[np.ndarray, "rows"], most: int) -> tuple[Int[np.ndarray, "pieces"], Int[np.ndarray, "pieces"]]:
    """Cuts each row into the fewest even pieces of at most `most` items. Gives each piece's row and length."""
    counts = -(-lengths // most)
    rows = owners(counts)
    return rows, (lengths[rows] + positions(counts)) // counts[rows]


def pad_rows(array: Shaped[np.ndarray, "rows ..."], size: int, fill: float = 0) -> Shaped[np.ndarray, "size ..."]:
    padded = np.full((size, *array.shape[1:]), fill, array.dtype)
    padded[: len(array)] = array
    return padded


def round_up(size: float, multiple: int) -> int:
    return max(1, -(-int(size) // multiple)) * multiple


def bucket(size: int, smallest: int, factor: int = 2) -> int:
    """The first of `smallest`, `smallest * factor`, ... that holds `size`, so that few shapes compile."""
    while smallest < size:
        smallest *= factor
    return smallest


def batches(items: Iterable[Item], budget: int, cost: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Groups a stream, in order, into lists that each just reach `budget`."""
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


def length_batches(
    lengths: Int[np.ndarray, "rows"], cells: int, random: np.random.Generator | None = None
) -> list[tuple[Int[np.ndarray, "batch"], int, int]]:
    """Groups rows of like length, and gives each group's padded height and width.

    A full batch has about `cells` cells. With `random`, rows and batches come shuffled.
    """
    order = np.arange(len(lengths)) if random is None else random.permutation(len(lengths))
    widths = np.maximum(16, 2 ** np.ceil(np.log2(np.maximum(lengths[order], 1))).astype(np.int64))
    found = []
    for width in np.unique(widths).tolist():
        rows, height = order[widths == width], max(1, cells // width)
        if random is None and len(lengths) <= 16:
            height = min(height, bucket(len(rows), 1, 16))
        found += [(rows[first : first + height], height, width) for first in range(0, len(rows), height)]
    return found if random is None else [found[number] for number in random.permutation(len(found))]


def pad_ragged(
    values: Shaped[np.ndarray, "items ..."],
    first: Int[np.ndarray, "rows"],
    lengths: Int[np.ndarray, "rows"],
    height: int,
    width: int,
) -> Shaped[np.ndarray, "height width ..."]:
    padded = np.zeros((height, width, *values.shape[1:]), values.dtype)
    padded[owners(lengths), positions(lengths)] = values[ranges(first, lengths)]
    return padded
