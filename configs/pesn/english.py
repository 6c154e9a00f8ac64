"""The bundled PESN: smaller than best.py, and with no lexicon that may not be passed on.

python -m launch.build_pesn runs/pesn-english

That script adds sentences about people to the treebank's trees, and names their file as data.train.
"""

import pesn_jax


def get_config():
    config = pesn_jax.get_config("best")
    config.update(members=2, epochs=8, select="nodes")
    config.model.size = 64
    config.words.update(vectors=("english",), lexicons=("vader",))
    config.priors.update(scored=("pmi:imdb@2-3",), min_count=30)
    config.penalty.composer = 1e-3
    return config
