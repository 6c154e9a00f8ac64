"""The paper's confined tensor with automatic priors: NRC's bigrams from tweets.

pesn-jax train --config=paper --workdir=runs/pesn
"""

import pesn_jax


def get_config():
    config = pesn_jax.get_config("rntn")
    config.model.update(merge="confined", identity=0.5, word_spread=0.05)
    config.priors.binned = ("nrc-hashtag@2",)
    config.words.lower_case = True
    config.optimiser.update(name="adam", learning_rate=2e-3, clip=5.0, averaging=0.999)
    config.dropout.update(hidden=0.1, word=0.3, unknown=0.05)
    config.epochs = 12
    config.select = "both"
    return config
