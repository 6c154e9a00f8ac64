"""A single Tree-LSTM whose leaves are read by a pretrained encoder, which is fine-tuned with it.

pesn-jax train --config=encoder --workdir=runs/pesn-encoder

The encoder is downloaded on first use. Name a larger one with --config.encoder.name=FacebookAI/roberta-base.
"""

import pesn_jax


def get_config():
    config = pesn_jax.get_config()
    config.data.update(train="sst:train", dev="sst:dev", test="sst:test")
    config.epochs = 4
    config.model.update(size=96, merge="none")
    config.encoder.name = "sentence-transformers/all-MiniLM-L6-v2"
    config.dropout.update(hidden=0.1, word=0.1)
    config.optimiser.averaging = 0.99
    return config
