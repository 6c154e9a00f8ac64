"""Targets: the words that a key phrase is about.

A phrase asks with the vectors of its two ends, and each word nearby answers with its key. Every word that answers
better than "no target" starts one. Few units are key phrases, so prediction asks for those alone, on the host.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jsc_jax.exact.windows import Windows
from jsc_jax.exact.words import CONTENT, PAUSE, PRONOUN, STOP
from phrasewise_core.text import ragged

TARGET_WORDS = 4  # The most words in a target.
MOST_TARGETS = 4  # The most targets of a phrase.
REACH = 12  # Words further from a phrase than this count as equally far.
_KEY_SIZE = 24
POINTER_SIZE = 3 * _KEY_SIZE + TARGET_WORDS
# Training puts a word that is as likely a target as not at this logit. A phrase's best target need only pass 0.
EVEN_ODDS = 0.5
_BLOCK_ROWS = 64  # BLAS gives a taller product to threads of its own, which go on spinning after it.

# Gives the encoder's vectors of some words.
VectorsOf = Callable[[Int[np.ndarray, "chosen"]], Float[np.ndarray, "chosen size"]]


class Pointers(NamedTuple):
    """The parts of words' pointer vectors.

    The first number of a question rates "no target", and the first of a key rates its word by itself.

    Attributes:
      by_first: The word's half of the question, when it is a phrase's first.
      by_last: Its half when it is the last.
      keys: Its answer.
      lengths: The logits of a target that starts at it having 1, 2, 3 or 4 words.
    """

    by_first: Float[Any, "*words size"]
    by_last: Float[Any, "*words size"]
    keys: Float[Any, "*words size"]
    lengths: Float[Any, "*words 4"]

    @classmethod
    def split(cls, vectors: Float[Any, "*words pointer"]) -> "Pointers":
        return cls._make(vectors[..., part * _KEY_SIZE : (part + 1) * _KEY_SIZE] for part in range(4))


def distance_logits(by_distance: Float[Any, "distances"], offsets: Int[np.ndarray, "*pairs"]) -> Float[Any, "*pairs"]:
    """What a word's logit gains for standing `offsets` words after the phrase's first."""
    return 4 * by_distance[np.clip(offsets, -REACH, REACH) + REACH]


class Targets(NamedTuple):
    """The targets of some phrases, phrase by phrase and in the text's order. `first` counts words as `Words` does."""

    phrases: Int[np.ndarray, "targets"]
    first: Int[np.ndarray, "targets"]
    sizes: Int[np.ndarray, "targets"]


def window_bounds(windows: Windows, first: Int[np.ndarray, "phrases"]) -> tuple[Int[np.ndarray, "phrases"], ...]:
    """For phrases that start at these words: the first word of each one's window, and the one after its last."""
    window = np.searchsorted(windows.first, first, "right") - 1
    return windows.first[window], windows.first[window] + windows.lengths[window]


def target_bounds(windows: Windows, first: Int[np.ndarray, "phrases"]) -> tuple[Int[np.ndarray, "phrases"], ...]:
    """As `window_bounds`, but within the phrase's sentence. If that has a pronoun, earlier sentences count too."""
    roles, (low, high) = windows.words.roles, window_bounds(windows, first)
    breaks = np.concatenate([[0], np.flatnonzero(roles & (STOP | PAUSE) == STOP) + 1, [len(roles)]])
    sentence = np.searchsorted(breaks, first, "right")
    start, end = np.maximum(breaks[sentence - 1], low), np.minimum(breaks[sentence], high)
    pronouns = np.flatnonzero(roles & PRONOUN)
    return np.where(np.searchsorted(pronouns, end) > np.searchsorted(pronouns, start), low, start), end


def find_targets(
    windows: Windows,
    vectors_of: VectorsOf,
    weights: Mapping[str, np.ndarray],
    first: Int[np.ndarray, "phrases"],
    sizes: Int[np.ndarray, "phrases"],
    several: bool,
) -> Targets:
    """Finds the targets of the key phrases of a batch.

    Args:
      windows: The batch.
      vectors_of: Gives its words' vectors.
      weights: `by_distance`, and the `kernel` and `bias` of the projections, whose last columns make pointers.
      first: Each phrase's first word.
      sizes: The words in each phrase.
      several: Whether the network learned several targets, within `target_bounds`, or one anywhere in the window.
    """
    kernels, biases = (Pointers.split(weights[name][..., -POINTER_SIZE:]) for name in ("kernel", "bias"))
    content = windows.words.roles & CONTENT > 0

    def project(words: Int[np.ndarray, "chosen"], kernel: Float[np.ndarray, "size part"]) -> np.ndarray:
        if not len(words):
            return kernel[:0]
        vectors = vectors_of(ragged.pad_rows(words, ragged.round_up(len(words), _BLOCK_ROWS)))
        return (vectors.reshape(-1, _BLOCK_ROWS, len(kernel)) @ kernel).reshape(len(vectors), -1)[: len(words)]

    low, high = (target_bounds if several else window_bounds)(windows, first)
    phrase, word = ragged.owners(high - low), ragged.ranges(low, high - low)
    offset = word - first[phrase]
    possible = np.flatnonzero(content[word] & ((offset < 0) | (offset >= sizes[phrase])))
    phrase, word, offset = phrase[possible], word[possible], offset[possible]

    asked = project(first, kernels.by_first) + project(first + sizes - 1, kernels.by_last)
    answering, place = np.unique(word, return_inverse=True)
    asked = (asked + biases.by_first + biases.by_last).take(phrase, 0)
    keys = (project(answering, kernels.keys) + biases.keys).take(place, 0)
    logits = np.einsum("pk,pk->p", asked[:, 1:], keys[:, 1:]) + keys[:, 0] - asked[:, 0]
    logits += distance_logits(weights["by_distance"], offset)
    order = np.flatnonzero(logits > 0)
    order = order[np.lexsort([-logits[order], phrase[order]])]
    rank = ragged.positions(np.bincount(phrase[order]))
    chosen = np.sort(order[(rank == 0) | several & (rank < MOST_TARGETS) & (logits[order] > EVEN_ODDS)])
    phrase, word = phrase[chosen], word[chosen]

    # A target ends on a word of content, and before its phrase.
    last = word[:, None] + np.arange(TARGET_WORDS)
    ends_well = content.take(last, mode="clip") & (last < high[phrase, None])
    size = np.where(ends_well, project(word, kernels.lengths) + biases.lengths, -np.inf).argmax(axis=1) + 1
    size = np.where(word < first[phrase], np.minimum(size, first[phrase] - word), size)
    inside_previous = np.zeros(len(word), bool)
    inside_previous[1:] = (phrase[1:] == phrase[:-1]) & (word[1:] < (word + size)[:-1])
    return Targets(phrase[~inside_previous], word[~inside_previous], size[~inside_previous])
