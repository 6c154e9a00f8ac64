"""The first stage of a prediction, which needs no JAX: leaving texts unscored, and splitting the others into words."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from phrasewise_core.predict.unscored import find_reasons


class Screened(NamedTuple):
    """What a `Screen` makes of a batch.

    Attributes:
      reasons: Why a row is unscored, by its number.
      words: The model's own form of the `scored` texts, or None if it has yet to read them.
    """

    reasons: dict[int, str]
    words: Any = None

    def scored(self, texts: Sequence[str]) -> list[str]:
        """The texts with an empty one in the place of each unscored one, so that every row keeps its number."""
        given = list(texts)
        for row in self.reasons:
            given[row] = ""
        return given


class Screen(NamedTuple):
    """A model's first stage.

    Attributes:
      language: The model's.
      read_words: Makes what the model's `score_words` takes.
    """

    language: str | None
    read_words: Callable[[Sequence[str]], Any]

    def run(self, texts: Sequence[str]) -> Screened:
        found = Screened(find_reasons(texts, self.language))
        return found._replace(words=self.read_words(found.scored(texts)))
