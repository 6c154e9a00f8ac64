"""The update of those rows of the word table that a chunk of batches never reads.

The penalty moves every row at every step, so a plain step streams the whole table through memory
several times. A row that a chunk never reads needs no gradient, and can take all of the chunk's
steps at once while it is in the processor's cache. The arithmetic is the plain step's.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from pesn_jax.nn.network import Params

_BLOCK = 16384  # Numbers of the table that catch up together.

# Any tree that holds parameters, and trees shaped like them such as Adam's moments.
State = TypeVar("State")


def catch_up(state: State, update: Callable[[State, Params], State], steps: Int[Array, ""]) -> State:
    """Takes the flat word table through steps in which no word has a gradient.

    Args:
      state: The state before the steps.
      update: The optimiser's step, given a state and gradients. It must treat each number on its own.
      steps: How many steps to take.

    Returns:
      A state that holds only the word tables. Its step counts mean nothing.
    """

    def is_params(part: Any) -> bool:
        return isinstance(part, dict) and "words" in part

    def in_blocks(array: Array) -> Array:
        return jnp.pad(array, (0, -size % _BLOCK)).reshape(blocks, _BLOCK) if array.ndim else jnp.repeat(array, blocks)

    def advance(block: State) -> State:
        no_gradient = {"words": jnp.zeros(_BLOCK, jnp.float32)}
        return jax.lax.fori_loop(0, steps, lambda _, block: update(block, no_gradient), block)

    tables = jax.tree.map(lambda part: {"words": part["words"]} if is_params(part) else part, state, is_leaf=is_params)
    size = max(array.size for array in jax.tree.leaves(tables))
    blocks = -(-size // _BLOCK)
    return jax.tree.map(lambda array: array.ravel()[:size], jax.lax.map(advance, jax.tree.map(in_blocks, tables)))
