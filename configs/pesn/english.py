"""The bundled PESN: smaller than best.py, and with no lexicon that may not be passed on.

python -m launch.build_models runs/bundle pesn
"""

import pesn_jax


def get_config():
    config = pesn_jax.get_config("best")
    config.update(members=2, epochs=9)
    config.model.size = 64
    config.words.update(vectors=("english",), lexicons=("vader", "pmi:reviews@1"))
    config.priors.update(scored=("pmi:reviews@2-3",), min_count=30)
    return config
