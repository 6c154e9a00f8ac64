"""Table 1 and Figure 3 of the paper, with two more rows for each merge: training labels, and blank priors.

pesn-jax sweep --config=table1 --workdir=runs/table1

Every row is trained by paper.py's recipe. Without the tweets corpus, run `download sentiment140`
and write pmi:sentiment140@3 below.
"""

import numpy as np

import pesn_jax

MERGES = {"Regular bilinear": "bilinear", "Explicitly gated": "gated", "Confined tensor": "confined"}
PRIORS = {
    "auto": ("nrc-hashtag@2", "pmi:tweets@3"),
    "oracle": ("oracle",),
    "training split": ("treebank",),
    "blank": ("blank",),
}

PAPER = {
    name: {"root_accuracy": roots / 100, "node_accuracy": nodes / 100}
    for name, roots, nodes in [
        ("RNTN", 42.44, 79.95),
        ("Regular bilinear (auto)", 42.37, 79.97),
        ("Regular bilinear (oracle)", 42.98, 80.14),
        ("Explicitly gated (auto)", 42.58, 80.06),
        ("Explicitly gated (oracle)", 43.21, 80.21),
        ("Confined tensor (auto)", 42.99, 80.49),
        ("Confined tensor (oracle)", 43.75, 80.66),
    ]
}


def get_config():
    return pesn_jax.get_config("paper", {"seeds": 5, "parser": ""})


def get_sweep():
    return {"RNTN": {"model.merge": "none"}} | {
        f"{title} ({source})": {"model.merge": merge, "priors.binned": names}
        for title, merge in MERGES.items()
        for source, names in PRIORS.items()
    }


def draw(report):
    depths = range(1, 21)

    def by_depth(setting):
        seeds = [found.get("test", found["dev"])["by_depth"] for found in report.results(setting)] or [{}]
        return 100 * np.mean([[seed.get(str(n), {}).get("accuracy", np.nan) for n in depths] for seed in seeds], 0)

    with report.figure("figure3", 2, (10, 4)) as (absolute, gain):
        for setting in ("RNTN", "Confined tensor (oracle)", "Confined tensor (auto)"):
            absolute.plot(depths, by_depth(setting), ".-", label=setting)
            gain.plot(depths, by_depth(setting) - by_depth("RNTN"), ".-")
        absolute.set(xlabel="depth", ylabel="accuracy (%)", xticks=depths[::2])
        gain.set(xlabel="depth", ylabel="points above the RNTN", xticks=depths[::2])
        absolute.legend()
