"""The paper's classifier as pure functions of padded arrays, for training loops of your own.

They equal the batched code that prediction and `train_and_evaluate` use. `segment/ranker.py` has the ranker's.
"""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jsc_jax.beam.classify.architectures import Architecture, PaddedUnits
from jsc_jax.beam.classify.neural_classifier import UnitWindows
from jsc_jax.beam.classify.pipeline import CandidateBatch, Pipeline
from jsc_jax.beam.features.pooling import dense_rows
from jsc_jax.beam.model import Model
from jsc_jax.beam.segment.ranker import PaddedCandidates
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.limits import checked_texts
from phrasewise_core.nn.descent import descend
from phrasewise_core.text import ragged

Params = Mapping[str, Any]


class ClassifierInputs(NamedTuple):
    """What the classifier reads of each candidate.

    Attributes:
      dense: The SVM's dense features, which end with a 1 for the bias.
      rows: The row of the SVM's weights for each occurrence of a sparse feature, padded with 0.
      windows: For a model with a network, the candidate's units, in arrays of `[..., windows, units, ...]`.
    """

    dense: Float[Any, "*texts candidates dense"]
    rows: Int[Any, "*texts candidates occurrences"]
    windows: PaddedUnits | None


def pad_for_ranker(batch: CandidateBatch, texts: Int[np.ndarray, "texts"]) -> PaddedCandidates:
    """These texts' candidates, with the ranker's features alone."""
    grid = batch.grid[texts]
    features = np.zeros((*grid.shape, batch.for_ranker.dense_size), np.float32)
    features[grid >= 0] = dense_rows(batch.for_ranker.dense, batch.candidates.select(grid[grid >= 0]))
    return PaddedCandidates(features, grid >= 0)


def _padded(values: np.ndarray, counts: Int[np.ndarray, "rows"]) -> np.ndarray:
    return ragged.pad_ragged(values, ragged.starts(counts), counts, len(counts), counts.max(initial=1))


def _classifier_inputs(pipeline: Pipeline, batch: CandidateBatch) -> ClassifierInputs:
    """With a first axis of all the batch's candidates."""
    candidates, features, windows = batch.candidates, batch.for_classifier, None
    rows = [_padded(features.text_columns + features.dense_size, features.text_counts)[candidates.texts]]
    for columns in features.unit_columns:
        rows.append(_padded(((columns + features.dense_size) * (columns >= 0))[candidates.units], candidates.counts))
    if pipeline.network:
        cut = UnitWindows.of(candidates, pipeline.tables, pipeline.network.ranks)
        counts = np.bincount(cut.owners, minlength=len(candidates))
        units = cut.batch(np.arange(len(cut.lengths)), len(cut.lengths), cut.lengths.max(initial=1))
        windows = jax.tree.map(lambda array: _padded(array.swapaxes(0, 1), counts), units)
    return ClassifierInputs(dense_rows(features.dense, candidates), np.concatenate(rows, axis=1), windows)


def pad_candidates(texts: str | Iterable[str], model: Model | None = None) -> PaddedCandidates:
    """Makes the input of `score`, `ranker_step`, `apply`, `loss` and `train_step`.

    Args:
      texts: One text or many.
      model: Gives the phrase table, the beam's width and the features. By default, `jsc-english`.

    Returns:
      Each text's candidates in the beam's order, padded to the beam's width, with their `units` as strings.
    """
    if not isinstance(model := model or Model.read(storage.BUNDLED / "jsc-english"), Model):
        raise UserError("This model has no beam of candidates. Give jsc-english, or use jsc_jax.exact.pad_texts.")
    texts = list(checked_texts(texts))
    batch = model.pipeline.prepare(texts)
    units: list[list[list[str]]] = [[] for _ in texts]
    for row, places in zip(batch.candidates.texts, batch.candidates.places(), strict=True):
        units[row].append([texts[row][start:end] for start, end in places])
    inputs = jax.tree.map(lambda array: array[batch.grid], _classifier_inputs(model.pipeline, batch))
    return dataclasses.replace(pad_for_ranker(batch, np.arange(len(texts))), for_classifier=inputs, units=units)


