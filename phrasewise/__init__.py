"""Phrase-aware sentiment analysis: `load` opens a model of either paper. May import every other package."""

from typing import TYPE_CHECKING

from phrasewise import report
from phrasewise_core import UserError, __version__
from phrasewise_core.exports import lazy_exports

if TYPE_CHECKING:
    from phrasewise.models import load
    from phrasewise_core.predict.model import Model
    from phrasewise_core.protocols import KeyPhrase, Prediction, Target

__all__ = ["KeyPhrase", "Model", "Prediction", "Target", "UserError", "__version__", "load", "report"]

__getattr__, __dir__ = lazy_exports(__name__, {"models": ["KeyPhrase", "Model", "Prediction", "Target", "load"]})
