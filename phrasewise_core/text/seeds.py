"""Reading a text's distant label from its seeds: certain hashtags, emoticons and emoji."""

import re

from phrasewise_core.text.english import SEEDS

_EMOJI = "".join(seed for seed in SEEDS if len(seed) == 1)
_SPELLED = "|".join(re.escape(seed) for seed in SEEDS if len(seed) > 1)
_SEED = re.compile(rf"[{_EMOJI}]|(?<!\S)(?=[#:=()>])(?i:{_SPELLED})(?!\S)")


def seed_polarity(text: str) -> int:
    """The distant label that a text's seeds give: -1 or 1, or 0 if it has none or they disagree."""
    return sum({SEEDS.get(seed.lower(), 0) for seed in _SEED.findall(text)})


def strip_seeds(text: str) -> str:
    """Removes the seeds, so that a model cannot read its label off the text."""
    return _SEED.sub(" ", text)
