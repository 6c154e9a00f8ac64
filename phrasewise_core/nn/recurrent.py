"""A bidirectional GRU over padded sequences."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


class BiGRU(nn.Module):
    """Padding leaves the state as it is, so a sequence's outputs do not depend on how far it is padded."""

    size: int

    @nn.compact
    def __call__(
        self, inputs: Float[Array, "time batch inputs"], real: Bool[Array, "time batch"]
    ) -> Float[Array, "time batch 2*size"]:
        outputs = []
        for direction in ("forward", "backward"):
            driven = nn.Dense(3 * self.size, name=f"{direction}_input")(inputs)
            weights = self.param(direction, nn.initializers.lecun_normal(), (self.size, 3 * self.size))

            def step(state: Array, here: tuple[Array, Array], weights: Array = weights) -> tuple[Array, Array]:
                (reset, update, new), (old_reset, old_update, old) = (
                    jnp.split(here[0], 3, 1),
                    jnp.split(state @ weights, 3, 1),
                )
                proposal = jnp.tanh(new + nn.sigmoid(reset + old_reset) * old)
                state += nn.sigmoid(update + old_update) * here[1][:, None] * (proposal - state)
                return state, state

            start = jnp.zeros((inputs.shape[1], self.size))
            outputs.append(jax.lax.scan(step, start, (driven, real), reverse=direction == "backward")[1])
        return jnp.concatenate(outputs, axis=-1)
