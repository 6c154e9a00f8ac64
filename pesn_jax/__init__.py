"""PESN (Zhu et al. 2015): sentiment composed up a parse tree, with priors merged in at every node."""

from typing import TYPE_CHECKING

from phrasewise_core.exports import lazy_exports

if TYPE_CHECKING:
    from pesn_jax.config import get_config
    from pesn_jax.explain.predictions import Phrase, Prediction
    from pesn_jax.model import Model, load
    from pesn_jax.nn.composers import COMPOSERS, Composer
    from pesn_jax.nn.merges import MERGES, Merge
    from pesn_jax.nn.network import Network, init
    from pesn_jax.nn.padded_trees import PaddedTree, apply, loss, pad_trees, train_step
    from pesn_jax.syntax.trees import Tree, read_trees
    from pesn_jax.train.run import train_and_evaluate

__all__ = [
    "COMPOSERS",
    "MERGES",
    "Composer",
    "Merge",
    "Model",
    "Network",
    "PaddedTree",
    "Phrase",
    "Prediction",
    "Tree",
    "apply",
    "get_config",
    "init",
    "load",
    "loss",
    "pad_trees",
    "read_trees",
    "train_and_evaluate",
    "train_step",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "nn.composers": ["COMPOSERS", "Composer"],
        "config": ["get_config"],
        "nn.padded_trees": ["PaddedTree", "apply", "loss", "pad_trees", "train_step"],
        "nn.merges": ["MERGES", "Merge"],
        "model": ["Model", "load"],
        "nn.network": ["Network", "init"],
        "explain.predictions": ["Phrase", "Prediction"],
        "train.run": ["train_and_evaluate"],
        "syntax.trees": ["Tree", "read_trees"],
    },
)
