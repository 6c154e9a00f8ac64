"""The exact JSC's segmenters that take their cuts from the paper's phrase table and beam search."""

import functools
from typing import Any

import numpy as np

from jsc_jax.exact.segmenters import SEGMENTERS, Units, unit_mask
from jsc_jax.exact.windows import Windows
from jsc_jax.exact.words import touched_words
from phrasewise_core.text.tokens import tokenise

__all__ = ["SEGMENTERS"]


@functools.cache
def _phrase_table(vectors: str) -> Any:
    from phrasewise_core.pretrain.named_resources import load_vectors

    return load_vectors(vectors, "tweet")[0]


def _beam_units(windows: Windows, lengths: int, vectors: str, width: int, kept: int) -> Units:
    """The units of each text's first `kept` candidates in the paper's beam search."""
    from jsc_jax.beam.segment.beam import beam_search
    from jsc_jax.beam.segment.lattice import Lattice
    from phrasewise_core.pretrain.phrase_table import MAX_PHRASE_WORDS
    from phrasewise_core.text.token_arrays import Texts

    words, table = windows.words, _phrase_table(vectors)
    bounds = [*words.origins.tolist(), len(words.joined) + 1]
    texts = [words.joined[start : end - 1] for start, end in zip(bounds, bounds[1:], strict=False)]
    usable = (table.association > 0) & (table.index.lengths() <= MAX_PHRASE_WORDS)
    candidates = beam_search(Lattice.build(Texts.tokenise(texts), texts, table.index, usable, False), width)
    grid = candidates.grid(kept)
    token, extra = np.divmod(np.unique(candidates.select(grid[grid >= 0]).cells), MAX_PHRASE_WORDS)
    places = np.array([each[1:] for each in tokenise(words.joined)], np.int64).reshape(-1, 2)
    first, end = touched_words(words, places[token, 0], places[token + extra, 1])
    return unit_mask(windows, lengths, first, end - first)


@SEGMENTERS.register("table")
def table_cut(windows: Windows, lengths: int, vectors: str = "english") -> Units:
    """The cut into the fewest units that the phrase table of `vectors` allows."""
    return _beam_units(windows, lengths, vectors, 2, 1)


@SEGMENTERS.register("candidates")
def beam_units(windows: Windows, lengths: int, vectors: str = "english", beam: int = 16) -> Units:
    """The units of the paper's `beam` candidates, among which the ranker learns to choose."""
    return _beam_units(windows, lengths, vectors, beam, beam)
