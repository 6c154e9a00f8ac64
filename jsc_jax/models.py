"""Opening either JSC."""

from pathlib import Path

from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.predict.model import Model


def _read_exact(folder: Path) -> Model:
    import jsc_jax.segmenters  # noqa: F401  The model may name one of them.
    from jsc_jax.exact import model

    return model.Model.read(folder)


def _read_beam(folder: Path) -> Model:
    from jsc_jax.beam import model

    return model.Model.read(folder)


LOADERS = {"jsc-exact": _read_exact, "jsc": _read_beam}


def load(model: PathLike | None = None) -> Model:
    """Opens a JSC model: the paper's, or the exact one if the folder holds that.

    Args:
      model: A workdir, a model folder or a bundled model's name. By default, `jsc-english`.
    """
    return storage.load(storage.locate(model) if model else storage.BUNDLED / "jsc-english", LOADERS)