def _svm_margins(params: Params, inputs: ClassifierInputs) -> Float[Array, "candidates classes"]:
    weights = jnp.asarray(params["svm"])
    sparse = jnp.where(inputs.rows[..., None] > 0, weights[inputs.rows], 0).sum(axis=1)
    return jnp.matmul(inputs.dense, weights[: inputs.dense.shape[1]], precision="highest") + sparse


def _network_logits(network: Architecture, params: Params, windows: Any) -> Float[Array, "candidates classes"]:
    """The mean over each candidate's windows."""
    units = jax.tree.map(lambda array: jnp.reshape(array, (-1, *array.shape[2:])).swapaxes(0, 1), windows)
    logits = network.apply({"params": jax.tree.map(jnp.asarray, params["network"])}, units)[0]
    real = windows.real.any(axis=2)[..., None]
    return jnp.sum(jnp.reshape(logits, (*real.shape[:2], -1)) * real, axis=1) / jnp.maximum(real.sum(axis=1), 1)


def apply(network: Architecture | None, params: Params, candidates: PaddedCandidates) -> Float[Array, "n classes"]:
    """Classifies each of one text's candidates (§5). A candidate is a hit if its largest margin is the gold class's.

    Args:
      network: A model's `network`, which is None for the paper's SVM alone.
      params: That model's `params`, or others of their shapes.
      candidates: One text's part of `pad_candidates`.

    Returns:
      Each candidate's margins, in the order of the model's `labels`, and zeros for padding.
    """
    margins = _svm_margins(params, candidates.for_classifier)
    if network:
        logits = _network_logits(network, params, candidates.for_classifier.windows)
        margins += network.weight * (logits - logits.mean(axis=1, keepdims=True))
    return jnp.where(candidates.real[:, None], margins, 0)


def loss(
    network: Architecture | None,
    params: Params,
    candidates: PaddedCandidates,
    gold: Int[ArrayLike, ""],
    chosen: Bool[ArrayLike, "candidates"] = True,
) -> Float[Array, ""]:
    """One text's loss: the SVM's squared hinge for each class against the rest, plus any network's cross-entropy.

    Args:
      network: As for `apply`.
      params: As for `apply`.
      candidates: As for `apply`.
      gold: The text's class, as its place in the model's `labels`.
      chosen: Marks the candidates to take the mean over, such as the ranker's best K. By default, all.
    """
    margins = _svm_margins(params, candidates.for_classifier)
    target = jax.nn.one_hot(gold, margins.shape[1])[None]
    losses = jnp.sum(jax.nn.relu(1 - (2 * target - 1) * margins) ** 2, axis=1)
    if network:
        logits = _network_logits(network, params, candidates.for_classifier.windows)
        losses -= jnp.sum(target * jax.nn.log_softmax(logits), axis=1)
    chosen = jnp.logical_and(chosen, candidates.real)
    return jnp.sum(losses * chosen) / jnp.maximum(chosen.sum(), 1)


def train_step(
    network: Architecture | None,
    optimiser: optax.GradientTransformation,
    params: Params,
    state: optax.OptState,
    candidates: PaddedCandidates,
    gold: Int[ArrayLike, "texts"],
    chosen: Bool[ArrayLike, "texts candidates"] = True,
    cost: Float[ArrayLike, ""] = 1.0,
) -> tuple[Params, optax.OptState, Float[Array, ""]]:
    """Takes one optimiser step for the classifier, on LibLinear's objective: `½‖svm‖² + cost · Σ loss`.

    Args:
      network: As for `apply`.
      optimiser: Any of optax's, `optax.lbfgs()` included.
      params: As for `apply`. The ranker's get no gradient: `ranker_step` trains them.
      state: The optimiser's state.
      candidates: A batch of texts' candidates.
      gold: Each text's class.
      chosen: As for `loss`.
      cost: The SVM's C.

    Returns:
      The new parameters, the new state, and the objective before the step.
    """
    gold, chosen = jnp.asarray(gold), jnp.logical_and(chosen, candidates.real)

    def objective(params: Params) -> Array:
        losses = jax.vmap(loss, (None, None, 0, 0, 0))(network, params, candidates, gold, chosen)
        return jnp.sum(params["svm"] ** 2) / 2 + cost * losses.sum()

    return descend(objective, optimiser, params, state)
