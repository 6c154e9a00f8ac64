"""Applying a neural classifier to candidates: its weights, and the padded batches that it takes."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Float, Int

from jsc_jax.beam.classify.architectures import ARCHITECTURES, Architecture, PaddedUnits
from jsc_jax.beam.features.tables import FeatureTables
from jsc_jax.beam.segment.beam import Candidates
from phrasewise_core.io import storage
from phrasewise_core.text import ragged

_WINDOW, _CELLS = 64, 2048


@dataclasses.dataclass(frozen=True)
class UnitWindows:
    """Candidates cut into windows of at most 64 units, so that few shapes compile however long a text is.

    Attributes:
      numbers: Each distinct unit's pretrained vector.
      words: The rows of its words in the learned table, and -1 past its end.
      units: The units of all windows, end to end.
      owners: The candidate that each window is part of.
      lengths: How many units each window has.
    """

    numbers: Float[np.ndarray, "units numbers"]
    words: Int[np.ndarray, "units 5"]
    units: Int[np.ndarray, "cells"]
    owners: Int[np.ndarray, "windows"]
    lengths: Int[np.ndarray, "windows"]

    @classmethod
    def of(cls, candidates: Candidates, tables: FeatureTables, ranks: Int[np.ndarray, "words"]) -> "UnitWindows":
        lattice = candidates.lattice
        rows = ranks[tables.vectors[0].index.word_rows(lattice.texts.words)][lattice.texts.tokens]
        numbers = tables.embed(lattice)[:, : tables.vectors[0].size]
        # `take` would copy a strided array whole for every batch.
        numbers, words = map(np.ascontiguousarray, (numbers, lattice.of_members(rows + 1).T - 1))
        return cls(numbers, words, candidates.units, *ragged.pieces(candidates.counts, _WINDOW))

    @functools.cached_property
    def _starts(self) -> Int[np.ndarray, "windows"]:
        return ragged.starts(self.lengths)

    def batch(self, rows: Int[np.ndarray, "batch"], height: int, width: int) -> PaddedUnits:
        """The windows of these numbers, padded to `height` windows of `width` units."""
        units = ragged.pad_ragged(self.units, self._starts[rows], self.lengths[rows], height, width).T
        real = np.arange(width)[:, None] < ragged.pad_rows(self.lengths[rows], height)
        return PaddedUnits(self.numbers.take(units, axis=0), self.words.take(units, axis=0), real)


@functools.partial(jax.jit, static_argnums=0)
def _logits(module: Architecture, params: Any, units: PaddedUnits) -> Float[Array, "batch classes"]:
    return module.apply({"params": params}, units)[0]


@dataclasses.dataclass(frozen=True)
class NeuralClassifier:
    """A neural classifier with its weights.

    Attributes:
      kind: One of `ARCHITECTURES`.
      size: The width of its hidden layer.
      weight: The factor on its margins, where they add to the SVM's.
      ranks: For each word of the vectors, its row in the learned table. The rare words share row 0.
      params: Flax's parameters.
    """

    kind: str
    size: int
    weight: float
    ranks: Int[np.ndarray, "words"]
    params: Any

    def module(self, classes: int = 0) -> Architecture:
        """The Flax module. `classes` is needed only while there are no parameters."""
        classes = classes or len(self.params["head"]["bias"])
        return ARCHITECTURES[self.kind](self.size, int(self.ranks.max()) + 1, classes, self.weight)

    def margins(self, candidates: Candidates, tables: FeatureTables) -> Float[np.ndarray, "candidates classes"]:
        """The centred logits times `weight`; for a long text, the mean over its windows."""
        windows, module = UnitWindows.of(candidates, tables, self.ranks), self.module()
        params, groups = jax.device_put(self.params), list(ragged.length_batches(windows.lengths, _CELLS))
        # Nothing is read back until all are sent, so the device works while the host pads.
        pending = [_logits(module, params, windows.batch(*group)) for group in groups]
        total = np.zeros((len(candidates), module.classes), np.float32)
        for (rows, _, _), logits in zip(groups, map(np.asarray, pending), strict=True):
            np.add.at(total, windows.owners[rows], (logits - logits.mean(axis=1, keepdims=True))[: len(rows)])
        return total * (self.weight / np.maximum(np.bincount(windows.owners, minlength=len(total)), 1))[:, None]

    def to_arrays(self) -> storage.Arrays:
        return {"ranks": self.ranks, "params": self.params}
