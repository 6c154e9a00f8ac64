"""From JSC to the letter to paper.py. Each row adds one departure, and is compared with the row above it.

jsc-jax sweep --config=departures --workdir=runs/departures
"""

import itertools

import jsc_jax

# Each departure: the features that it replaces, and the keys that it changes.
DEPARTURES = {
    "To the letter": ({}, {}),
    "Clusters of words, not of units": ({"unit_clusters": "clusters"}, {}),
    "Lexicon scores apart by sign": ({"literal_lexicon_scores": "lexicons"}, {"features.literal_lexicons": True}),
    "A phrase falls back to its words' scores": ({}, {"features.literal_lexicons": False}),
    "Tuned scales": ({"literal_embedding": "PF", "literal_emoticons": "emoticons"}, {"ranker.features": ("PF", "SF")}),
    "Negation scopes": ({}, {"features.negation": True}),
    "The lexicons' bigrams": ({}, {"classifier.features": ("PF", "CF", "lexicon_pairs")}),
}
BASELINES = {name: above for above, name in itertools.pairwise(DEPARTURES)}


def get_config():
    return jsc_jax.get_config("letter", {"seeds": 5})


def get_sweep():
    rows, changes = {}, {"classifier.features": get_config().classifier.features}
    for name, (replaced, keys) in DEPARTURES.items():
        features = tuple(replaced.get(feature, feature) for feature in changes["classifier.features"])
        rows[name] = changes = changes | {"classifier.features": features} | keys
    return rows
