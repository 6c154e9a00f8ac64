"""Words as the numbered pieces that a pretrained encoder knows."""

import functools
from typing import Any

import numpy as np
from jaxtyping import UInt8

MOST_PIECES = 6


class Pieces:
    """A checkpoint's tokenizer, applied to one word at a time so that our own word boundaries hold."""

    def __init__(self, tokenizer: str) -> None:
        self.json = tokenizer

    @functools.cached_property
    def tokenizer(self) -> Any:
        import tokenizers

        return tokenizers.Tokenizer.from_str(self.json)

    def spell(self, word: str, spaced: bool = True, most: int = MOST_PIECES) -> list[int]:
        """From 1 to `most` pieces; a longer word loses its middle. `spaced` says that a space stands before it."""
        word = word.encode("utf-8", "replace").decode()  # The library refuses lone surrogates.
        found = self.tokenizer.encode(" " * spaced + word, add_special_tokens=False).ids
        found = found or self.tokenizer.encode("_", add_special_tokens=False).ids
        return found if len(found) <= most else [*found[: most - 1], found[-1]]

    def to_array(self) -> UInt8[np.ndarray, "bytes"]:
        return np.frombuffer(self.json.encode(), np.uint8)

    @classmethod
    def from_array(cls, array: UInt8[np.ndarray, "bytes"]) -> "Pieces":
        return cls(array.tobytes().decode())
