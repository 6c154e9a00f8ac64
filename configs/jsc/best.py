"""The most accurate JSC for two classes: a distantly pretrained GRU beside the SVM.

jsc-jax train --config=best --workdir=runs/jsc-best
"""

import jsc_jax


def get_config():
    config = jsc_jax.get_config("paper")
    config.update(beam=4, top=3, rounds=2)
    config.lexicons += ("vader",)
    config.classifier.features += ("ngrams",)
    config.classifier.update(min_count=2, balance=0.5, cost=0.005)
    config.network.update(kind="gru", pretrain="tweets+reviews", weight=0.5)
    return config
