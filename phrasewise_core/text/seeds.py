"""Hashtags, emoticons and emoji that give a text its distant label. The list is model-labelled."""

import re

_POSITIVE = """
#amazing #awesome #beautiful #blessed #brilliant #delighted #excellent #excited #fantastic #good
#grateful #great #happy #joy #love #lovely #perfect #superb #thankful #wonderful #yay
:) :-) :)) :d :-d =) =d (: 😋 🎉 🥳 ❤ ☺ 😇 😍 🥰 😎 👍 🤍
"""
_NEGATIVE = """
#angry #annoyed #awful #bad #depressed #disappointed #disgusting #dreadful #fail #frustrated
#furious #hate #horrible #miserable #pathetic #sad #terrible #ugh #unhappy #upset #worst
:( :-( :(( :'( =( ): >:( 😡 😤 😨 🖕 💩 🤡
"""

SEEDS = dict.fromkeys(_POSITIVE.split(), 1) | dict.fromkeys(_NEGATIVE.split(), -1)

_EMOJI = "".join(seed for seed in SEEDS if len(seed) == 1)
_SPELLED = "|".join(re.escape(seed) for seed in SEEDS if len(seed) > 1)
_SEED = re.compile(rf"[{_EMOJI}]|(?<!\S)(?=[#:=()>])(?i:{_SPELLED})(?!\S)")


def seed_polarity(text: str) -> int:
    """The distant label that a text's seeds give: -1 or 1, or 0 if it has none or they disagree."""
    return sum({SEEDS.get(seed.lower(), 0) for seed in _SEED.findall(text)})


def strip_seeds(text: str) -> str:
    """Removes the seeds, so that a model cannot read its label off the text."""
    return _SEED.sub(" ", text)
