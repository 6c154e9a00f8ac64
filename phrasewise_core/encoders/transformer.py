"""The encoder that BERT, DistilBERT and RoBERTa share, in Flax."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int


@dataclasses.dataclass(frozen=True)
class Architecture:
    """A checkpoint's sizes. `opening` and `closing` are the pieces that stand around every text."""

    pieces: int
    positions: int
    size: int
    inner_size: int
    layers: int
    heads: int
    epsilon: float
    opening: int
    closing: int


def _short_product(left: Float[Array, "rows inner"], right: Float[Array, "inner columns"]) -> Array:
    return jnp.matmul(left.astype(jnp.bfloat16), right.astype(jnp.bfloat16), preferred_element_type=jnp.float32)


@jax.custom_vjp
def bfloat16_product(inputs: Float[Array, "rows inner"], kernel: Float[Array, "inner columns"]) -> Array:
    """`inputs @ kernel` from factors rounded to bfloat16 and summed in float32, and likewise its derivatives.

    A processor with bfloat16 instructions does this in under two thirds of float32's time. Autodiff
    would take the derivatives in float32.
    """
    return _short_product(inputs, kernel)


def _forward(inputs: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    kept = inputs.astype(jnp.bfloat16), kernel.astype(jnp.bfloat16)
    return _short_product(*kept), kept


def _backward(kept: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    # XLA's CPU product is half as fast when the transpose is folded into it.
    transposed = jax.lax.optimization_barrier(kept[0].T)
    return _short_product(gradient, kept[1].T), _short_product(transposed, gradient)


bfloat16_product.defvjp(_forward, _backward)


class _Dense(nn.Module):
    size: int
    bfloat16: bool

    @nn.compact
    def __call__(self, inputs: Float[Array, "rows inputs"]) -> Float[Array, "rows size"]:
        kernel = self.param("kernel", nn.initializers.normal(0.02), (inputs.shape[1], self.size), jnp.float32)
        bias = self.param("bias", nn.initializers.zeros, (self.size,), jnp.float32)
        return (bfloat16_product(inputs, kernel) if self.bfloat16 else inputs @ kernel) + bias[None]


class _Layer(nn.Module):
    architecture: Architecture
    bfloat16: bool

    @nn.compact
    def __call__(self, states: Float[Array, "rows size"], visible: Bool[Array, "texts #pieces pieces"]) -> Array:
        sizes = self.architecture
        projected = _Dense(3 * sizes.size, self.bfloat16, name="projections")(states)
        query, key, value = projected.reshape(*visible.shape[::2], 3, sizes.heads, -1).transpose(2, 0, 3, 1, 4)
        affinity = jnp.einsum("thqd,thkd->thqk", query, key) * query.shape[-1] ** -0.5
        attention = nn.softmax(jnp.where(visible[:, None], affinity, -1e9))
        attended = jnp.einsum("thqk,thkd->thqd", attention, value).transpose(0, 2, 1, 3).reshape(states.shape)
        states += _Dense(sizes.size, self.bfloat16, name="attended")(attended)
        states = nn.LayerNorm(sizes.epsilon, name="attended_norm")(states)
        inner = nn.gelu(_Dense(sizes.inner_size, self.bfloat16, name="inner")(states), approximate=False)
        states += _Dense(sizes.size, self.bfloat16, name="outer")(inner)
        return nn.LayerNorm(sizes.epsilon, name="outer_norm")(states)


class Transformer(nn.Module):
    """Gives each word piece a vector that depends on its whole text. `load_checkpoint` has the weights."""

    architecture: Architecture
    bfloat16: bool = False

    def __call__(
        self, pieces: Int[Array, "texts pieces"], real: Bool[Array, "texts pieces"]
    ) -> Float[Array, "texts pieces size"]:
        return self._read(pieces, jnp.arange(pieces.shape[1])[None], real[:, None])

    def read_packed(
        self, pieces: Int[Array, "rows pieces"], places: Int[Array, "rows pieces"]
    ) -> Float[Array, "rows pieces size"]:
        """Reads rows that each hold several texts end to end. `places` counts from 0 in each, and is 0 in padding."""
        text = jnp.cumsum(places == 0, axis=1)
        return self._read(pieces, places, text[:, :, None] == text[:, None])

    @nn.compact
    def _read(self, pieces: Array, places: Array, visible: Array) -> Float[Array, "texts pieces size"]:
        sizes, start = self.architecture, nn.initializers.normal(0.02)
        table = jnp.asarray(self.param("pieces", start, (sizes.pieces, sizes.size), jnp.float32))
        positions = self.param("positions", start, (sizes.positions, sizes.size), jnp.float32)
        states = (table[pieces] + jnp.asarray(positions)[places]).reshape(-1, sizes.size)
        states = nn.LayerNorm(sizes.epsilon, name="norm")(states)
        for number in range(sizes.layers):
            states = _Layer(sizes, self.bfloat16, name=f"layer_{number}")(states, visible)
        return states.reshape(*pieces.shape, sizes.size)

    def read_words(self, pieces: Int[Array, "texts words most"]) -> Float[Array, "texts words size"]:
        """Gives each word the vector of its first piece.

        Args:
          pieces: Each word's pieces, padded with -1. The `words` axis must be long enough to hold all of
            a text's pieces and two more, because the network's own rows have that length.
        """
        texts, width, _ = pieces.shape
        present = (pieces >= 0).reshape(texts, -1)
        places, total = jnp.cumsum(present, axis=1), present.sum(axis=1, keepdims=True)
        rows, columns = jnp.arange(texts)[:, None], jnp.arange(width)[None]
        flat = jnp.where(columns == 0, self.architecture.opening, self.architecture.closing).repeat(texts, axis=0)
        flat = flat.at[rows, jnp.where(present, places, width)].set(pieces.reshape(texts, -1), mode="drop")
        return self(flat, columns <= total + 1)[rows, places.reshape(pieces.shape)[..., 0]]


def frozen_names(params: dict[str, Any], layers: int) -> list[str]:
    """The entries of a transformer's weights that stay as they are: the two tables and the lowest `layers`."""
    return [name for name in params if not name.startswith("layer_") or int(name.removeprefix("layer_")) < layers]
