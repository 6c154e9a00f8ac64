"""Encoders: what gives each word of a window its vector, with or without its context."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from phrasewise_core.encoders.transformer import Architecture, Transformer
from phrasewise_core.nn.recurrent import BiGRU
from phrasewise_core.registry import Registry

ENCODERS: Registry[Any] = Registry("encoder")

Dropout = Callable[[Float[Array, "windows words size"]], Float[Array, "windows words size"]]


@ENCODERS.register("words")
class Encoder(nn.Module):
    """Looks each word up in a table, so that a unit scores the same wherever it stands.

    To give words their context, subclass this, write `read`, and register the class. Fields of your own
    that have defaults become config keys.
    """

    rows: int
    word_size: int

    def read(
        self, vectors: Float[Array, "windows words word_size"], real: Bool[Array, "windows words"], drop: Dropout
    ) -> Float[Array, "windows words size"]:
        """The words' final vectors. Those of `real` words must not depend on the padding."""
        return vectors

    @nn.compact
    def __call__(self, pieces: Int[Array, "windows words most"], drop: Dropout) -> Float[Array, "windows words size"]:
        table = self.param("table", nn.initializers.normal(0.1), (self.rows, self.word_size), jnp.float32)
        present = pieces >= 0
        shares = present / jnp.maximum(present.sum(axis=-1, keepdims=True), 1).astype(jnp.float32)
        rows = jnp.asarray(table).at[jnp.maximum(pieces, 0)].get(mode="promise_in_bounds")
        vectors: Any = sum(rows[:, :, place] * shares[:, :, place, None] for place in range(pieces.shape[-1]))
        return self.read(drop(vectors), present[..., 0], drop)


class OneGateGRU(nn.Module):
    """As `BiGRU`, but without the reset gate, which saves a third of the products and two passes over the state."""

    size: int

    @nn.compact
    def __call__(
        self, inputs: Float[Array, "words windows inputs"], real: Bool[Array, "words windows"]
    ) -> Float[Array, "words windows 2*size"]:
        return jnp.concatenate([self._read(inputs, real, way) for way in ("forward", "backward")], axis=-1)

    def _read(self, inputs: Array, real: Array, direction: str) -> Float[Array, "words windows size"]:
        start, width = nn.initializers.lecun_normal(), 2 * self.size
        kernel = self.param(f"{direction}_input", start, (inputs.shape[-1], width), jnp.float32)
        recurrent = self.param(direction, start, (self.size, width), jnp.float32)
        bias = self.param(f"{direction}_bias", nn.initializers.zeros, (1, width), jnp.float32)

        def step(state: Array, here: tuple[Array, Array]) -> tuple[Array, Array]:
            # The inputs are multiplied here, and not for all steps beforehand, so that the products stay in the cache.
            vectors, present = here
            gate, proposal = jnp.split(jnp.tanh(vectors @ kernel + state @ recurrent + bias), 2, axis=1)
            state += (0.5 + 0.5 * gate) * present * (proposal - state)
            return state, state

        state = jnp.zeros((inputs.shape[1], self.size), jnp.result_type(inputs, kernel))
        return jax.lax.scan(step, state, (inputs, real[..., None]), reverse=direction == "backward")[1]


@ENCODERS.register("gru")
class Recurrent(Encoder):
    """Reads the words in both directions, with `layers` GRUs of `size` numbers each way.

    Without `reset_gate` they have one gate, and take little more than half the time.
    """

    size: int = 96
    layers: int = 2
    reset_gate: bool = True

    def read(self, vectors: Array, real: Array, drop: Dropout) -> Array:
        layer = BiGRU if self.reset_gate else OneGateGRU
        states = layer(self.size)(vectors.swapaxes(0, 1), real.T)
        for _ in range(self.layers - 1):
            states += layer(self.size)(drop(states.swapaxes(0, 1)).swapaxes(0, 1), real.T)
        return states.swapaxes(0, 1)


@ENCODERS.register("transformer")
class Pretrained(nn.Module):
    """A BERT or a RoBERTa. Its tables and its lowest `frozen_layers` are not trained.

    `bfloat16` rounds the factors of its products, which is quicker on a processor that has such instructions.
    """

    architecture: Architecture
    frozen_layers: int = 0
    bfloat16: bool = False

    @nn.compact
    def __call__(self, pieces: Int[Array, "windows words most"], drop: Dropout) -> Float[Array, "windows words size"]:
        return Transformer(self.architecture, self.bfloat16, name="transformer").read_words(pieces)
