"""Training on only those rows of a word table that a batch uses, so that a step's cost is free of the table's size.

The host calls `renumber` on a batch. The compiled step then calls `narrow` on the state, trains the small table
with the renumbered batch, and calls `widen` to put the rows back.
"""

from typing import Any, TypeVar

import jax
import numpy as np
from jaxtyping import Array, Int

from phrasewise_core.text import ragged

# Any tree that holds parameters, and trees shaped like them such as Adam's moments.
State = TypeVar("State")


def renumber(
    words: Int[np.ndarray, "members *places"], table_rows: int, room: int
) -> tuple[Int[np.ndarray, "members room"], Int[np.ndarray, "members *places"]]:
    """Finds the rows that each member of an ensemble uses. A single model is one member.

    Args:
      words: The table's row for each place of the batch. A negative one is padding, and stays as it is.
      table_rows: The number of rows in the table.
      room: How many rows to make room for. It doubles until every member's fit, so that few shapes compile.

    Returns:
      The rows, padded with `table_rows`, and `words` as places among them. Row 0, the unknown word, stays first.
    """
    members, flat = np.arange(len(words))[:, None], np.maximum(words.reshape(len(words), -1), 0)
    used = np.zeros((len(words), table_rows), bool)
    used[members, flat] = used[:, 0] = True
    places = np.cumsum(used, axis=1, dtype=np.int32) - 1
    rows = np.full((len(words), ragged.bucket(places[:, -1].max() + 1, room)), table_rows, np.int32)
    member, row = np.nonzero(used)
    rows[member, places[member, row]] = row
    return rows, np.where(words < 0, words, places[members, flat].reshape(words.shape)).astype(np.int32)


def narrow(state: State, name: str, rows: Int[Array, "room"], width: int) -> State:
    """Cuts each table in a state down to `rows`. A table lies under the key `name`, flat or with `width` columns."""

    def take(path: Any, whole: Array) -> Array:
        if _last_key(path) != name:
            return whole
        return whole.reshape(-1, width).at[rows].get(mode="clip").reshape(-1, *whole.shape[1:])

    return jax.tree.map_with_path(take, state)


def widen(trained: State, idle: State, name: str, rows: Int[Array, "room"], width: int) -> State:
    """Undoes `narrow`. The rows that `trained` lacks come from `idle`, which need hold nothing but the tables."""
    tables = {path: leaf for path, leaf in jax.tree.leaves_with_path(idle) if _last_key(path) == name}

    def put(path: Any, part: Array) -> Array:
        if path not in tables:
            return part
        whole = tables[path].reshape(-1, width).at[rows].set(part.reshape(-1, width), mode="drop")
        return whole.reshape(tables[path].shape)

    return jax.tree.map_with_path(put, trained)


def _last_key(path: Any) -> Any:
    return getattr(path[-1], "key", None) if path else None
