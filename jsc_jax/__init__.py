"""JSC (Tang et al. 2014): sentence labels alone teach it to cut a text into phrases, and to classify them."""

from typing import TYPE_CHECKING

from phrasewise_core.exports import lazy_exports

if TYPE_CHECKING:
    from jsc_jax.beam.explain.predictions import Candidate, Phrase, Prediction
    from jsc_jax.beam.features.blocks import Dense, Sparse
    from jsc_jax.beam.features.builtin import FEATURES
    from jsc_jax.beam.functional import apply, loss, pad_candidates, train_step
    from jsc_jax.beam.model import Model
    from jsc_jax.beam.segment.lattice import Lattice
    from jsc_jax.beam.segment.ranker import PaddedCandidates, marginal_loss, ranker_step, score
    from jsc_jax.config import get_config
    from jsc_jax.estimator import JSCClassifier
    from jsc_jax.exact.encoders import ENCODERS, Encoder
    from jsc_jax.models import load
    from jsc_jax.segmenters import SEGMENTERS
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
    "apply",
    "distill",
    "get_config",
    "load",
    "loss",
    "marginal_loss",
    "pad_candidates",
    "ranker_step",
    "score",
    "train_and_evaluate",
    "train_step",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    {
        "config": ["get_config"],
        "estimator": ["JSCClassifier"],
        "exact.encoders": ["ENCODERS", "Encoder"],
        "segmenters": ["SEGMENTERS"],
        "beam.features.blocks": ["Dense", "Sparse"],
        "beam.features.builtin": ["FEATURES"],
        "beam.segment.lattice": ["Lattice"],
        "beam.functional": ["apply", "loss", "pad_candidates", "train_step"],
        "beam.model": ["Model"],
        "models": ["load"],
        "beam.explain.predictions": ["Candidate", "Phrase", "Prediction"],
        "beam.segment.ranker": ["PaddedCandidates", "marginal_loss", "ranker_step", "score"],
        "training": ["distill", "train_and_evaluate"],
    },
)
