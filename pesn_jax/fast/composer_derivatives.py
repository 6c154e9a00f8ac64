"""A composer's `mix` for many nodes at once, with its two derivatives taken apart."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from pesn_jax.nn.composers import Tensor
from pesn_jax.nn.network import Network, Params

Children = Float[Array, "nodes 2 state"]
Mixed = Float[Array, "nodes mixed"]


class Mixer(NamedTuple):
    """`forward` also returns what `backward` wants kept. `gradient` is summed over blocks, then `finish`ed."""

    forward: Callable[[Children], tuple[Mixed, Any]]
    backward: Callable[[Any, Children, Mixed], Children]
    gradient: Callable[[Children, Mixed], Any]
    finish: Callable[[Any], Params]


def mixer(network: Network, params: Params) -> Mixer:
    if type(network.composer_module) is Tensor:
        return _tensor_mixer(params["composer"])
    return _autodiff_mixer(network, params["composer"])


def _autodiff_mixer(network: Network, weights: Params) -> Mixer:
    """Serves any composer. XLA drops the forward products that these derivatives do not need."""

    def mix(weights: Params, children: Children) -> Mixed:
        return jax.vmap(lambda pair: network.compose({"composer": weights}, "mix", pair))(children)

    return Mixer(
        lambda children: (mix(weights, children), ()),
        lambda _, children, error: jax.vjp(lambda children: mix(weights, children), children)[1](error)[0],
        lambda children, error: jax.vjp(lambda weights: mix(weights, children), weights)[1](error)[0],
        lambda gradient: gradient,
    )


def _tensor_mixer(weights: Params) -> Mixer:
    """`Tensor.mix` by hand.

    With a 1 appended to `x`, eq. 2 is `½ xᵀ S x` for one symmetric `S`. Its Jacobian `S x` falls out
    of the forward pass and is kept. The gradient of `S` is symmetric too, so only the products
    `x[j] x[j + k]` for k up to half the width are formed.
    """
    tensor, linear, bias = weights["tensor"], weights["weights"], weights["bias"]
    width, size = len(linear) + 1, len(bias)
    top = jnp.concatenate([tensor + tensor.swapaxes(0, 1), linear[:, None]], axis=1)
    symmetric = jnp.concatenate([top, jnp.concatenate([linear, 2 * bias[None]])[None]]).reshape(width, -1)

    def extended(children: Children) -> Float[Array, "nodes width"]:
        return jnp.pad(children.reshape(len(children), -1), ((0, 0), (0, 1)), constant_values=1)

    def forward(children: Children) -> tuple[Mixed, Float[Array, "nodes width*size"]]:
        joined = extended(children)
        jacobian = joined @ symmetric  # Kept flat, which XLA copies several times faster.
        return 0.5 * jnp.einsum("nws,nw->ns", jacobian.reshape(-1, width, size), joined), jacobian

    def backward(jacobian: Float[Array, "nodes width*size"], children: Children, error: Mixed) -> Children:
        return jnp.einsum("nws,ns->nw", jacobian.reshape(-1, width, size), error)[:, :-1].reshape(children.shape)

    def gradient(children: Children, error: Mixed) -> Float[Array, "size products"]:
        joined = extended(children)
        twice = jnp.concatenate([joined, joined], axis=1)
        # Left to itself XLA folds the transpose into a slower product.
        return jax.lax.optimization_barrier(error.T) @ jnp.concatenate(
            [joined * twice[:, k : k + width] for k in range(size + 1)], axis=1
        )

    def finish(products: Float[Array, "size products"]) -> Params:
        first, second = np.indices((width, width))
        gap = (second - first) % width
        full = products.T[np.where(gap <= size, gap * width + first, (width - gap) * width + second)]
        own = {"tensor": full[:-1, :-1], "weights": full[-1, :-1], "bias": full[-1, -1]}
        return jax.tree.map(jnp.zeros_like, weights) | own

    return Mixer(forward, backward, gradient, finish)
