"""From CoreNLP 3.3.0's defaults to rntn.py: what the smaller start and the tensor's smaller step each give.

pesn-jax sweep --config=tensor --workdir=runs/pesn-tensor
"""

import pesn_jax

_START, _STEP = {"model.identity": 1.0, "model.word_spread": 1.0}, {"optimiser.tensor_rate": 1.0}


def get_config():
    return pesn_jax.get_config("rntn", {"seeds": 5, "parser": ""})


def get_sweep():
    return {"Both": {}, "Neither": _START | _STEP, "Smaller start": _STEP, "Smaller step": _START}
