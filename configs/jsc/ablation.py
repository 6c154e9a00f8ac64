"""What each part of best.py gives, on dev.

jsc-jax sweep --config=ablation --workdir=runs/jsc-ablation
"""

import jsc_jax

METRICS = ("macro_f1", "calibration_error")


def get_config():
    return jsc_jax.get_config("best", {"data.test": ""})


def get_sweep():
    svm, features = {"network.kind": "none"}, get_config().classifier.features
    return {
        "SVM and GRU": {},
        "GRU alone": {"classifier.kind": "none"},
        "GRU not pretrained": {"network.pretrain": ""},
        "Word by word": {"beam": 1},
        "SVM alone": svm,
        "SVM, no negation scope": svm | {"features.negation": False},
        "SVM, no class weights": svm | {"classifier.balance": 0},
        "SVM, with characters": svm | {"classifier.features": (*features, "characters")},
        "SVM, with SSWE": svm | {"vectors": ("english", "sswe:tweets")},
        "SVM, with distant scores": svm | {"lexicons": (*get_config().lexicons, "pmi:tweets+reviews@1-3")},
    }
