"""Segmenters: which units the lattice may use. All but `exact` impose a cut, to show what learning one is worth.

A segmenter is a function of some `Windows` and the most words in a unit. It returns a mask
`[words, lengths]` of the units that a cut may use, or None to allow all. The mask must leave at least one
way to cut each window. Its further arguments, if they have defaults, become config keys.
"""

import zlib
from collections.abc import Callable

import numpy as np
from jaxtyping import Bool, Int

from jsc_jax.exact.windows import Windows
from phrasewise_core.registry import Registry
from phrasewise_core.text import ragged

Units = Bool[np.ndarray, "words lengths"]

SEGMENTERS: Registry[Callable[..., Units | None]] = Registry("segmenter")


def unit_mask(
    windows: Windows, lengths: int, first: Int[np.ndarray, "units"], sizes: Int[np.ndarray, "units"]
) -> Units:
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
    return unit_mask(windows, lengths, np.zeros(0, int), np.zeros(0, int))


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
    return unit_mask(windows, lengths, ragged.starts(found), found)
