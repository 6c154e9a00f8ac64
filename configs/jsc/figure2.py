"""Figure 2 of the paper: the joint model against both pipelines, for each choice of features.

jsc-jax sweep --config=figure2 --workdir=runs/figure2

Pipeline 1 classifies the words, and pipeline 2 the candidate with the most phrases. Neither has a ranker.
The features are those of letter.py.
"""

import numpy as np

import jsc_jax


def get_config():
    return jsc_jax.get_config("letter")


def _literal(names):
    """The features of letter.py that the paper's names, such as PF+SF, stand for."""
    (embedding, *table_4), (_, table_3) = get_config().classifier.features, get_config().ranker.features
    groups = {"PF": [embedding], "SF": [table_3], "CF": table_4}
    return tuple(feature for name in names.split("+") for feature in groups[name])


RANKER, CLASSIFIER = ("PF", "SF", "PF+SF"), ("PF", "CF", "PF+CF")
PIPELINES = {"Pipeline 1": {"beam": 1}, "Pipeline 2": {"ranker.kind": "most_phrases", "top": 1}}
JOINT = {f"Joint ({names})": {"ranker.features": _literal(names), "seeds": 3} for names in RANKER}
BASELINES = {f"{names}: {system}": f"{names}: Pipeline 1" for names in CLASSIFIER for system in PIPELINES | JOINT}


def get_sweep():
    systems = {name: changes | {"rounds": 1} for name, changes in PIPELINES.items()} | JOINT
    return {
        f"{names}: {system}": changes | {"classifier.features": _literal(names)}
        for names in CLASSIFIER
        for system, changes in systems.items()
    }


def draw(report):
    with report.figure("figure2") as axes:
        for number, system in enumerate(PIPELINES | JOINT):
            scores = [100 * report.values(f"{names}: {system}", "test", "macro_f1") for names in CLASSIFIER]
            places = np.arange(len(CLASSIFIER)) + 0.1 * (number - 2)
            axes.errorbar(
                places, list(map(np.mean, scores)), list(map(np.std, scores)), fmt="sDo^v"[number], label=system
            )
        axes.set_xticks(range(len(CLASSIFIER)), CLASSIFIER)
        axes.set(xlabel="the classifier's features", ylabel="test macro-F1 (%)")
        axes.legend()
