"""Opening a model of either paper."""

from collections.abc import Mapping
from pathlib import Path

import jsc_jax
import pesn_jax
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.predict.model import Corrected, Model
from phrasewise_core.predict.phrase_list import read_phrases
from phrasewise_core.protocols import KeyPhrase, Prediction, Target

__all__ = ["DEFAULT", "KeyPhrase", "Model", "Prediction", "Target", "is_pesn", "load", "locate"]

# The bundled model that every command uses unless it is given another.
DEFAULT = "english"


def locate(model: PathLike | None) -> Path:
    """The folder of a model. A folder of the user's that shares the default's name never stands in for it."""
    return storage.locate(model) if model else storage.BUNDLED / DEFAULT


def is_pesn(model: PathLike | None) -> bool:
    """Whether `pesn_jax` opens this model. `jsc_jax` opens every other kind."""
    return storage.read_manifest(locate(model))["kind"] == "pesn"


def load(model: PathLike | None = None, *, phrases: PathLike | Mapping[str, str] | None = None) -> Model:
    """Opens a model of either paper.

    Args:
      model: A workdir, a model folder or a bundled model's name. By default, the best bundled model.
      phrases: Your own phrases, each `negative`, `neutral` or `positive`, as a mapping or a table's path.
        They overrule the model wherever they occur, and other texts are unchanged.
    """
    found: Model = (pesn_jax if is_pesn(model) else jsc_jax).load(locate(model))
    if phrases is None:
        return found
    return Corrected.of(found, read_phrases(phrases))
