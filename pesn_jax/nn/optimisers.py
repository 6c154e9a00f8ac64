"""The update rules that a config can name. Each turns gradients into steps, before the learning rate."""

from typing import Any

import jax
import jax.numpy as jnp
import optax

from pesn_jax.nn.network import Params


def scale_by_recipe() -> optax.GradientTransformation:
    """CoreNLP's AdaGrad, `g / (√G + 1e-3)`, where G sums the squared gradients. Optax has epsilon under the root."""

    def update(gradients: Params, squares: Params, params: Any = None) -> tuple[Params, Params]:
        squares = jax.tree.map(lambda total, gradient: total + gradient**2, squares, gradients)
        return jax.tree.map(lambda gradient, total: gradient / (jnp.sqrt(total) + 1e-3), gradients, squares), squares

    return optax.GradientTransformation(lambda params: jax.tree.map(jnp.zeros_like, params), update)


OPTIMISERS = {"adam": optax.scale_by_adam, "adagrad": scale_by_recipe}
