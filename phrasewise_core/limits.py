"""Bounds on input. Past one, input is refused by name and never cut short."""

from collections.abc import Iterable, Iterator

from phrasewise_core.errors import UserError

MAX_TEXT_CHARACTERS = 50_000
MAX_TREE_WORDS = 500
MAX_TREE_DEPTH = 2_000


def checked_texts(texts: str | Iterable[str]) -> Iterator[str]:
    """Streams one text or many, and refuses any that a model cannot take."""
    for number, text in enumerate([texts] if isinstance(texts, str) else texts, 1):
        if not isinstance(text, str):
            raise UserError(f"Text {number}: expected a string, found {type(text).__name__}.")
        if len(text) > MAX_TEXT_CHARACTERS:
            raise UserError(
                f"Text {number}: the text has {len(text):,} characters and the limit is "
                f"{MAX_TEXT_CHARACTERS:,}. Split it into shorter texts."
            )
        yield text
