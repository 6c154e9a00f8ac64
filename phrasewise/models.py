"""Opening a saved model of any kind."""

from collections.abc import Mapping
from pathlib import Path

from jsc_jax import models as jsc
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.predict.model import Corrected, Model
from phrasewise_core.protocols import KeyPhrase, Prediction, Target

__all__ = ["KeyPhrase", "Model", "Prediction", "Target", "UserError", "load"]

# The bundled model that every command uses unless it is given another. It is an exact JSC: see `jsc_jax.exact.model`.
DEFAULT = "english"


def _read_pesn(folder: Path) -> Model:
    from pesn_jax.model import load

    return load(folder)


# What reads a model folder, by the `kind` in its model.json. Each imports only its own model's code.
LOADERS = {**jsc.LOADERS, "pesn": _read_pesn}


def locate(model: PathLike | None) -> Path:
    """The folder of a model. A folder of the user's that shares the default's name never stands in for it."""
    return storage.locate(model) if model else storage.BUNDLED / DEFAULT


def load(model: PathLike | None = None, *, phrases: PathLike | Mapping[str, str] | None = None) -> Model:
    """Opens a model of either paper.

    Args:
      model: A workdir, a model folder or a bundled model's name. By default, the best bundled model.
      phrases: Your own phrases, each `negative`, `neutral` or `positive`, as a mapping or a table's path.
        They overrule the model wherever they occur, and other texts are unchanged.
    """
    loaded = storage.load(locate(model), LOADERS)
    if phrases is None:
        return loaded
    from phrasewise_core.predict.phrase_list import read_phrases

    return Corrected.of(loaded, read_phrases(phrases))
