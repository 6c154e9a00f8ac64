"""A composer's work for many nodes at once, split into what has weights and what has none.

The loop over a batch keeps the error at the weighted part's output, so that the weights' gradient
can follow as a few large products. The built-in composers are split at their non-linearity. Any other
counts as weighted throughout, which is right whatever its methods do.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from pesn_jax.nn.composers import Tensor, TreeLSTM
from pesn_jax.nn.network import Network, Params

Children = Float[Array, "nodes 2 state"]
Mixed = Float[Array, "nodes mixed"]
States = Float[Array, "nodes state"]


class Composition(NamedTuple):
    """A composer and its derivatives.

    Attributes:
      forward: The weighted part. It also returns whatever `backward` wants kept.
      backward: The children's errors, from what was kept, the children and the error of `forward`'s result.
      gradient: The weights' gradient, in any form that can be summed over blocks of nodes.
      finish: Turns that sum into the shape of the weights.
      activate: The part without weights, which gives the nodes' states.
    """

    forward: Callable[[Children], tuple[Mixed, Any]]
    backward: Callable[[Any, Children, Mixed], Children]
    gradient: Callable[[Children, Mixed], Any]
    finish: Callable[[Any], Params]
    activate: Callable[[Mixed, Children], States]


def each_node(network: Network, params: Params, method: str) -> Callable[..., Array]:
    """One of the composer's methods, for a leading axis of nodes."""
    return jax.vmap(functools.partial(network.compose, params, method))


def composition(network: Network, params: Params) -> Composition:
    """The network's composer, with its derivatives taken apart."""
    kind = type(network.composer_module)
    if kind is Tensor:
        return _by_hand(params["composer"], each_node(network, params, "activate"))

    def weighted(weights: Params, children: Children) -> Mixed:
        if kind is TreeLSTM:
            return each_node(network, {"composer": weights}, "mix")(children)
        return each_node(network, {"composer": weights}, "__call__")(children[:, 0], children[:, 1])

    # XLA drops the forward products that these derivatives do not need.
    weights = params["composer"]
    return Composition(
        lambda children: (weighted(weights, children), ()),
        lambda _, children, error: jax.vjp(lambda children: weighted(weights, children), children)[1](error)[0],
        lambda children, error: jax.vjp(lambda weights: weighted(weights, children), weights)[1](error)[0],
        lambda gradient: gradient,
        each_node(network, params, "activate") if kind is TreeLSTM else lambda mixed, _: mixed,
    )


def _by_hand(weights: Params, activate: Callable[[Mixed, Children], States]) -> Composition:
    """`Tensor.mix` by hand.

    With a 1 appended to `x`, eq. 2 is `½ xᵀ S x` for one symmetric `S`. Its Jacobian `S x` falls out
    of the forward pass and is kept. The gradient of `S` is symmetric too, so only the products
    `x[j] x[j + k]` for k up to half the width are formed.
    """
    tensor, linear, bias = weights["tensor"], weights["weights"], weights["bias"]
    width, size = len(linear) + 1, len(bias)
    top = jnp.concatenate([tensor + tensor.swapaxes(0, 1), linear[:, None]], axis=1)
    symmetric = jnp.concatenate([top, jnp.concatenate([linear, 2 * bias[None]])[None]])
    symmetric = symmetric.swapaxes(1, 2).reshape(width, -1)

    def extended(children: Children) -> Float[Array, "nodes width"]:
        return jnp.pad(children.reshape(len(children), -1), ((0, 0), (0, 1)), constant_values=1)

    def forward(children: Children) -> tuple[Mixed, Float[Array, "nodes size*width"]]:
        joined = extended(children)
        jacobian = joined @ symmetric  # Kept flat, which XLA copies several times faster.
        return 0.5 * jnp.einsum("nsw,nw->ns", jacobian.reshape(-1, size, width), joined), jacobian

    def backward(jacobian: Float[Array, "nodes size*width"], children: Children, error: Mixed) -> Children:
        # Written out, the sum reads the kept Jacobian where it lies. A product would copy it first.
        terms = [jacobian[:, k * width : (k + 1) * width - 1] * error[:, k, None] for k in range(size)]
        return functools.reduce(jnp.add, terms).reshape(children.shape)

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

    return Composition(forward, backward, gradient, finish, activate)
