"""Encoders: what gives each word of a window its vector, with or without its context."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from phrasewise_core.encoders.transformer import Architecture, Transformer
from phrasewise_core.nn.recurrent import BiGRU
from phrasewise_core.registry import Registry

ENCODERS: Registry[Any] = Registry("encoder")

_DIRECTIONS = ("forward", "backward")

Dropout = Callable[[Float[Array, "windows words size"]], Float[Array, "windows words size"]]


def drawn(module: nn.Module, name: str, start: Any, *shape: int) -> Float[Array, "*shape"]:
    """A parameter that starts at random. `module.param` would trace the draw on every call, to check the shape."""
    if module.has_variable("params", name):
        return module.get_variable("params", name)
    return module.param(name, start, shape, jnp.float32)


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
        table = drawn(self, "table", nn.initializers.normal(0.1), self.rows, self.word_size)
        pieces = pieces.swapaxes(0, 1)  # Word by word, as a recurrence reads them: turning the vectors costs far more.
        present = pieces >= 0
        shares = present / jnp.maximum(present.sum(axis=-1, keepdims=True), 1).astype(jnp.float32)
        rows = [
            jnp.asarray(table).at[each].get(mode="promise_in_bounds") for each in jnp.unstack(pieces * present, axis=2)
        ]
        vectors: Any = sum(each * shares[:, :, place, None] for place, each in enumerate(rows))
        return self.read(drop(vectors.swapaxes(0, 1)), present[..., 0].T, drop)


class OneGateGRU(nn.Module):
    """As `BiGRU`, but without the reset gate, which saves a third of the products and two passes over the state.

    Padding sets the state to zero. If `folded`, the inputs have been multiplied by `input_weights` already.
    """

    size: int
    folded: bool = False

    @nn.compact
    def __call__(
        self, inputs: Float[Array, "words windows inputs"], real: Bool[Array, "words windows"]
    ) -> Float[Array, "words windows 2*size"]:
        return jnp.concatenate([self._read(inputs, real, way) for way in _DIRECTIONS], axis=-1)

    @staticmethod
    def input_weights(params: Any) -> Float[np.ndarray, "inputs 4*size"]:
        return np.concatenate([params[f"{direction}_input"] for direction in _DIRECTIONS], axis=1)

    def _read(self, inputs: Array, real: Array, direction: str) -> Float[Array, "words windows size"]:
        start, width, backward = nn.initializers.lecun_normal(), 2 * self.size, direction == "backward"
        if not self.folded:
            kernel = drawn(self, f"{direction}_input", start, inputs.shape[-1], width)
        recurrent = drawn(self, direction, start, self.size, width)
        bias = self.param(f"{direction}_bias", nn.initializers.zeros, (1, width), jnp.float32)

        def step(state: Array, here: tuple[Array, Array]) -> tuple[Array, Array]:
            # The inputs are multiplied here, and not for all steps beforehand, so that the products stay in the cache.
            vectors, present = here
            given = vectors[:, width * backward :][:, :width] if self.folded else vectors @ kernel
            gate, proposal = jnp.split(jnp.tanh(given + state @ recurrent + bias), 2, axis=1)
            state = (state + (0.5 + 0.5 * gate) * (proposal - state)) * present
            return state, state

        state = jnp.zeros((inputs.shape[1], self.size), jnp.result_type(inputs, recurrent))
        return jax.lax.scan(step, state, (inputs, real[..., None]), reverse=backward)[1]


@ENCODERS.register("gru")
class Recurrent(Encoder):
    """Reads the words in both directions, with `layers` GRUs of `size` numbers each way.

    Without `reset_gate` they have one gate, and take little more than half the time. Padding clears the state, so a
    row may hold several windows.
    """

    size: int = 96
    layers: int = 2
    reset_gate: bool = True

    def _layer(self, first: bool) -> nn.Module:
        return BiGRU(self.size, restart=True) if self.reset_gate else OneGateGRU(self.size)

    def read(self, vectors: Array, real: Array, drop: Dropout) -> Array:
        states = self._layer(first=True)(vectors.swapaxes(0, 1), real.T)
        for _ in range(self.layers - 1):
            states += self._layer(first=False)(drop(states.swapaxes(0, 1)).swapaxes(0, 1), real.T)
        return states.swapaxes(0, 1)


class _Folded(Recurrent):
    def _layer(self, first: bool) -> nn.Module:
        return OneGateGRU(self.size, folded=first)


def folded(encoder: nn.Module, params: Any) -> tuple[nn.Module, Any]:
    """An encoder and weights that give the same vectors sooner, but cannot be trained.

    A one-gate GRU's first product depends on the word alone, so it is made once for each row of the table.
    """
    if type(encoder) is not Recurrent or encoder.reset_gate:
        return encoder, params
    table = jnp.matmul(params["table"], OneGateGRU.input_weights(params["OneGateGRU_0"]))
    fields: Any = {"rows": len(table), "word_size": table.shape[1], "size": encoder.size, "layers": encoder.layers}
    return _Folded(**fields), params | {"table": table}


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
