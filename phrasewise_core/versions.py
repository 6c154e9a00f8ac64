"""A clear message when Flax, Optax or Orbax does not fit the installed JAX.

They set no upper bound on JAX, so pip leaves an old one beside a new JAX that has dropped what it calls.
"""

import contextlib
import functools
from collections.abc import Iterator

from phrasewise_core.errors import UserError

_DISTRIBUTIONS = {"flax": "flax", "optax": "optax", "orbax": "orbax-checkpoint"}


@contextlib.contextmanager
def mismatch_explained() -> Iterator[None]:
    """Turns a library's failure to find something in JAX into a `UserError` with the command that mends it."""
    try:
        yield
    except (AttributeError, ImportError) as error:
        # Every command imports this module before it can catch Ctrl-C, and these two are slow to import.
        import importlib.metadata
        import traceback

        packages = (
            frame.f_globals.get("__name__", "").split(".")[0] for frame, _ in traceback.walk_tb(error.__traceback__)
        )
        callers = [name for name in packages if name not in ("jax", "importlib")]
        if callers[-1] not in _DISTRIBUTIONS or "jax" not in str(error).lower():
            raise
        library, version = _DISTRIBUTIONS[callers[-1]], importlib.metadata.version
        raise UserError(
            f"{library} {version(library)} does not work with jax {version('jax')}: {str(error).splitlines()[0]}\n"
            f"Run: pip install --upgrade {library} jax=={version('jax')} jaxlib=={version('jaxlib')}\n"
            "That leaves JAX as it is. In a notebook, restart the kernel afterwards."
        ) from error


@functools.cache
def check_flax() -> None:
    """Applies a Flax module that does nothing, so that a mismatch shows before any work or device is taken up."""
    with mismatch_explained():
        import flax.linen as nn

        nn.Dropout(0.0, deterministic=True).apply({}, 0.0)
