"""Flax classifiers that read a candidate's units in order. Each gives logits, and a loss of its own to add."""

from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from phrasewise_core.nn.recurrent import BiGRU

_WORD_SIZE = 32
_RECONSTRUCTION_WEIGHT = 0.2


class PaddedUnits(NamedTuple):
    """A padded batch of candidates, as a network reads them.

    Attributes:
      numbers: Each unit's pretrained vector.
      words: The rows of its words in the learned table, and -1 past its end.
      real: False for padding.
    """

    numbers: Float[Any, "time batch numbers"]
    words: Int[Any, "time batch 5"]
    real: Bool[Any, "time batch"]


class Architecture(nn.Module):
    """The base of the neural classifiers. It gives each unit its pretrained vector and its words' learned ones.

    Attributes:
      size: The width of the hidden layer.
      words: The rows of the learned word table.
      classes: How many logits to give.
      weight: The factor on its margins, where they add to the SVM's.
    """

    size: int
    words: int
    classes: int
    weight: float = 1.0

    def read(self, inputs: Array, real: Array, drop: Callable[[Array], Array]) -> tuple[Array, Float[Array, "batch"]]:
        """Sums up each candidate in one vector, and gives any loss of its own. `drop` applies dropout."""
        raise NotImplementedError

    @nn.compact
    def __call__(
        self, units: PaddedUnits, dropout: float = 0.0
    ) -> tuple[Float[Array, "batch classes"], Float[Array, "batch"]]:
        """Gives the logits and its own loss. A `dropout` above 0 needs Flax's `dropout` random stream."""
        drop = nn.Dropout(dropout, deterministic=False)
        start = nn.initializers.normal(0.01, jnp.float32)
        table = self.param("table", start, (self.words * _WORD_SIZE,)).reshape(self.words, -1)
        learned = sum(table[rows] * (rows >= 0)[..., None] for rows in jnp.moveaxis(units.words, -1, 0))
        summary, own_loss = self.read(drop(jnp.concatenate([units.numbers, learned], axis=-1)), units.real, drop)
        return nn.Dense(self.classes, name="head")(drop(summary)), own_loss


class Recurrent(Architecture):
    """A bidirectional GRU, summarised by the maximum of its states and by attention over them."""

    def read(self, inputs: Array, real: Array, drop: Callable[[Array], Array]) -> tuple[Array, Float[Array, "batch"]]:
        states = BiGRU(self.size)(inputs, real)
        attention = nn.softmax(jnp.where(real, nn.Dense(1)(states)[..., 0], -1e9), axis=0)
        peaks = jnp.where(real[..., None], states, -1).max(axis=0)
        return jnp.concatenate([peaks, jnp.sum(attention[..., None] * states, axis=0)], axis=1), jnp.zeros(len(peaks))


class Autoencoder(Architecture):
    """The recursive autoencoder (Socher et al. 2011): it joins the neighbours that it reconstructs best, to the top.

    The summary is the top node and the mean of all nodes.
    """

    def read(self, inputs: Array, real: Array, drop: Callable[[Array], Array]) -> tuple[Array, Float[Array, "batch"]]:
        encoder = self.param("encoder", nn.initializers.lecun_normal(), (2 * self.size, self.size))
        decoder = self.param("decoder", nn.initializers.lecun_normal(), (self.size, 2 * self.size))
        lengths, place = real.sum(axis=0), jnp.arange(len(real))[:, None]

        def unit_length(vectors: Array) -> Array:
            return vectors * jax.lax.rsqrt(jnp.sum(vectors**2, axis=-1, keepdims=True) + 1e-6)

        def join(pairs: Array) -> tuple[Array, Array]:
            parents = unit_length(jnp.tanh(pairs @ encoder))
            return parents, jnp.sum((parents @ decoder - pairs) ** 2, axis=-1) / 2

        def step(nodes: Array, done: Array) -> tuple[Array, Any]:
            following, left = jnp.roll(nodes, -1, axis=0), lengths - 1 - done
            errors = jax.lax.stop_gradient(join(jnp.concatenate([nodes, following], axis=-1))[1])
            best = jnp.argmin(jnp.where(place < left, errors, jnp.inf), axis=0)
            chosen = (place == best)[..., None]
            parent, error = join(jnp.concatenate([(nodes * chosen).sum(0), (following * chosen).sum(0)], axis=-1))
            joined = jnp.where(chosen, parent[None], jnp.where((place < best)[..., None], nodes, following))
            return jnp.where((left > 0)[None, :, None], joined, nodes), (
                parent * (left > 0)[:, None],
                error * (left > 0),
            )

        leaves = unit_length(nn.Dense(self.size)(inputs)) * real[..., None]
        nodes, (parents, errors) = jax.lax.scan(step, leaves, jnp.arange(len(real) - 1))
        mean = (leaves.sum(axis=0) + parents.sum(axis=0)) / jnp.maximum(2 * lengths - 1, 1)[:, None]
        summary = jnp.concatenate([nodes[0], mean], axis=1) * self.size**0.5
        return summary, _RECONSTRUCTION_WEIGHT * errors.sum(axis=0) / jnp.maximum(lengths - 1, 1)


ARCHITECTURES: dict[str, type[Architecture]] = {"gru": Recurrent, "autoencoder": Autoencoder}
