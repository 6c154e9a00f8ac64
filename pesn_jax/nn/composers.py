"""Composers: how two children make their parent. Each is written for one node."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from phrasewise_core.registry import Registry

Initialiser = Callable[[PRNGKeyArray, tuple[int, ...]], Array]


def uniform(bound: float) -> Initialiser:
    """Starts weights evenly between `-bound` and `bound`."""
    return lambda key, shape: jax.random.uniform(key, shape, minval=-bound, maxval=bound)


class Composer(nn.Module):
    """Makes a node's state from its word, or from its two children. Subclass it to write your own.

    A state starts with `size` hidden numbers, the paper's `i`, and may carry more. Define `leaf`, and
    either `mix` or the whole of `__call__`. Further fields with defaults become config keys.

    Attributes:
      size: The paper's d.
      identity: How much of the identity matrix the weights start with, where that applies.
    """

    size: int
    identity: float = 1.0

    def leaf(self, word: Float[Array, "word"]) -> Float[Array, "state"]:
        """The state of a word, from its learned numbers and fixed features."""
        raise NotImplementedError

    def mix(self, children: Float[Array, "2 state"]) -> Float[Array, "mixed"]:
        """The children times the weights, before any non-linearity."""
        raise NotImplementedError

    def activate(self, mixed: Float[Array, "mixed"], children: Float[Array, "2 state"]) -> Float[Array, "state"]:
        """The parent's state, from the result of `mix`."""
        return jnp.tanh(mixed)

    def carry(self, state: Float[Array, "state"], merged: Float[Array, "size"]) -> Float[Array, "state"]:
        """What the parent receives, once the node's prior is merged in: the state with `m` in place of `i`."""
        return jnp.concatenate([merged, state[self.size :]])

    def __call__(self, left: Float[Array, "state"], right: Float[Array, "state"]) -> Float[Array, "state"]:
        """The state of the parent of these two children."""
        children = jnp.stack([left, right])
        return self.activate(self.mix(children), children)


COMPOSERS: Registry[type[Composer]] = Registry("composer")


@COMPOSERS.register("tensor")
class Tensor(Composer):
    """The recursive neural tensor network (RNTN), eq. 2: `tanh(xᵀ V x + W x + b)`, where `x` joins the children."""

    def setup(self) -> None:
        size = self.size

        def start(key: PRNGKeyArray, shape: tuple[int, ...]) -> Array:
            return self.identity * jnp.tile(jnp.eye(size), (2, 1)) + uniform(0.5 / size**0.5)(key, shape)

        self.tensor = self.param("tensor", uniform(0.25 / size), (2 * size, 2 * size, size))
        self.weights = self.param("weights", start, (2 * size, size))
        self.bias = self.param("bias", nn.initializers.zeros, (size,))
        self.projection = nn.Dense(size)

    def leaf(self, word: Float[Array, "word"]) -> Float[Array, "state"]:
        return jnp.tanh(word if len(word) == self.size else self.projection(word))

    def mix(self, children: Float[Array, "2 state"]) -> Float[Array, "mixed"]:
        joined = children.reshape(-1)
        return joined @ (jnp.tensordot(joined, self.tensor, 1) + self.weights) + self.bias


@COMPOSERS.register("lstm")
class TreeLSTM(Composer):
    """The binary Tree-LSTM (Tai et al. 2015). The state is the hidden vector `h`, then the cell `c`."""

    def setup(self) -> None:
        self.word_gates = nn.Dense(2 * self.size)
        self.gates = nn.Dense(5 * self.size)

    def leaf(self, word: Float[Array, "word"]) -> Float[Array, "state"]:
        cell, output = jnp.split(self.word_gates(word), 2)
        return jnp.concatenate([nn.sigmoid(output) * jnp.tanh(cell), cell])

    def mix(self, children: Float[Array, "2 state"]) -> Float[Array, "mixed"]:
        return self.gates(children[:, : self.size].reshape(-1))

    def activate(self, mixed: Float[Array, "mixed"], children: Float[Array, "2 state"]) -> Float[Array, "state"]:
        admit, keep_left, keep_right, output, update = jnp.split(mixed, 5)
        left, right = children[:, self.size :]
        cell = (
            nn.sigmoid(admit) * jnp.tanh(update) + nn.sigmoid(keep_left + 1) * left + nn.sigmoid(keep_right + 1) * right
        )
        return jnp.concatenate([nn.sigmoid(output) * jnp.tanh(cell), cell])

    def carry(self, state: Float[Array, "state"], merged: Float[Array, "size"]) -> Float[Array, "state"]:
        """The cell moves as far as the merge moved `h`, so that the prior is remembered."""
        hidden, cell = jnp.split(state, 2)
        return jnp.concatenate([merged, cell + merged - hidden])
