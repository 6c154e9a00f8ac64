"""Finding the rows that get no answer, and why."""

from collections.abc import Sequence

from phrasewise_core.limits import MAX_TEXT_CHARACTERS


def find_reasons(texts: Sequence[str], language: str | None) -> dict[int, str]:
    """The reason for each text that cannot be scored, by its row."""
    reasons = {row: "too_long" for row, text in enumerate(texts) if len(text) > MAX_TEXT_CHARACTERS}
    return reasons | {row: "blank" for row, text in enumerate(texts) if not text.strip()}
