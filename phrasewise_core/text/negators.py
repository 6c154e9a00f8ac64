"""The English words that negate what follows them."""

_NEGATORS = frozenset(
    """no not never none nothing nobody nowhere noone neither nor cannot without hardly
    aint arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent wont wouldnt""".split()  # noqa: SIM905
)


def is_negator(word: str) -> bool:
    """Whether a word in lower case, with a plain apostrophe, is a negator. Saved JSC models rely on this list."""
    return word in _NEGATORS or word.endswith("n't")
