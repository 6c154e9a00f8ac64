"""Training a chunk of batches on only those rows of the word table that it uses.

The penalty moves every row at every step, so a plain step streams the whole table through memory
several times. A row that a chunk never reads needs no gradient, and can take all of the chunk's
steps at once while it is in the processor's cache. The arithmetic is the plain step's.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from pesn_jax.nn.network import Params
from phrasewise_core.text import ragged

_BLOCK = 16384  # Numbers of the table that catch up together.

# A training state: any tree that holds parameters, and trees shaped like them such as Adam's moments.
State = TypeVar("State")


def renumber(
    words: Int[np.ndarray, "members *places"], table_rows: int, room: int
) -> tuple[Int[np.ndarray, "members room"], Int[np.ndarray, "members *places"]]:
    """Finds the rows that each member's chunk uses.

    Args:
      words: The table's row for each leaf of the chunk.
      table_rows: The number of rows in the table.
      room: How many rows to make room for. It grows if a member needs more.

    Returns:
      The rows, padded with `table_rows`, and `words` as places among them. The unknown word stays first.
    """
    members, flat = np.arange(len(words))[:, None], words.reshape(len(words), -1)
    used = np.zeros((len(words), table_rows), bool)
    used[members, flat] = used[:, 0] = True
    places = np.cumsum(used, axis=1, dtype=np.int32) - 1
    rows = np.full((len(words), ragged.bucket(places[:, -1].max() + 1, room)), table_rows, np.int32)
    member, row = np.nonzero(used)
    rows[member, places[member, row]] = row
    return rows, places[members, flat].reshape(words.shape)


def _on_params(function: Callable[..., Params], state: State, *others: State) -> State:
    """Maps over each part of a state that is shaped like the parameters, and keeps the step counts."""

    def holds_words(part: Any) -> bool:
        return isinstance(part, dict) and "words" in part

    return jax.tree.map(
        lambda part, *rest: function(part, *rest) if holds_words(part) else part, state, *others, is_leaf=holds_words
    )


def narrow(state: State, rows: Int[Array, "room"], width: int) -> State:
    """The state with its flat word tables cut down to `rows`."""
    return _on_params(
        lambda part: part | {"words": part["words"].reshape(-1, width).at[rows].get(mode="clip").ravel()}, state
    )


def widen(trained: State, idle: State, rows: Int[Array, "room"], width: int) -> State:
    """Undoes `narrow`: the rows that `trained` lacks come from `idle`."""

    def join(part: Params, whole: Params) -> Params:
        table = whole["words"].reshape(-1, width).at[rows].set(part["words"].reshape(-1, width), mode="drop")
        return part | {"words": table.ravel()}

    return _on_params(join, trained, idle)


def catch_up(state: State, update: Callable[[State, Params], State], steps: Int[Array, ""]) -> State:
    """Takes the word table through steps in which no word has a gradient.

    Args:
      state: The state before the steps.
      update: The optimiser's step, given a state and gradients. It must treat each number on its own.
      steps: How many steps to take.

    Returns:
      A state that holds only the word tables. Its step counts are the earlier ones.
    """
    words = _on_params(lambda part: {"words": part["words"]}, state)
    leaves, structure = jax.tree.flatten(words)
    tables = {number: leaf for number, leaf in enumerate(leaves) if leaf.ndim}
    size = max(map(len, tables.values()))

    def rebuilt(tables: dict[int, Array]) -> State:
        return jax.tree.unflatten(structure, [tables.get(number, leaf) for number, leaf in enumerate(leaves)])

    def advance(block: dict[int, Float[Array, "block"]]) -> dict[int, Float[Array, "block"]]:
        none = {"words": jnp.zeros(_BLOCK, jnp.float32)}
        after = jax.tree.leaves(jax.lax.fori_loop(0, steps, lambda _, state: update(state, none), rebuilt(block)))
        return {number: after[number] for number in block}

    blocks = jax.tree.map(lambda table: jnp.pad(table, (0, -size % _BLOCK)).reshape(-1, _BLOCK), tables)
    return rebuilt(jax.tree.map(lambda table: table.ravel()[:size], jax.lax.map(advance, blocks)))
