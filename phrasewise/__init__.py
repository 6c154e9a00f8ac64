"""Phrase-aware sentiment analysis: `load` opens a model, and `report` sums up a table of texts."""

from phrasewise_core import UserError, __version__  # noqa: F401
from phrasewise_core.exports import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
