"""best.py on SemEval-2013's full task: negative, neutral and positive.

jsc-jax train --config=three_classes --workdir=runs/jsc-three
"""

import jsc_jax


def get_config():
    return jsc_jax.get_config("best", {"data.classes": 3})
