"""Words as the numbered pieces that a pretrained encoder knows."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from jaxtyping import UInt8

from phrasewise_core.errors import UserError

MOST_PIECES = 6
_CHECKED_WORDS = 300


class Pieces:
    """A checkpoint's tokenizer, applied to one word at a time so that our own word boundaries hold."""

    def __init__(self, tokenizer: str) -> None:
        self.json = tokenizer

    @functools.cached_property
    def tokenizer(self) -> Any:
        import tokenizers

        return tokenizers.Tokenizer.from_str(self.json)

    @functools.cached_property
    def _uncased_model(self) -> Any:
        """An uncased BERT's last stage, which by itself spells a plain word six times as fast. Else None."""
        uncased = getattr(self.tokenizer.normalizer, "lowercase", False) is True
        return self.tokenizer.model if uncased and "Bert" in type(self.tokenizer.pre_tokenizer).__name__ else None

    def spell(self, word: str, spaced: bool = True, most: int = MOST_PIECES) -> list[int]:
        """From 1 to `most` pieces; a longer word loses its middle. `spaced` says that a space stands before it."""
        if self._uncased_model and word.isascii() and word.isalnum():
            numbers = [piece.id for piece in self._uncased_model.tokenize(word.lower())]
        else:
            word = word.encode("utf-8", "replace").decode()  # The library refuses lone surrogates.
            numbers = self.tokenizer.encode(" " * spaced + word, add_special_tokens=False).ids
        numbers = numbers or self.tokenizer.encode("_", add_special_tokens=False).ids
        return numbers if len(numbers) <= most else [*numbers[: most - 1], numbers[-1]]

    def check_rows(self, rows: Mapping[str, int], name: str) -> None:
        """Refuses a tokenizer unless the pieces that a word table takes for whole words are those words.

        A SentencePiece list has `good` as the end of a longer word, and the word itself as `▁good`.
        """
        words = sorted(word for word in rows if word.isascii() and word.isalpha() and word.islower())
        sample = words[:: len(words) // _CHECKED_WORDS + 1]
        if sum(self.spell(word) != [rows[word]] for word in sample) > len(sample) / 10:
            raise UserError(
                f"{name} marks its words in a way that a word table cannot follow, as SentencePiece does. "
                "Give a BERT or an English RoBERTa, or set encoder.kind=transformer."
            )

    def to_array(self) -> UInt8[np.ndarray, "bytes"]:
        return np.frombuffer(self.json.encode(), np.uint8)

    @classmethod
    def from_array(cls, array: UInt8[np.ndarray, "bytes"]) -> "Pieces":
        return cls(array.tobytes().decode())
