"""What decides an exact model's shape, and the network of that shape."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from phrasewise_core.text import labels

if TYPE_CHECKING:
    from jsc_jax.exact.network import UnitScorer


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """An exact model's shape, as its folder records it.

    Attributes:
      encoder: The encoder's registered name.
      encoder_options: The arguments of its class.
      segmenter: The segmenter's registered name.
      segmenter_options: Its own keys.
      max_words: The most words in a unit.
      unit_size: The width of the layer that composes a unit.
      format_1: Whether it was trained under format version 1, and so must be read as then to give the same answers.
        Markup counts as words, a phrase has at most one target, and a long text is the plain sum of those of its
        windows that show a key phrase.
    """

    encoder: str
    encoder_options: dict[str, Any]
    segmenter: str
    segmenter_options: dict[str, Any]
    max_words: int
    unit_size: int
    format_1: bool = False

    @property
    def transformer(self) -> bool:
        """Whether the encoder is a pretrained transformer, rather than one with a word table."""
        return "architecture" in self.encoder_options

    def network(self, classes: Sequence[str]) -> "UnitScorer":
        """The network for these classes. Nothing else here loads JAX."""
        from jsc_jax.exact.encoders import ENCODERS
        from jsc_jax.exact.network import UnitScorer
        from phrasewise_core.encoders.transformer import Architecture

        options: Any = {
            key: tuple(each) if isinstance(each, list) else each for key, each in self.encoder_options.items()
        }
        if self.transformer:
            options["architecture"] = Architecture(**options["architecture"])
        signs = [None if name == "neutral" else labels.sign(name) for name in classes]
        support = tuple((sign in (-1, 0), sign in (0, 1)) for sign in signs)
        return UnitScorer(ENCODERS.find(self.encoder)(**options), support, self.max_words, self.unit_size)
