"""What a model knows before it sees a label: the phrase table, vectors, lexicons and clusters."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float

from jsc_jax.beam.segment.lattice import Lattice
from phrasewise_core.io import storage
from phrasewise_core.pretrain.phrase_table import MAX_PHRASE_WORDS
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text.english import STOP_WORDS
from phrasewise_core.text.token_arrays import Texts

VECTOR_SPREAD = 0.4


@dataclasses.dataclass(frozen=True)
class FeatureTables:
    """The tables and options that features read. Training on labels never changes them.

    Attributes:
      vectors: Word and phrase vectors. The first also serves as the phrase table.
      usable: Marks the rows of the phrase table that may be units.
      lexicons: Polarity scores of words and phrases.
      clusters: Each word's cluster, in the form of a lexicon.
      negation: The config's `features.negation`.
      literal_lexicons: Its `features.literal_lexicons`.
      ngrams: Its `features.ngrams`.
      feature_options: The keyword arguments of each registered feature that has config keys of its own.
    """

    vectors: Sequence[Vectors]
    usable: Bool[np.ndarray, "rows"]
    lexicons: Sequence[Lexicon]
    clusters: Sequence[Lexicon]
    negation: bool
    literal_lexicons: bool
    ngrams: int
    feature_options: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict)

    def lattice(self, strings: Sequence[str], texts: Texts | None = None) -> Lattice:
        """Finds the units of `strings`. If their tokens are given as `texts`, `strings` may be empty."""
        return Lattice.build(
            texts or Texts.tokenise(strings), strings, self.vectors[0].index, self.usable, self.negation
        )

    @functools.cached_property
    def _gains(self) -> list[float]:
        return [VECTOR_SPREAD / vectors.spread for vectors in self.vectors]

    def embed(self, lattice: Lattice) -> Float[np.ndarray, "units size"]:
        """Each unit's vectors side by side, and zeros where it has none."""
        rows = [lattice.rows, *(lattice.look_up(vectors.index)[1] for vectors in self.vectors[1:])]
        vectors = [
            each.at(at) * np.float32(gain) for each, at, gain in zip(self.vectors, rows, self._gains, strict=True)
        ]
        return np.concatenate(vectors, axis=1)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, storage.Arrays]]:
        """The description and the parts that a model's folder holds."""
        options = {name: getattr(self, name) for name in ("negation", "literal_lexicons", "ngrams")}
        if self.feature_options:
            options["feature_options"] = self.feature_options
        parts = {"phrases": {"usable": self.usable}}
        for role in ("vectors", "lexicons", "clusters"):
            tables = {f"{role}{number or ''}": table.to_arrays() for number, table in enumerate(getattr(self, role))}
            parts |= tables
            options[role] = list(tables)
        return options, parts

    @classmethod
    def from_parts(cls, options: dict[str, Any], parts: dict[str, storage.Arrays]) -> "FeatureTables":
        """The inverse of `to_parts`."""
        kinds: dict[str, Any] = {"vectors": Vectors, "lexicons": Lexicon, "clusters": Lexicon}
        tables: dict[str, Any] = {
            role: [kind.from_arrays(parts[name]) for name in options[role]] for role, kind in kinds.items()
        }
        tables["feature_options"] = {  # JSON has turned tuples into lists.
            name: {key: tuple(value) if isinstance(value, list) else value for key, value in own.items()}
            for name, own in options.get("feature_options", {}).items()
        }
        return cls(**options | tables, usable=parts["phrases"]["usable"])


def polarity_contrast(vectors: Vectors, lexicon: Lexicon) -> Float[np.ndarray, "rows"]:
    """How far each phrase's score lies from the sum of its words'; 0 where the lexicon lacks the phrase."""
    phrases = vectors.index.phrases()
    words = np.nan_to_num(lexicon.scores[lexicon.index.word_rows(vectors.index.words)])
    by_word = dict(zip(vectors.index.words, words.tolist(), strict=True))
    composed = np.array([sum(map(by_word.__getitem__, phrase)) for phrase in phrases])
    return np.nan_to_num(np.abs(lexicon.scores[lexicon.index.rows(phrases)] - composed))


def usable_phrases(table: Vectors, settings: Mapping[str, Any], lexicon: Lexicon | None) -> Bool[np.ndarray, "rows"]:
    """Marks the phrases that may be units.

    Args:
      table: The phrase table.
      settings: The config's `phrases`. A phrase's score by eq. 1 must pass their `threshold` and, with `connectors`,
        it may hold a stop word only between other words, as in *waste of time*.
      lexicon: If given, a phrase's `polarity_contrast` in it must also pass their `contrast`.
    """
    usable = (table.association > settings["threshold"]) & (table.index.lengths() <= MAX_PHRASE_WORDS)
    if settings["connectors"]:
        usable &= [STOP_WORDS.isdisjoint(phrase[:1] + phrase[-1:]) for phrase in table.index.phrases()]
    return usable & (polarity_contrast(table, lexicon) > settings["contrast"]) if lexicon else usable
