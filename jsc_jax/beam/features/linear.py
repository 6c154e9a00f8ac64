"""A linear function of a candidate's features: the ranker's score, or the SVM's margins."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float, Int, UInt64

from jsc_jax.beam.features.blocks import ADDITIVE, Block, Dense, Pool, Sparse
from jsc_jax.beam.features.pooling import pool
from jsc_jax.beam.segment.beam import Candidates
from phrasewise_core.pretrain.tokenised_corpus import tally
from phrasewise_core.text import ragged
from phrasewise_core.text.phrase_index import find_sorted


@dataclasses.dataclass(frozen=True)
class Features:
    """A batch's features, ready to be multiplied by a model's weights.

    A sparse feature is held as its column: its place among the model's sorted keys.

    Attributes:
      dense: The dense blocks.
      unit_columns: For each sparse block of units, each unit's column, or -1 if the model lacks it.
      text_counts: How many sparse features each text has, however it is cut.
      text_columns: Their columns, text after text.
    """

    dense: list[Dense]
    unit_columns: list[Int[np.ndarray, "units"]]
    text_counts: Int[np.ndarray, "texts"]
    text_columns: Int[np.ndarray, "items"]

    @classmethod
    def of(cls, blocks: Sequence[Block], keys: UInt64[np.ndarray, "keys"], texts: int) -> "Features":
        """Looks up the sparse ones of `blocks` among a model's `keys`. `texts` counts the batch's texts."""
        unit_columns, pairs = [], [np.zeros(0, np.int64)]
        for block in blocks:
            if isinstance(block, Sparse):
                columns = find_sorted(keys, block.keys)
                if block.texts is None:
                    unit_columns.append(columns)
                else:
                    columns = columns[block.picks]
                    pairs.append(((block.texts << 32) + columns)[columns >= 0])
        present = _distinct(np.concatenate(pairs))
        dense = [block for block in blocks if isinstance(block, Dense)]
        return cls(dense, unit_columns, np.bincount(present >> 32, minlength=texts), present.astype(np.int32))

    @property
    def dense_size(self) -> int:
        """How many dense weights a model needs, counting the bias."""
        return sum(block.values.shape[1] for block in self.dense) + 1

    def times(self, weights: Float[np.ndarray, "features n"], candidates: Candidates) -> Float[np.ndarray, "rows n"]:
        """Multiplies each candidate's features by `weights`, without ever forming the matrix of features.

        Args:
          weights: Rows for the dense features, then the bias, then the sparse features; a column for each output.
          candidates: Cuts of this batch's texts.
        """
        # Where pooling is a sum, it is cheaper to weigh each distinct unit first and pool the products.
        outputs, texts = weights.shape[1], len(self.text_counts)
        sparse = weights[self.dense_size - 1 :]  # Column -1 lands on the bias, and is masked.
        owners, present = ragged.owners(self.text_counts), sparse.take(self.text_columns + 1, axis=0)
        by_text = np.stack([np.bincount(owners, column, texts) for column in present.T], axis=1) + sparse[0]
        terms: dict[Pool, np.ndarray] = {"text": by_text.astype(np.float32)}
        for columns in self.unit_columns:
            terms["sum"] = terms.get("sum", 0) + sparse[columns + 1] * (columns >= 0)[:, None]
        total, first = np.zeros((len(candidates), outputs), np.float32), 0
        for block in self.dense:
            own = weights[first : first + block.values.shape[1]] * np.float32(block.step)
            first += len(own)
            if block.pool in (*ADDITIVE, "text"):
                terms[block.pool] = terms.get(block.pool, 0) + _product(block.values, own)
            else:
                total += _product(pool(block.pool, block.values, candidates), own)
        return sum((pool(how, values, candidates) for how, values in terms.items()), total)


def _product(values: np.ndarray, weights: Float[np.ndarray, "size n"]) -> Float[np.ndarray, "rows n"]:
    """`values @ weights`. BLAS is avoided: its rounding depends on a row's place, which would break exact ties."""
    return np.stack([np.einsum("rs,s->r", values, column) for column in np.ascontiguousarray(weights.T)], axis=1)


def _distinct(values: np.ndarray) -> np.ndarray:
    values = np.sort(values)
    return values[np.append(True, values[1:] != values[:-1])[: len(values)]]


def frequent_keys(batches: Iterable[tuple[Sequence[Block], Candidates]], min_count: int) -> UInt64[np.ndarray, "keys"]:
    """The sorted keys of the sparse features that occur at least `min_count` times."""

    def occurrences() -> Iterable[np.ndarray]:
        for blocks, candidates in batches:
            units = candidates.lattice.units[candidates.lattice.units >= 0]
            for block in blocks:
                if isinstance(block, Sparse):
                    yield block.keys[units if block.picks is None else block.picks].view(np.int64)

    keys, counts = tally(occurrences())
    return np.sort(keys[counts >= min_count].view(np.uint64))
