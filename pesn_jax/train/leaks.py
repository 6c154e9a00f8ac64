"""Refusing a pretrained model that has seen the sentences that it would be scored on."""

import re
from collections.abc import Iterable

from phrasewise_core.errors import UserError

# The treebank's held-out splits, its GLUE form, and the Rotten Tomatoes corpus that its sentences come from.
_SEEN_TREEBANK = re.compile(
    r"sst:(dev|test)|^oracle|(?<![a-z])sst(?![a-z:])|rotten.?tomatoes|rt.?polarity", re.IGNORECASE
)


def refuse_treebank_tuning(recorded: Iterable[str], what: str) -> None:
    """Refuses a model if one of the names that it records shows that it learned from the treebank's test sentences."""
    for name in filter(_SEEN_TREEBANK.search, recorded):
        raise UserError(
            f"{what} has learned from {name}, which holds dev or test sentences of the treebank, "
            "so scores there would be flattered. Choose a model that has not."
        )
