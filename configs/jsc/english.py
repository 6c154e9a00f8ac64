"""The bundled JSC, for tweets and reviews alike. Of the lexicons it has only VADER's, which may be passed on.

launch/build_jsc.py learns its vectors, and adds reviews and edited texts to the data that is named here:
python -m launch.build_jsc runs/jsc-english
"""

import jsc_jax


def get_config():
    config = jsc_jax.get_config("three_classes")
    config.data.train = "semeval2013:train+semeval2016+sst:train+products:train"
    config.data.dev = "semeval2013:dev+sst:dev+products:dev"
    config.update(rounds=2, lexicons=("vader",))
    config.phrases.connectors = True
    config.network.update(pretrain="sentiment140+imdb", pretrain_epochs=1)
    config.classifier.update(features=jsc_jax.get_config().classifier.features, min_count=5)
    return config
