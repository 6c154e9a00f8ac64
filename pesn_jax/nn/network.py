"""The parts of a PESN put together, as pure functions of one node."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from pesn_jax.nn.composers import COMPOSERS, Composer, uniform
from pesn_jax.nn.merges import MERGES, Merge
from phrasewise_core.encoders.transformer import Architecture
from phrasewise_core.errors import UserError

Params = dict[str, Any]
# A part's own settings, as pairs so that they can be hashed.
Options = tuple[tuple[str, Any], ...]
_OPTION_FIELDS = ("composer_options", "merge_options")


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Network:
    """The shape of a model. It holds no arrays, and passes through `jit` as a static argument.

    Attributes:
      vocabulary_size: The rows of the word table, the unknown word's included.
      composer: A registered name, or a `Composer` of your own.
      merge: A registered name, a `Merge` of your own, or `none` for a model without priors.
      size: The length of a node's hidden vector, the paper's d.
      word_size: The learned numbers of a word.
      prior_size: The length of a prior, the paper's l.
      feature_size: The fixed numbers that follow a word's learned ones.
      classes: The number of classes.
      merge_words: Whether words merge their priors too, or only phrases do.
      identity: The multiple of the identity in the composer's first weights.
      word_spread: The standard deviation of the word table's first values.
      composer_options: Keyword arguments for a composer that is given by name.
      merge_options: The same for the merge.
      transformer: The sizes of a pretrained encoder, whose vector for a word follows the word's other numbers.
        Training sets it from `encoder.name`. `apply` takes its vectors as features, from the model's `pad_trees`.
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
    composer_options: Options | Mapping[str, Any] = ()
    merge_options: Options | Mapping[str, Any] = ()
    transformer: Architecture | None = None

    def __post_init__(self) -> None:
        """Takes the fields also as a manifest's JSON holds them."""
        if isinstance(self.transformer, dict):
            object.__setattr__(self, "transformer", Architecture(**self.transformer))
        for field in _OPTION_FIELDS:
            given = sorted(dict(getattr(self, field)).items())
            pairs = tuple((key, tuple(value) if isinstance(value, list) else value) for key, value in given)
            object.__setattr__(self, field, pairs)
        # A part that is not registered is reported when a model is opened, and not at its first use.
        _ = self.composer_module, self.merges and self.merge_module

    @property
    def composer_module(self) -> Composer:
        if not isinstance(self.composer, str):
            return self.composer
        return _build(COMPOSERS.find(self.composer), self.composer_options, size=self.size, identity=self.identity)

    @property
    def merge_module(self) -> Merge:
        return _build(MERGES.find(self.merge), self.merge_options) if isinstance(self.merge, str) else self.merge

    @property
    def merges(self) -> bool:
        """Whether the network uses priors at all."""
        return self.merge != "none"

    @property
    def fixed_size(self) -> int:
        """The numbers that follow a word's learned ones: its features, and then an encoder's vector."""
        return self.feature_size + (self.transformer.size if self.transformer else 0)

    def compose(self, params: Params, method: str, *inputs: Array) -> Any:
        """Calls the composer's method of this name, such as `leaf`, with the weights in `params`."""
        return self.composer_module.apply({"params": params.get("composer", {})}, *inputs, method=method)

    def upward(
        self, params: Params, state: Float[Array, "state"], prior: Float[Array, "prior"]
    ) -> Float[Array, "state"]:
        """What a node passes to its parent. Its own label is read from `state`, before its prior comes in."""
        if not self.merges:
            return state
        merged: Any = self.merge_module.apply({"params": params.get("merge", {})}, state[: self.size], prior)
        return self.compose(params, "carry", state, merged)

    def classify(self, params: Params, hidden: Float[Array, "size"]) -> Float[Array, "classes"]:
        """A node's logits, from its hidden vector."""
        return params["classifier"]["weights"] @ hidden + params["classifier"]["bias"]


def _build(part: Any, options: Options | Mapping[str, Any], **given: Any) -> Any:
    try:
        return part(**given, **dict(options))
    except TypeError as error:
        raise UserError(
            f"{part.__name__} cannot be built: {error}. Give each of its fields a default, "
            "and keep the fields that a saved model was trained with."
        ) from error


def init(network: Network, key: PRNGKeyArray) -> Params:
    """Draws the first parameters of a network.

    Args:
      network: The shape of the model.
      key: A JAX random key.

    Returns:
      A plain tree of arrays under `words`, `composer`, `classifier` and, if there is one, `merge`.
    """
    word_key, composer_key, merge_key, classifier_key = jax.random.split(key, 4)

    def touch_all(composer: Composer) -> Array:
        leaf = composer.leaf(jnp.zeros(network.word_size + network.fixed_size))
        return composer.carry(composer(leaf, leaf), leaf[: network.size])

    params = {
        "words": network.word_spread * jax.random.normal(word_key, (network.vocabulary_size, network.word_size)),
        "composer": network.composer_module.init(composer_key, method=touch_all).get("params", {}),
        "classifier": {
            "weights": uniform(network.size**-0.5)(classifier_key, (network.classes, network.size)),
            "bias": jnp.zeros(network.classes),
        },
    }
    if network.merges:
        inputs = jnp.zeros(network.size), jnp.zeros(network.prior_size)
        params["merge"] = network.merge_module.init(merge_key, *inputs).get("params", {})
    return params
