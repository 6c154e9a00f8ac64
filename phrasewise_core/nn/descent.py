"""The update that every public train step takes."""

from collections.abc import Callable
from typing import Any

import jax
import optax
from jaxtyping import Array, Float


def descend(
    objective: Callable[[Any], Float[Array, ""]], optimiser: optax.GradientTransformation, params: Any, state: Any
) -> tuple[Any, optax.OptState, Float[Array, ""]]:
    """One step of any optimiser, L-BFGS too. Returns the new parameters and state, and the value before the step."""
    value, gradient = jax.value_and_grad(objective)(params)
    updates, state = optax.with_extra_args_support(optimiser).update(
        gradient, state, params, value=value, grad=gradient, value_fn=objective
    )
    return optax.apply_updates(params, updates), state, value
