"""PESN (Zhu et al. 2015): sentiment composed up a parse tree, with priors merged in at every node."""

from phrasewise_core.exports import lazy_exports

__getattr__, __dir__, __all__ = lazy_exports(__name__, __file__)
