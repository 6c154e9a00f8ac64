"""When does the joint model beat the bag of words? Each row is compared with pipeline 1 on the same features.

jsc-jax sweep --config=claim --workdir=runs/claim
"""

import jsc_jax

METRICS = ("macro_f1", "negation_macro_f1")
WORDS = {"beam": 1, "rounds": 1, "seeds": 1}
CONTRAST = {"phrases.lexicon": "pmi:tweets+reviews@1-3", "phrases.contrast": 0.5}
LETTER = {"features.negation": False, "classifier.features": ("PF", "CF")}
SSWE = {"vectors": ("sswe:tweets",), "classifier.features": ("PF",)}
GROUPS = {
    "All features": {
        "pipeline 1": WORDS,
        "joint": {},
        "random ranker": {"ranker.kind": "random", "rounds": 1},
        "cross-fitted hits": {"ranker.folds": 3},
        "threshold 100": {"phrases.threshold": 100},
        "contrasting phrases": CONTRAST,
    },
    "Table 4 to the letter": {
        "pipeline 1": LETTER | WORDS,
        "joint": LETTER,
        "random ranker": LETTER | {"ranker.kind": "random", "rounds": 1},
        "literal lexicons": LETTER | {"features.literal_lexicons": True},
    },
    "SSWE alone": {
        "pipeline 1": SSWE | WORDS,
        "joint": SSWE,
        "random ranker": SSWE | {"ranker.kind": "random", "rounds": 1},
        "contrasting phrases": SSWE | CONTRAST,
    },
}
BASELINES = {f"{group}: {name}": f"{group}: pipeline 1" for group, rows in GROUPS.items() for name in rows}


def get_config():
    return jsc_jax.get_config("paper", {"seeds": 3})


def get_sweep():
    return {f"{group}: {name}": changes for group, rows in GROUPS.items() for name, changes in rows.items()}
