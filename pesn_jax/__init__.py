"""PESN (Zhu et al. 2015): sentiment composed up a parse tree, with priors merged in at every node."""

from typing import TYPE_CHECKING

from phrasewise_core.exports import lazy_exports

if TYPE_CHECKING:
    from pesn_jax.composers import Composer
    from pesn_jax.config import get_config
    from pesn_jax.functional import PaddedTree, apply, loss, pad_trees, train_step
    from pesn_jax.merges import Merge
    from pesn_jax.model import Model, load
    from pesn_jax.network import Network, init
    from pesn_jax.predictions import Phrase, Prediction
    from pesn_jax.training import train_and_evaluate
    from pesn_jax.trees import Tree, read_trees

__all__ = [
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
    composers=["Composer"],
    config=["get_config"],
    functional=["PaddedTree", "apply", "loss", "pad_trees", "train_step"],
    merges=["Merge"],
    model=["Model", "load"],
    network=["Network", "init"],
    predictions=["Phrase", "Prediction"],
    training=["train_and_evaluate"],
    trees=["Tree", "read_trees"],
)
