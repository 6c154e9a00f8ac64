"""best.py on SemEval-2013's full task: negative, neutral and positive. It also trains on SemEval-2016's tweets.

jsc-jax train --config=three_classes --workdir=runs/jsc-three
"""

import jsc_jax


def get_config():
    changes = {"data.classes": 3, "data.train": "semeval2013:train+semeval2016", "classifier.balance": 1.0}
    return jsc_jax.get_config("best", changes | {"network.weight": 1.0})
