"""Looking words up in a table of vectors or scores, as both the parser and the sentiment network do."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float, Int

from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text.phrase_index import PhraseIndex

_VECTOR_SPREAD = 0.5


def vector_gain(vectors: Vectors) -> float:
    """The factor that brings vectors from anywhere to one spread, so that one learning rate suits them all."""
    return _VECTOR_SPREAD / vectors.spread


def look_up_words(
    index: PhraseIndex,
    values: Callable[[Int[np.ndarray, "rows"]], Float[np.ndarray, "rows size"]],
    words: Sequence[str],
) -> Float[np.ndarray, "words size"]:
    """Finds each word's entry. An unknown compound, such as `too-tepid`, takes the mean of its known parts.

    Args:
      index: Gives each word's row in the table, or 0 for an unknown word.
      values: Gives the entries at some rows.
      words: Normalised words.

    Returns:
      One entry for each word.
    """
    rows = index.word_rows(words)
    entries = values(rows)
    for word in np.flatnonzero(rows == 0).tolist():
        if "-" in words[word] or "/" in words[word]:
            parts = index.word_rows(words[word].replace("/", "-").split("-"))
            if parts.any():
                entries[word] = values(parts[parts > 0]).mean(axis=0)
    return entries
