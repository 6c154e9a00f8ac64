"""Does the joint model beat both pipelines? For two sets of features, and for four phrase tables.

jsc-jax sweep --config=claim --workdir=runs/claim
"""

import jsc_jax

METRICS = ("macro_f1", "negation_macro_f1")
TABLES = {
    "eq. 1": {},
    "threshold 100": {"phrases.threshold": 100.0},
    "connectors": {"phrases.connectors": True},
    "contrast": {"phrases.connectors": True, "phrases.lexicon": "nrc-sentiment140"},
}
# A pipeline has nothing random in it, so it runs once.
ONCE = {"rounds": 1, "seeds": 1}
SYSTEMS = {
    "joint": {},
    "pipeline 2": ONCE | {"ranker.kind": "most_phrases", "top": 1},
    "random ranker": {"ranker.kind": "random", "rounds": 1},
}
RECIPES = ("letter", "paper")
# A joint model is compared with pipeline 1, and the other two systems with the joint model of their table.
BASELINES = {
    f"{recipe}, {table}: {system}": f"{recipe}: pipeline 1" if system == "joint" else f"{recipe}, {table}: joint"
    for recipe in RECIPES
    for table in TABLES
    for system in SYSTEMS
} | {f"{recipe}: pipeline 1": f"{recipe}: pipeline 1" for recipe in RECIPES}


def get_config():
    return jsc_jax.get_config("paper", {"seeds": 5})


def get_sweep():
    rows = {}
    for recipe in RECIPES:
        features = {key: jsc_jax.get_config(recipe)[key].to_dict() for key in ("features", "ranker", "classifier")}
        rows[f"{recipe}: pipeline 1"] = features | ONCE | {"beam": 1}
        for table, phrases in TABLES.items():
            rows |= {f"{recipe}, {table}: {system}": features | phrases | own for system, own in SYSTEMS.items()}
    return rows
