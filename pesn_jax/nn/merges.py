"""Merges: how a node's composed vector `i` and its prior `e` make `m`. Each is written for one node."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from pesn_jax.nn.composers import uniform
from phrasewise_core.registry import Registry


class Merge(nn.Module):
    """Merges a node's prior into its hidden vector: `m = tanh(mix(i, e))`. Subclass it to write your own.

    Define `mix`, or the whole of `__call__`. Fields with defaults become config keys.
    """

    def mix(self, hidden: Float[Array, "size"], prior: Float[Array, "prior"]) -> Float[Array, "size"]:
        """The merged vector before its non-linearity."""
        raise NotImplementedError

    def __call__(self, hidden: Float[Array, "size"], prior: Float[Array, "prior"]) -> Float[Array, "size"]:
        """The paper's `m`, which the node's parent receives in place of `hidden`."""
        return jnp.tanh(self.mix(hidden, prior))

    def affine(self, joined: Float[Array, "size+prior"], size: int, identity: float = 1.0) -> Float[Array, "size"]:
        """`W_m x + b_m`, for use in an `nn.compact` method. It starts close to `identity` times `i`."""

        def start(key: PRNGKeyArray, shape: tuple[int, ...]) -> Array:
            return identity * jnp.eye(shape[0], size) + uniform(0.1 / size**0.5)(key, shape)

        return joined @ self.param("weights", start, (len(joined), size)) + self.param(
            "bias", nn.initializers.zeros, (size,)
        )


MERGES: Registry[type[Merge]] = Registry("merge")


@MERGES.register("bilinear")
class Bilinear(Merge):
    """The regular bilinear merge, eq. 1: `tanh(W_m [i; e] + b_m)`."""

    @nn.compact
    def mix(self, hidden: Float[Array, "size"], prior: Float[Array, "prior"]) -> Float[Array, "size"]:
        return self.affine(jnp.concatenate([hidden, prior]), len(hidden))


@MERGES.register("gated")
class Gated(Merge):
    """The explicitly gated merge, eqs. 3 and 4. The prior gates `i`, and `i` gates the prior."""

    @nn.compact
    def mix(self, hidden: Float[Array, "size"], prior: Float[Array, "prior"]) -> Float[Array, "size"]:
        start = uniform(0.1 / len(hidden) ** 0.5)
        on_hidden = prior @ self.param("prior_gate", start, (len(prior), len(hidden)))
        on_prior = hidden @ self.param("hidden_gate", start, (len(hidden), len(prior)))
        bias = self.param("gate_bias", nn.initializers.zeros, (len(hidden) + len(prior),))
        gates = nn.sigmoid(jnp.concatenate([on_hidden, on_prior]) + bias)
        # The gates start half open, which twice the identity makes up for.
        return self.affine(gates * jnp.concatenate([hidden, prior]), len(hidden), identity=2.0)


@MERGES.register("confined")
class ConfinedTensor(Merge):
    """The confined-tensor merge, eq. 5. Its two off-diagonal blocks are one bilinear form, stored once."""

    @nn.compact
    def mix(self, hidden: Float[Array, "size"], prior: Float[Array, "prior"]) -> Float[Array, "size"]:
        size = len(hidden)
        tensor = self.param("tensor", uniform(0.25 / size), (len(prior), size, size))
        crossed = jnp.outer(prior, hidden).reshape(-1) @ tensor.reshape(-1, size)
        return crossed + self.affine(jnp.concatenate([hidden, prior]), size)
