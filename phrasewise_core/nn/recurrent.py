"""A gated recurrent unit (GRU) that reads padded sequences in both directions."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


def _sigmoid(logits: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """By way of tanh, which XLA computes faster than the exponential on a CPU."""
    return 0.5 * jnp.tanh(0.5 * logits) + 0.5


class _InputWeights(nn.Module):
    """The parameters of an `nn.Dense`, as plain arrays that a `lax.scan` can use."""

    @nn.compact
    def __call__(self, inputs: int, outputs: int) -> tuple[Float[Array, "inputs outputs"], Float[Array, "outputs"]]:
        return (
            self.param("kernel", nn.initializers.lecun_normal(), (inputs, outputs), jnp.float32),
            self.param("bias", nn.initializers.zeros, (outputs,), jnp.float32),
        )


class BiGRU(nn.Module):
    """Gives each word a vector that sums up the words before it and the words after it.

    Attributes:
      size: The length of the state in each direction.
      restart: Whether padding sets the state to zero, so that one column can hold several sequences
        with a cell of padding between them. Otherwise padding leaves the state as it is. Either way,
        the outputs at a sequence's words do not depend on how far it is padded.
    """

    size: int
    restart: bool = False

    @nn.compact
    def __call__(
        self, inputs: Float[Array, "time batch inputs"], real: Bool[Array, "time batch"]
    ) -> Float[Array, "time batch 2*size"]:
        """Reads a batch of sequences.

        Args:
          inputs: A vector for each word. Time is the first axis.
          real: True at words, and False at padding.

        Returns:
          At each word, the state of the forward pass followed by that of the backward pass.
        """
        return jnp.concatenate([self._read(inputs, real, way) for way in ("forward", "backward")], axis=-1)

    def _read(
        self, inputs: Float[Array, "time batch inputs"], real: Bool[Array, "time batch"], direction: str
    ) -> Float[Array, "time batch size"]:
        kernel, bias = _InputWeights(name=f"{direction}_input")(inputs.shape[-1], 3 * self.size)
        recurrent = self.param(direction, nn.initializers.lecun_normal(), (self.size, 3 * self.size), jnp.float32)

        def step(state: Array, here: tuple[Array, Array]) -> tuple[Array, Array]:
            # The inputs are multiplied here, and not for all steps beforehand, so that the products stay in the
            # processor's cache.
            words, present = here
            reset, update, new = jnp.split(words @ kernel + bias[None], 3, axis=1)
            old_reset, old_update, old = jnp.split(state @ recurrent, 3, axis=1)
            proposal = jnp.tanh(new + _sigmoid(reset + old_reset) * old)
            state += _sigmoid(update + old_update) * present * (proposal - state)
            if self.restart:
                state *= present
            return state, state

        start = jnp.zeros((inputs.shape[1], self.size), jnp.result_type(inputs, kernel, recurrent))
        return jax.lax.scan(step, start, (inputs, real[..., None]), reverse=direction == "backward")[1]
