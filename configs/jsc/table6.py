"""Table 6 of the paper, with two more rows: JSC to the letter, and a sample of its training size.

jsc-jax sweep --config=table6 --workdir=runs/table6

SentiStrength is closed, so VADER has its place. Without the tweets corpus, run `download sentiment140`
and write that name for `tweets` below.
"""

import jsc_jax

NRC = ("CF", "lexicon_pairs", "ngrams", "characters")
# Rows without a ranker or a network have nothing random in them, so they run once.
WORDS = {"beam": 1, "rounds": 1, "seeds": 1}
PLAIN = WORDS | {"features.negation": False, "lexicons": (), "classifier.features": ("ngrams",)}
LETTER = {key: jsc_jax.get_config("letter")[key].to_dict() for key in ("features", "ranker", "classifier")}
DISTANT = PLAIN | {"data.train": "tweets", "classifier.min_count": 3, "classifier.balance": 1.0}

ROWS = {
    "DistSuper + unigram": (61.74, DISTANT | {"features.ngrams": 1}),
    "DistSuper + 5-gram": (63.92, DISTANT | {"features.ngrams": 5}),
    "SVM + unigram": (74.50, PLAIN | {"features.ngrams": 1}),
    "SVM + 5-gram": (74.97, PLAIN | {"features.ngrams": 5}),
    "Recursive autoencoder": (
        75.42,
        {
            "beam": 1,
            "rounds": 8,
            "seeds": 3,
            "lexicons": (),
            "classifier.kind": "none",
            "network.kind": "autoencoder",
            "network.size": 32,
        },
    ),
    # With unequal classes, the ratios of n-grams seen once all lean to the smaller class, so those are left out.
    "NBSVM": (75.28, PLAIN | {"classifier.kind": "nbsvm", "features.ngrams": 2, "classifier.min_count": 2}),
    "VADER": (None, PLAIN | {"classifier.kind": "sum", "classifier.features": ("vader",)}),
    "SSWE-u": (84.98, PLAIN | {"vectors": ("sswe:tweets",), "classifier.features": ("PF",)}),
    "NRC": (84.73, WORDS | {"features.ngrams": 4, "classifier.features": NRC}),
    "NRC + PF": (84.75, WORDS | {"features.ngrams": 4, "classifier.features": (*NRC, "PF")}),
    "JSC": (85.51, {}),
    "JSC, to the letter": (85.51, LETTER),
    "JSC, the paper's training size": (85.51, {"data.limit": ("positive:2642", "negative:994")}),
}
PAPER = {name: {"macro_f1": score / 100} for name, (score, _) in ROWS.items() if score}
BASELINES = dict.fromkeys(ROWS, "JSC")


def get_config():
    return jsc_jax.get_config("paper", {"seeds": 5})


def get_sweep():
    return {name: changes for name, (_, changes) in ROWS.items()}
