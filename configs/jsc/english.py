"""The bundled JSC, for tweets and reviews alike. Of the lexicons it has only VADER's, which may be passed on.

This command adds the texts of launch/negations.py to the training data:
python -m launch.build_models runs/bundle jsc
"""

import jsc_jax


def get_config():
    config = jsc_jax.get_config("three_classes")
    # The phrases and the sample teach it short texts, which the other sets lack.
    config.data.train = "semeval2013:train+semeval2016+sst:train+sst:phrases+products:train+sample"
    config.data.dev = "semeval2013:dev+sst:dev+products:dev"
    config.update(rounds=2, lexicons=("vader",))
    config.classifier.update(features=jsc_jax.get_config().classifier.features, min_count=5)
    return config
