"""The rows of claim.py under the paper's own recipe, rntn.py: AdaGrad, with no dropout.

pesn-jax sweep --config=claim_adagrad --workdir=runs/pesn-claim-adagrad
"""

import runpy
from pathlib import Path

import pesn_jax

_ROWS = runpy.run_path(str(Path(__file__).with_name("claim.py")))
get_sweep = _ROWS["get_sweep"]


def get_config():
    return pesn_jax.get_config("rntn", {"seeds": 5, "parser": "", "model.merge": "confined"})
