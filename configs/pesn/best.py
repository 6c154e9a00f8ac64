"""The most accurate PESN: an ensemble of Tree-LSTMs on vectors and priors from reviews.

pesn-jax train --config=best --workdir=runs/pesn-best

Without the repacked corpora, run `download imdb sentiment140 hu-liu mpqa` and name the first two below.
"""

import pesn_jax


def get_config():
    config = pesn_jax.get_config()
    config.data.update(train="sst:train", dev="sst:dev", test="sst:test")
    config.update(members=3, epochs=8)
    config.model.size = 96
    config.words.vectors = ("skipgram:reviews", "jsc-english")
    config.words.lexicons = ("vader", "pmi:reviews@1", "pmi:tweets@1", "hu-liu", "mpqa")
    config.priors.update(binned=(), scored=("pmi:reviews@2-3",), min_count=10)
    config.penalty.composer = 3e-3
    return config
