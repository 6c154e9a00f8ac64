"""What each part of best.py gives, on dev, with one member trained for five epochs.

jsc-jax lexicon --output=runs/jsc.tsv
pesn-jax sweep --config=ablation --workdir=runs/pesn-ablation
"""

import pesn_jax

METRICS = ("root_accuracy", "node_accuracy", "binary_root_accuracy")


def get_config():
    return pesn_jax.get_config("best", {"members": 1, "epochs": 5, "data.test": "", "parser": ""})


def get_sweep():
    return {
        "One member": {},
        "No merge": {"model.merge": "none"},
        "Bilinear merge": {"model.merge": "bilinear"},
        "RNTN composer": {"model.composer": "tensor", "model.size": 25, "penalty.composer": 3e-2},
        "No word vectors": {"words.vectors": ()},
        "No word lexicons": {"words.lexicons": ()},
        "No dropout": {"dropout.hidden": 0, "dropout.word": 0, "dropout.unknown": 0},
        "No averaging": {"optimiser.averaging": 0},
        "JSC's phrases as the prior": {"priors.scored": ("runs/jsc.tsv",)},
        "Phrase vectors in the prior": {"priors.vectors": ("sswe:tweets",), "model.merge": "bilinear"},
        "Two classes": {"data.classes": 2},
    }
