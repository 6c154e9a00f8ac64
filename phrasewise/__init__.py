"""Phrase-aware sentiment analysis: `load` opens a model, and `report` sums up a table of texts."""

import importlib
from typing import TYPE_CHECKING

from phrasewise_core import UserError, __version__
from phrasewise_core.exports import lazy_exports

if TYPE_CHECKING:
    from phrasewise.models import load
    from phrasewise.report.build import report
    from phrasewise_core.predict.model import Model
    from phrasewise_core.protocols import KeyPhrase, Prediction, Target

__all__ = ["KeyPhrase", "Model", "Prediction", "Target", "UserError", "__version__", "load", "report"]

# Python binds a subpackage's name here once, when it is first imported. Doing that now frees the name for the function.
importlib.import_module("phrasewise.report")
del report

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "models": ["load"],
        "report.build": ["report"],
        "phrasewise_core.predict.model": ["Model"],
        "phrasewise_core.protocols": ["KeyPhrase", "Prediction", "Target"],
    },
)
