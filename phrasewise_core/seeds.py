"""Hashtags, emoticons and emoji that give a text its distant label. The list is model-labelled."""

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
