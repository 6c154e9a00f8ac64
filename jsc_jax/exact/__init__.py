"""The exact JSC, which is the default model: one network scores all units, and sums over all cuts replace the beam.

A prediction goes `words` → `windows` → `encoders` → `network` → `decoding` → `analysis` → `targets` → `predictions`,
and `model` drives them. The names below are pure functions for a training loop of your own.
"""

from phrasewise_core.exports import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
