"""Candidates as the padded arrays that the ranker takes."""

from collections.abc import Iterable

import numpy as np
from jaxtyping import Int

from jsc_jax.beam.classify.pipeline import Batch
from jsc_jax.beam.features.pooling import dense_rows
from jsc_jax.beam.model import Model
from jsc_jax.beam.segment.ranker import PaddedCandidates
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.limits import checked_texts


def pad_batch(batch: Batch, texts: Int[np.ndarray, "texts"]) -> PaddedCandidates:
    """The ranker's features for these texts' candidates."""
    grid = batch.grid[texts]
    features = np.zeros((*grid.shape, batch.for_ranker.dense_size), np.float32)
    features[grid >= 0] = dense_rows(batch.for_ranker.dense, batch.candidates.select(grid[grid >= 0]))
    return PaddedCandidates(features, grid >= 0)


def pad_candidates(texts: str | Iterable[str], model: Model | None = None) -> PaddedCandidates:
    """Makes the input of `score`, `marginal_loss` and `ranker_step`, for a training loop of your own.

    Args:
      texts: One text or many.
      model: Gives the phrase table, the beam's width and the ranker's features. By default, `jsc-english`.

    Returns:
      Each text's candidates in the beam's order, padded to the beam's width.
    """
    if not isinstance(model := model or Model.read(storage.BUNDLED / "jsc-english"), Model):
        raise UserError("This model has no beam of candidates. Give a JSC of the beam's kind, such as jsc-english.")
    batch = model.pipeline.prepare(list(checked_texts(texts)))
    return pad_batch(batch, np.arange(len(batch.grid)))
