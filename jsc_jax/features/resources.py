"""What a model knows before it sees a label: the phrase table, vectors, lexicons and clusters."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float
from ml_collections import ConfigDict

from jsc_jax.segment.lattice import Lattice
from phrasewise_core.io import storage
from phrasewise_core.pretrain import named_resources
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.pretrain.phrase_table import MAX_PHRASE_WORDS
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text.token_arrays import Texts

VECTOR_SPREAD = 0.4
_PMI_MIN_COUNT = 10


@dataclasses.dataclass(frozen=True)
class Knowledge:
    """The first of `vectors` holds the phrase table, and `usable` marks its phrases that may be units."""

    vectors: Sequence[Vectors]
    usable: Bool[np.ndarray, "rows"]
    lexicons: Sequence[Lexicon]
    clusters: Sequence[Lexicon]
    negation: bool
    literal_lexicons: bool
    ngrams: int

    def lattice(self, strings: Sequence[str], texts: Texts | None = None) -> Lattice:
        return Lattice.build(
            texts or Texts.tokenise(strings), strings, self.vectors[0].index, self.usable, self.negation
        )

    @functools.cached_property
    def _gains(self) -> list[float]:
        return [VECTOR_SPREAD / vectors.spread for vectors in self.vectors]

    def embed(self, lattice: Lattice) -> Float[np.ndarray, "units size"]:
        """Each unit's vectors side by side, and zeros where it has none."""
        rows = [lattice.rows, *(lattice.look_up(vectors.index)[1] for vectors in self.vectors[1:])]
        found = [each.at(at) * np.float32(gain) for each, at, gain in zip(self.vectors, rows, self._gains, strict=True)]
        return np.concatenate(found, axis=1)

    def to_parts(self) -> tuple[dict[str, Any], dict[str, storage.Arrays]]:
        """The description and the parts that a model's folder holds."""
        options = {name: getattr(self, name) for name in ("negation", "literal_lexicons", "ngrams")}
        parts = {"phrases": {"usable": self.usable}}
        for role in ("vectors", "lexicons", "clusters"):
            tables = {f"{role}{number or ''}": table.to_arrays() for number, table in enumerate(getattr(self, role))}
            parts |= tables
            options[role] = list(tables)
        return options, parts

    @classmethod
    def from_parts(cls, options: dict[str, Any], parts: dict[str, storage.Arrays]) -> "Knowledge":
        kinds: dict[str, Any] = {"vectors": Vectors, "lexicons": Lexicon, "clusters": Lexicon}
        tables: dict[str, Any] = {
            role: [kind.from_arrays(parts[name]) for name in options[role]] for role, kind in kinds.items()
        }
        return cls(**options | tables, usable=parts["phrases"]["usable"])


def polarity_contrast(vectors: Vectors, lexicon: Lexicon) -> Float[np.ndarray, "rows"]:
    """How far each phrase's score lies from the sum of its words'; 0 where the lexicon lacks the phrase."""
    phrases = vectors.index.phrases()
    words = np.nan_to_num(lexicon.scores[lexicon.index.word_rows(vectors.index.words)])
    by_word = dict(zip(vectors.index.words, words.tolist(), strict=True))
    composed = np.array([sum(map(by_word.__getitem__, phrase)) for phrase in phrases])
    return np.nan_to_num(np.abs(lexicon.scores[lexicon.index.rows(phrases)] - composed))


def gather(config: ConfigDict) -> tuple[Knowledge, dict[str, list[Credit]]]:
    """Loads what the config names, with the credits under each key."""
    credits: dict[str, list[Credit]] = {}

    def load(key: str, names: Sequence[str]) -> list[Any]:
        pairs = [
            named_resources.load_vectors(name, "tweet")
            if key == "vectors"
            else named_resources.load_lexicon(name, "tweet", _PMI_MIN_COUNT * name.startswith("pmi:"))
            for name in names
        ]
        credits[key] = [credit for _, credit in pairs]
        return [table for table, _ in pairs]

    wanted = {*config.ranker.features, *config.classifier.features}
    vectors, lexicons = load("vectors", config.vectors), load("lexicons", config.lexicons)
    clusters = load("clusters", ["clusters"] if wanted & {"CF", "clusters"} else [])
    usable = (vectors[0].association > config.phrases.threshold) & (vectors[0].index.lengths() <= MAX_PHRASE_WORDS)
    for lexicon in load("phrases.lexicon", [config.phrases.lexicon] if config.phrases.lexicon else []):
        usable &= polarity_contrast(vectors[0], lexicon) > config.phrases.contrast
    return Knowledge(vectors, usable, lexicons, clusters, **config.features), credits
