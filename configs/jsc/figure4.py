"""Figure 4 of the paper: the number K of candidates that vote, on dev, at N = 16.

jsc-jax sweep --config=figure4 --workdir=runs/figure4
"""

import jsc_jax

TOPS = range(1, 16)


def get_config():
    return jsc_jax.get_config("paper", {"data.test": "", "beam": 16})


def get_sweep():
    return {f"K={top}": {"top": top} for top in TOPS}


def draw(report):
    with report.figure("figure4", size=(6, 3.5)) as axes:
        axes.plot(TOPS, [100 * report.values(setting, "dev", "macro_f1").mean() for setting in get_sweep()], "o-")
        axes.set(xlabel="voters K", ylabel="dev macro-F1 (%)", xticks=TOPS)
