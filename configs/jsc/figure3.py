"""Figure 3 of the paper: the beam size N on dev, with the time that a round takes.

jsc-jax sweep --config=figure3 --workdir=runs/figure3
"""

import numpy as np

import jsc_jax

BEAMS = [1, 2, 4, 8, 16, 32, 64]


def get_config():
    return jsc_jax.get_config("paper", {"data.test": "", "seeds": 3})


def get_sweep():
    return {f"N={beam}": {"beam": beam} for beam in BEAMS}


def draw(report):
    scores = [100 * report.values(setting, "dev", "macro_f1") for setting in get_sweep()]
    with report.figure("figure3", 2, (9, 3.5)) as panels:
        panels[0].errorbar(BEAMS, list(map(np.mean, scores)), list(map(np.std, scores)), fmt="o-")
        panels[1].plot(BEAMS, list(map(report.seconds, get_sweep())), "o-")
        for axes, measure in zip(panels, ["dev macro-F1 (%)", "seconds a round"], strict=True):
            axes.set(xlabel="beam size N", ylabel=measure, xscale="log")
            axes.set_xticks(BEAMS, BEAMS)
            axes.minorticks_off()
