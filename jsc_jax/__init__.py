"""JSC (Tang et al. 2014): sentence labels alone teach it to cut a text into phrases, and to classify them."""

from typing import TYPE_CHECKING

from phrasewise_core.exports import lazy_exports

if TYPE_CHECKING:
    from jsc_jax.config import get_config
    from jsc_jax.estimator import JSCClassifier
    from jsc_jax.exact.encoders import ENCODERS, Encoder
    from jsc_jax.exact.segmenters import SEGMENTERS
    from jsc_jax.explain.predictions import Candidate, Phrase, Prediction
    from jsc_jax.features.blocks import Dense, Sparse
    from jsc_jax.features.builtin import FEATURES
    from jsc_jax.model import Model, load
    from jsc_jax.segment.lattice import Lattice
    from jsc_jax.segment.ranker import PaddedCandidates, marginal_loss, ranker_step, score
    from jsc_jax.train.padded_candidates import pad_candidates
    from jsc_jax.training import distill, train_and_evaluate

__all__ = [
    "ENCODERS",
    "FEATURES",
    "SEGMENTERS",
    "Candidate",
    "Dense",
    "Encoder",
    "JSCClassifier",
    "Lattice",
    "Model",
    "PaddedCandidates",
    "Phrase",
    "Prediction",
    "Sparse",
    "distill",
    "get_config",
    "load",
    "marginal_loss",
    "pad_candidates",
    "ranker_step",
    "score",
    "train_and_evaluate",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "config": ["get_config"],
        "estimator": ["JSCClassifier"],
        "exact.encoders": ["ENCODERS", "Encoder"],
        "exact.segmenters": ["SEGMENTERS"],
        "features.blocks": ["Dense", "Sparse"],
        "features.builtin": ["FEATURES"],
        "segment.lattice": ["Lattice"],
        "train.padded_candidates": ["pad_candidates"],
        "model": ["Model", "load"],
        "explain.predictions": ["Candidate", "Phrase", "Prediction"],
        "segment.ranker": ["PaddedCandidates", "marginal_loss", "ranker_step", "score"],
        "training": ["distill", "train_and_evaluate"],
    },
)
