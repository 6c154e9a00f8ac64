"""Fitting the linear classifier (§4.3) to chosen candidates: an SVM for each class against the rest."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jax.sharding import Mesh
from jaxtyping import Float, Int

from jsc_jax.beam.classify import svm
from jsc_jax.beam.classify.pipeline import CandidateBatch
from jsc_jax.beam.classify.svm_arrays import FeatureMatrix, build_matrix
from phrasewise_core.nn import devices
from phrasewise_core.text import labels, ragged

CLASSIFIERS = ("svm", "nbsvm", "sum", "none")
_TOLERANCE = 2e-4
_NB_INTERPOLATION = 0.25
_NEUTRAL_SUM = 0.05

Weights = Float[np.ndarray, "features classes"]


def summing_weights(features: int, classes: Sequence[str], bias: int) -> Weights:
    """The weights of an untrained classifier that adds its features up, as VADER does.

    A sum of 0 is positive or, if there is a neutral class, a sum near 0 is neutral. `bias` is the bias's row.
    """
    signs = np.array([labels.sign(name) for name in classes], np.float32)
    weights = np.tile(signs, (features, 1))
    weights[bias] = np.where(signs == 0, _NEUTRAL_SUM, 1e-6 * signs)
    return weights


@dataclasses.dataclass(frozen=True)
class TrainingRows:
    """The SVM's training set: a row for each chosen candidate.

    Attributes:
      matrix: The rows' features, on the devices.
      shares: Each row's weight. A text's sum to 1, so that C means the same at every K.
      gold: Each text's class.
      mesh: The devices.
    """

    matrix: FeatureMatrix
    shares: Float[np.ndarray, "texts top"]
    gold: Int[np.ndarray, "texts"]
    mesh: Mesh

    @classmethod
    def of(
        cls, batches: Sequence[CandidateBatch], chosen: Sequence[np.ndarray], gold: np.ndarray, columns: int, mesh: Mesh
    ) -> "TrainingRows":
        """Places the features of the `chosen` candidates on `mesh`. The arguments are those of `build_matrix`."""
        real = np.concatenate(chosen) >= 0
        matrix = devices.place(build_matrix(batches, chosen, columns, mesh.size), mesh, 0)
        return cls(matrix, real / real.sum(axis=1, keepdims=True), gold, mesh)

    def _place(self, values: Float[np.ndarray, "texts top"]) -> Float[np.ndarray, "chunks texts top"]:
        shape = self.matrix.dense.shape[:3]
        return devices.place(ragged.pad_rows(values.astype("f4"), shape[0] * shape[1]).reshape(shape), self.mesh, 0)

    def _log_count_ratios(self, member: np.ndarray, used: np.ndarray, size: int) -> Float[np.ndarray, "features"]:
        """NBSVM's r (Wang and Manning 2012) for the sparse features, and 1 for the others."""
        dense, ones = self.matrix.dense.shape[-1], devices.place(np.ones(size, np.float32), self.mesh)
        inside, outside = (
            np.asarray(svm.column_sums(self.mesh, self.matrix, self._place(self.shares * side[:, None]), ones))[dense:]
            for side in (member & used, ~member & used)
        )
        return np.append(np.ones(dense), np.log(inside / inside.sum()) - np.log(outside / outside.sum()))

    def _interpolated(
        self, weights: np.ndarray, ratios: np.ndarray, member: np.ndarray
    ) -> Float[np.ndarray, "features"]:
        """A quarter of the SVM, and three quarters of naive Bayes at the mean size of the SVM's weights."""
        dense = self.matrix.dense.shape[-1]
        bayes = np.append(np.zeros(dense), ratios[dense:])
        bayes[dense - 1] = np.log((member.sum() + 1) / ((~member).sum() + 1))
        size = np.abs(weights / np.where(ratios, ratios, 1)).mean()
        return _NB_INTERPOLATION * weights + (1 - _NB_INTERPOLATION) * size * bayes

    def fit(self, kind: str, costs: Float[np.ndarray, "texts"], start: Weights, centre: Weights) -> Weights:
        """Fits an SVM for each class against the rest, or a single one for two classes.

        Args:
          kind: `svm` or `nbsvm`.
          costs: Each text's C. A text with 0 is left out.
          start: The weights that the solver starts from.
          centre: The weights that the penalty draws towards.
        """
        size, classes = start.shape
        weights, row_costs = np.zeros_like(start), self._place(self.shares * costs[:, None])
        for number in range(classes) if classes > 2 else [1]:
            member = self.gold == number
            spread = self._log_count_ratios(member, costs > 0, size) if kind == "nbsvm" else np.ones(size)
            signs = self._place(np.where(member, 1, -1)[:, None] * np.ones_like(self.shares))
            problem = svm.Problem(*map(np.float32, (start[:, number], centre[:, number], spread, _TOLERANCE)))
            solution, _ = svm.solve(self.mesh, self.matrix, signs, row_costs, devices.place(problem, self.mesh))
            weights[:, number] = np.asarray(solution)
            if kind == "nbsvm":
                weights[:, number] = self._interpolated(weights[:, number], spread, member)
        if classes == 2:
            weights[:, 0] = -weights[:, 1]
        return weights
