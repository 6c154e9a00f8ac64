"""JSC beside NBSVM on film sentences and product reviews, and on the treebank's five classes.

jsc-jax sweep --config=domains --workdir=runs/domains
"""

import jsc_jax

METRICS = ("accuracy", "macro_f1")
DOMAINS = {"Treebank": ("sst", 2), "Treebank, five classes": ("sst", 5), "Products": ("products", 2)}
NBSVM = {"classifier.kind": "nbsvm", "classifier.features": ("ngrams",), "classifier.min_count": 2}
NBSVM |= {"features.negation": False, "network.kind": "none", "beam": 1, "rounds": 1, "seeds": 1}
BASELINES = {f"{name}: {system}": f"{name}: NBSVM" for name in DOMAINS for system in ("NBSVM", "JSC")}


def get_config():
    return jsc_jax.get_config("best", {"seeds": 3, "classifier.balance": 0})


def get_sweep():
    settings = {}
    for name, (source, classes) in DOMAINS.items():
        data = {f"data.{split}": f"{source}:{split}" for split in ("train", "dev", "test")} | {"data.classes": classes}
        settings |= {f"{name}: NBSVM": data | NBSVM, f"{name}: JSC": data}
    return settings
