"""The paper's baseline: an RNTN trained by CoreNLP 3.3.0's default recipe.

pesn-jax train --config=rntn --workdir=runs/rntn
"""

import pesn_jax


def get_config():
    config = pesn_jax.get_config()
    config.data.update(train="sst:train", dev="sst:dev", test="sst:test")
    config.model.update(composer="tensor", merge="none", size=25, word_size=25)
    config.model.update(merge_words=True, identity=1.0, word_spread=1.0)
    config.words.update(lower_case=False, vectors=(), lexicons=())
    config.priors.binned = ()
    config.optimiser.update(name="adagrad", learning_rate=0.01, clip=0.0, averaging=0.0)
    config.dropout.update(hidden=0.0, word=0.0, unknown=0.0)
    config.penalty.composer = 1e-3
    config.epochs = 150
    config.select = "nodes"
    return config
