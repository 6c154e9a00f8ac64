"""Going on from a trained model, as `--init` asks."""

import dataclasses
from collections.abc import Sequence

import jax
import numpy as np

from pesn_jax.model import Model
from pesn_jax.syntax.trees import Tree
from phrasewise_core.text import labels


def adapt(initial: Model, classes: tuple[str, ...], trees: Sequence[Tree]) -> Model:
    """Fits a trained model to new data, before it trains on that data.

    Args:
      initial: The trained model.
      classes: The new classes. Each starts as its namesake or, without one, as zeros.
      trees: The new training trees. Their new words start as the unknown word.
    """
    encoder = initial.encoder.grown(trees)
    params = jax.tree.map(np.asarray, initial.params)
    rows = np.arange(len(encoder.vocabulary) + 1)
    params["words"] = params["words"][:, np.where(rows < initial.network.vocabulary_size, rows, 0)]
    inherit = labels.inheritance(initial.labels, classes)
    params["classifier"] = {
        name: np.einsum("no,mo...->mn...", inherit, value) for name, value in params["classifier"].items()
    }
    network = dataclasses.replace(initial.network, vocabulary_size=len(rows), classes=len(classes))
    return dataclasses.replace(initial, labels=classes, network=network, params=params, encoder=encoder)
