"""The exact JSC, which is the default model: one network scores all units, and sums over all cuts replace the beam.

A prediction goes `words` → `windows` → `encoders` → `network` → `decoding` → `analysis` → `targets` → `predictions`,
and `model` drives them. The names below are pure functions for a training loop of your own.
"""

from typing import TYPE_CHECKING

from phrasewise_core.exports import lazy_exports

if TYPE_CHECKING:
    from jsc_jax.exact.lattice import best_segmentation, log_partition, marginals
    from jsc_jax.exact.network import apply
    from jsc_jax.exact.train.step import Objective, loss, train_step
    from jsc_jax.exact.train.supervision import pad_texts

__all__ = ["Objective", "apply", "best_segmentation", "log_partition", "loss", "marginals", "pad_texts", "train_step"]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "lattice": ["best_segmentation", "log_partition", "marginals"],
        "network": ["apply"],
        "train.step": ["Objective", "loss", "train_step"],
        "train.supervision": ["pad_texts"],
    },
)
