"""What a bundled table may hold of the corpus that it was learned from."""

import re

import numpy as np
from jaxtyping import Bool

from phrasewise_core.text.phrase_index import PhraseIndex

_PRIVATE = re.compile(r"@|https?|www|\d{5}|\.com")


def public_entries(index: PhraseIndex) -> Bool[np.ndarray, "rows"]:
    """Marks the entries that hold no handle, link or long number, and so may be published."""
    return np.array([not _PRIVATE.search(" ".join(phrase)) for phrase in index.phrases()])
