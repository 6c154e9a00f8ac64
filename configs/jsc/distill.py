"""What `distill` uses unless it is given another config: the student starts from the default model.

jsc-jax distill --teacher=runs/teacher --input=my_texts.csv --workdir=runs/student
"""

import jsc_jax


def get_config():
    config = jsc_jax.get_config("", {"segmenter": "exact", "init": "english", "data.train": "", "rounds": 3})
    config.exact.update(passes=1.0, learning_rate=1e-3)
    return config
