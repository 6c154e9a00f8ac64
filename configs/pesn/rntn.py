"""The paper's baseline: an RNTN trained by the paper's recipe, which is CoreNLP 3.3.0's AdaGrad.

pesn-jax train --config=rntn --workdir=runs/rntn

Three values are not CoreNLP's: `identity`, `word_spread` and `tensor_rate`. The sweep tensor.py shows what each gives.
"""

import pesn_jax


def get_config():
    config = pesn_jax.get_config()
    config.data.update(train="sst:train", dev="sst:dev", test="sst:test")
    config.model.update(composer="tensor", merge="none", size=25, word_size=25)
    config.model.update(merge_words=True, identity=0.25, word_spread=0.01)
    config.words.update(lower_case=False, vectors=(), lexicons=())
    config.priors.binned = ()
    config.optimiser.update(name="adagrad", learning_rate=0.01, tensor_rate=0.04, clip=0.0, averaging=0.0)
    config.dropout.update(hidden=0.0, word=0.0, unknown=0.0)
    config.penalty.composer = 1e-3
    config.epochs = 12
    config.select = "nodes"
    return config
