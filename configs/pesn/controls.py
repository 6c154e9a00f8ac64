"""The rows of table1_adagrad.py, each tested against its own merge with blank priors. It reuses that sweep's runs.

pesn-jax sweep --config=controls --workdir=runs/pesn-table1-adagrad
"""

import runpy
from pathlib import Path

_TABLE = runpy.run_path(str(Path(__file__).with_name("table1_adagrad.py")))
get_config, get_sweep = _TABLE["get_config"], _TABLE["get_sweep"]
BASELINES = {row: f"{row.partition(' (')[0]} (blank)" for row in get_sweep() if row.endswith(("(auto)", "(oracle)"))}
