"""Opening either JSC."""

from typing import Any

from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike


def load(model: PathLike | None = None) -> Any:
    """Opens a JSC model: the paper's `Model`, or the exact one if the folder holds that.

    Args:
      model: A workdir, a model folder or a bundled model's name. By default, `jsc-english`.
    """
    folder = storage.locate(model) if model else storage.BUNDLED / "jsc-english"
    if storage.read_manifest(folder)["kind"] == "jsc-exact":
        import jsc_jax.segmenters  # noqa: F401  The model may name one of them.
        from jsc_jax.exact.model import Model as ExactModel

        return ExactModel.read(folder)
    from jsc_jax.beam.model import Model

    return Model.read(folder)
