"""The most accurate PESN: an ensemble of Tree-LSTMs on vectors and priors from reviews.

pesn-jax train --config=best --workdir=runs/pesn-best
"""

import pesn_jax


def get_config():
    config = pesn_jax.get_config()
    config.data.update(train="sst:train", dev="sst:dev", test="sst:test")
    config.model.size = 96
    config.words.lexicons = ("vader", "pmi:reviews@1")
    config.priors.update(binned=(), scored=("pmi:reviews@2-3",), min_count=10)
    config.epochs = 8
    return config
