"""The rows of table1.py under the paper's own recipe, rntn.py: AdaGrad, with no dropout.

pesn-jax sweep --config=table1_adagrad --workdir=runs/pesn-table1-adagrad
"""

import runpy
from pathlib import Path

import pesn_jax

_ROWS = runpy.run_path(str(Path(__file__).with_name("table1.py")))
get_sweep, draw, PAPER = _ROWS["get_sweep"], _ROWS["draw"], _ROWS["PAPER"]


def get_config():
    return pesn_jax.get_config("rntn", {"seeds": 5, "parser": "", "model.merge": "confined"})
