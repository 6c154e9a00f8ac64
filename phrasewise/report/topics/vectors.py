"""What is known of a word before any file is read: its meaning, and how likely it is to name a topic."""

from pathlib import Path

import numpy as np
from jaxtyping import Float, Int

PATH = Path(__file__).with_name("vectors.npz")
# The entry of every word that the table lacks. Its vector is zero.
UNKNOWN = 0
# An inflected form's ending, and what may stand in its place in the plain form.
_ENDINGS = [("", ""), ("s", ""), ("es", ""), ("ies", "y"), ("d", ""), ("ed", ""), ("ing", ""), ("ing", "e"), ("ly", "")]


class WordVectors:
    """The bundled table, which `launch/report_vectors.py` makes. It is the same whichever model finds the phrases.

    Attributes:
      specific: For each word's *entry*, the chance that it says what is good or bad, as *battery* and *crowded* do and
        *great* and *thing* do not.
      thing: The chance that a use of it in a review is the target of an opinion.
      whole: The chance that it is a kind of thing that people review, such as *hotel*, and not a part of one.
    """

    def __init__(self) -> None:
        with np.load(PATH) as stored:
            words = stored["words"].tobytes().decode().split("\n")
            self._vectors: Int[np.ndarray, "entries size"] = stored["vectors"]
            self.specific, self.thing, self.whole = stored["chances"] / np.float32(255)
        self._entries = {word: entry for entry, word in enumerate(words)}

    def entry(self, word: str) -> int:
        """A word's entry, or that of a form that differs only in its hyphens or its ending, or `UNKNOWN`."""
        word = word.removesuffix("'s").removeprefix("#")
        if entry := self._entries.get(word):
            return entry
        closed = word.replace("-", "")
        for ending, plain in _ENDINGS:
            if closed.endswith(ending) and (entry := self._entries.get(closed.removesuffix(ending) + plain)):
                return entry
        return max(map(self.entry, word.split("-")[-2:]), key=self.specific.__getitem__) if "-" in word else UNKNOWN

    def directions(self, entries: Int[np.ndarray, "words"]) -> Float[np.ndarray, "words size"]:
        """Vectors of length 1, whose product is the likeness of two words: about 0 if unrelated, and 1 if the same."""
        return unit(self._vectors[entries].astype(np.float32))


def unit(vectors: Float[np.ndarray, "... size"]) -> Float[np.ndarray, "... size"]:
    """Scales each vector to length 1. Zero stays zero."""
    return vectors / np.maximum(np.sqrt(np.einsum("...s,...s", vectors, vectors)), 1e-9)[..., None]
