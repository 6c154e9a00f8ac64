"""Segmenters: which units the lattice may use. All but `exact` impose a cut, to show what learning one is worth.

A segmenter is a function of some `Windows` and the most words in a unit. It returns a mask
`[words, lengths]` of the units that a cut may use, or None to allow all. The mask must leave at least one
way to cut each window. Its further arguments, if they have defaults, become config keys.
"""

import functools
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from jsc_jax.exact.windows import Windows
from jsc_jax.exact.words import touched_words
from phrasewise_core.registry import Registry
from phrasewise_core.text import ragged
from phrasewise_core.text.tokens import tokenise

Units = Bool[np.ndarray, "words lengths"]

SEGMENTERS: Registry[Callable[..., Units | None]] = Registry("segmenter")


def _mask(windows: Windows, lengths: int, first: Int[np.ndarray, "units"], sizes: Int[np.ndarray, "units"]) -> Units:
    """These units. One that is too long, or that runs past its window, gives way to its words."""
    room = np.repeat(windows.lengths, windows.lengths) - ragged.positions(windows.lengths)
    first, sizes = first[sizes > 0], sizes[sizes > 0]
    fits = sizes <= np.minimum(room[first], lengths)
    mask = np.zeros((len(room), lengths), bool)
    mask[first[fits], sizes[fits] - 1] = True
    mask[ragged.ranges(first[~fits], sizes[~fits]), 0] = True
    covered = np.bincount(ragged.ranges(first, sizes), minlength=len(room))
    mask[covered == 0, 0] = True
    return mask


@SEGMENTERS.register("exact")
def every_cut(windows: Windows, lengths: int) -> None:
    """Every unit is allowed, and the ranker learns which to use."""


@SEGMENTERS.register("words")
def word_by_word(windows: Windows, lengths: int) -> Units:
    """Each word is a unit: the paper's pipeline 1."""
    return _mask(windows, lengths, np.zeros(0, int), np.zeros(0, int))


@SEGMENTERS.register("random")
def random_cut(windows: Windows, lengths: int, shares: tuple[float, ...] = (0.8, 0.1, 0.1)) -> Units:
    """Units of random lengths, where `shares[k]` of them have `k + 1` words. A text always gets the same cut."""
    words, bounds, sizes = windows.words, np.cumsum(shares) / sum(shares), [np.zeros(0, int)]
    for first, length in zip(windows.first.tolist(), windows.lengths.tolist(), strict=True):
        text = words.joined[words.starts[first] : words.ends[first + length - 1]]
        draws = np.random.default_rng(zlib.crc32(text.encode("utf-8", "replace"))).random(length)
        ends = np.cumsum(np.searchsorted(bounds, draws) + 1)
        sizes.append(np.diff(np.append(ends[ends < length], length), prepend=0))
    found = np.concatenate(sizes)
    return _mask(windows, lengths, ragged.starts(found), found)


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
    return _mask(windows, lengths, first, end - first)


@SEGMENTERS.register("table")
def table_cut(windows: Windows, lengths: int, vectors: str = "english") -> Units:
    """The cut into the fewest units that the phrase table of `vectors` allows."""
    return _beam_units(windows, lengths, vectors, 2, 1)


@SEGMENTERS.register("candidates")
def beam_units(windows: Windows, lengths: int, vectors: str = "english", beam: int = 16) -> Units:
    """The units of the paper's `beam` candidates, among which the ranker learns to choose."""
    return _beam_units(windows, lengths, vectors, beam, beam)
