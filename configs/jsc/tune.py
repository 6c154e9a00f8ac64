"""What `phrasewise train` uses: a few gentle passes from the default model.

phrasewise train --train=my.csv --workdir=runs/mine
"""

import jsc_jax


def get_config():
    config = jsc_jax.get_config("", {"init": "english", "rounds": 1})
    config.exact.update(passes=4.0, learning_rate=1e-3, dropout=0.15, span_weight=0.1)
    return config
