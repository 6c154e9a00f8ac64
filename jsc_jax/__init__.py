"""JSC (Tang et al. 2014): sentence labels alone teach it to cut a text into phrases, and to classify them.

`load`, `get_config`, `train_and_evaluate` and `JSCClassifier` serve both of its forms. For a loop of your own:

- The paper's JSC, which tries a beam of cuts: `pad_candidates`, then `apply`, `loss` and `train_step` for its
  classifier, and `score`, `marginal_loss` and `ranker_step` for its ranker.
- The exact JSC, which is the default model: `exact.pad_texts`, then `exact.apply`, `exact.loss` and `exact.train_step`.
- The lattice of all cuts: `log_partition`, `marginals` and `best_segmentation`.
"""

from typing import TYPE_CHECKING

from jsc_jax import exact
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
    from jsc_jax.exact.lattice import best_segmentation, log_partition, marginals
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
    "best_segmentation",
    "distill",
    "exact",
    "get_config",
    "load",
    "log_partition",
    "loss",
    "marginal_loss",
    "marginals",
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
        "exact.lattice": ["best_segmentation", "log_partition", "marginals"],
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
