import numpy as np
import pytest

from jsc_jax.beam.features.tables import FeatureTables
from phrasewise_core.resources.lexicon import Entry, Lexicon
from phrasewise_core.resources.vectors import Vectors


@pytest.fixture(scope="session")
def make_tables():
    """`make_tables(phrases, lexicon)` gives feature tables with random vectors for the phrases and their words."""

    def build(phrases, lexicon=(), negation=False, literal=False, clusters=()):
        units = list(
            dict.fromkeys([(word,) for p in phrases for word in p.split()] + [tuple(p.split()) for p in phrases])
        )
        vectors = Vectors.build(units, np.random.default_rng(0).normal(size=(len(units), 3)))
        tables = [
            [Lexicon.from_entries([Entry(*entry) for entry in dict(given).items()], "tweet")] if given else []
            for given in (lexicon, clusters)
        ]
        return FeatureTables([vectors], vectors.association > 0, *tables, negation, literal, 2)

    return build
