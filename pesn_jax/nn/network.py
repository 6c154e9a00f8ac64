"""The parts of a PESN put together, as pure functions of one node."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from pesn_jax.nn.composers import COMPOSERS, Composer, uniform
from pesn_jax.nn.merges import MERGES, Merge

Params = dict[str, Any]


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Network:
    """The shape of a model. It holds no arrays, and passes through `jit` as a static argument.

    `composer` and `merge` are names, or Flax modules of your own. `size` is the paper's d and
    `prior_size` its l. A word is `word_size` learned numbers and `feature_size` fixed ones.
    """

    vocabulary_size: int
    composer: str | Composer = "tensor"
    merge: str | Merge = "none"
    size: int = 25
    word_size: int = 25
    prior_size: int = 5
    feature_size: int = 0
    classes: int = 5
    merge_words: bool = True
    identity: float = 1.0
    word_spread: float = 1.0

    @property
    def composer_module(self) -> Composer:
        return COMPOSERS[self.composer](self.size, self.identity) if isinstance(self.composer, str) else self.composer

    @property
    def merge_module(self) -> Merge:
        return MERGES[self.merge]() if isinstance(self.merge, str) else self.merge

    @property
    def merges(self) -> bool:
        return self.merge != "none"

    def compose(self, params: Params, method: str, *inputs: Array) -> Any:
        """Calls one of the composer's methods."""
        return self.composer_module.apply({"params": params["composer"]}, *inputs, method=method)

    def mix_prior(self, params: Params, hidden: Float[Array, "size"], prior: Float[Array, "prior"]) -> Any:
        return self.merge_module.apply({"params": params["merge"]}, hidden, prior, method="mix")

    def upward(
        self, params: Params, state: Float[Array, "state"], prior: Float[Array, "prior"]
    ) -> Float[Array, "state"]:
        """What a node passes to its parent. Its own label is read from `state`, before its prior comes in."""
        if not self.merges:
            return state
        return self.compose(params, "carry", state, jnp.tanh(self.mix_prior(params, state[: self.size], prior)))

    def classify(self, params: Params, hidden: Float[Array, "size"]) -> Float[Array, "classes"]:
        return params["classifier"]["weights"] @ hidden + params["classifier"]["bias"]


def init(network: Network, key: PRNGKeyArray) -> Params:
    """Fresh parameters, as a plain tree of arrays."""
    word_key, composer_key, merge_key, classifier_key = jax.random.split(key, 4)

    def touch_all(composer: Composer) -> Array:
        leaf = composer.leaf(jnp.zeros(network.word_size + network.feature_size))
        return composer(leaf, leaf)

    params = {
        "words": network.word_spread * jax.random.normal(word_key, (network.vocabulary_size, network.word_size)),
        "composer": network.composer_module.init(composer_key, method=touch_all)["params"],
        "classifier": {
            "weights": uniform(network.size**-0.5)(classifier_key, (network.classes, network.size)),
            "bias": jnp.zeros(network.classes),
        },
    }
    if network.merges:
        params["merge"] = network.merge_module.init(merge_key, jnp.zeros(network.size), jnp.zeros(network.prior_size))[
            "params"
        ]
    return params
