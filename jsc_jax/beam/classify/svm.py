"""LibLinear's default SVM, `½‖w‖² + Σ cost · max(0, 1 - y wᵀx)²`, solved by Newton's method in JAX.

Conjugate gradients find each step. The dense features are strongly correlated, so their block of
the Hessian is factorised and serves as the preconditioner, with the diagonal for the sparse ones.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Float

from jsc_jax.beam.classify.svm_arrays import FeatureMatrix
from phrasewise_core.nn.devices import DATA_AXIS

_NEWTON_STEPS, _CONJUGATE_STEPS, _LINE_STEPS = 60, 20, 6

Vector = Float[Array, "features+1"]
PerRow = Float[Array, "chunks texts top"]
Errors = Callable[[FeatureMatrix, Any], tuple[Float[Array, "texts top"], Any]]


class Problem(NamedTuple):
    """Where the solver starts and stops, and what its penalty is: `½‖(w - centre) / spread‖²`.

    Attributes:
      start: The first weights.
      centre: Zeros for a plain SVM, or the weights of a model that is being tuned.
      spread: Ones for a plain SVM, or NBSVM's log-count ratios.
      tolerance: The solver stops when a step lowers the objective by less than this share.
    """

    start: Float[Any, "features"]
    centre: Float[Any, "features"]
    spread: Float[Any, "features"]
    tolerance: Float[Any, ""]


def _total(value: Any) -> Any:
    return jax.lax.psum(value, DATA_AXIS)


def _forward(chunk: FeatureMatrix, weights: Vector) -> Float[Array, "texts top"]:
    """`X weights` for one chunk of texts."""
    texts, top, size = chunk.dense.shape
    tile_sums = weights.at[chunk.tiles].get(mode="promise_in_bounds", wrap_negative_indices=False).sum(axis=1)
    sparse = jax.ops.segment_sum(tile_sums, chunk.slots, texts * (top + 1), mode="promise_in_bounds").reshape(texts, -1)
    return (chunk.dense.reshape(-1, size) @ weights[:size]).reshape(texts, top) + sparse[:, :top] + sparse[:, top:]


def _over_chunks(
    matrix: FeatureMatrix, rows: Any, visit: Callable[[FeatureMatrix, Any, Any], tuple[Any, Any]], start: Any
) -> Any:
    """Sums what `visit` accumulates over all devices' chunks, and stacks what it yields for each."""

    def step(total: Any, here: tuple[FeatureMatrix, Any]) -> tuple[Any, Any]:
        return visit(here[0]._replace(dense=here[0].dense.astype(jnp.float32)), here[1], total)

    total, stacked = jax.lax.scan(step, start, (matrix, rows))
    return _total(total), stacked


def _backward(matrix: FeatureMatrix, rows: Any, errors_of: Errors, size: int) -> tuple[Vector, PerRow]:
    """`Xᵀ errors`, and what else `errors_of` yields for each chunk.

    The dense sums are kept apart, or XLA would copy the whole vector at every chunk.
    """

    def visit(chunk: FeatureMatrix, rows: Any, total: tuple[Array, Array]) -> tuple[tuple[Array, Array], Any]:
        errors, other = errors_of(chunk, rows)
        by_slot = jnp.concatenate([errors, errors.sum(axis=1, keepdims=True)], axis=1).reshape(-1)[chunk.slots]
        sparse = total[1].at[chunk.tiles].add(by_slot[:, None], mode="promise_in_bounds", wrap_negative_indices=False)
        return (total[0] + errors.reshape(-1) @ chunk.dense.reshape(errors.size, -1), sparse), other

    zeros = jnp.zeros(matrix.dense.shape[-1], jnp.float32), jnp.zeros(size, jnp.float32)
    (dense, sparse), others = _over_chunks(matrix, rows, visit, zeros)
    return jnp.concatenate([dense, sparse[len(dense) :]]), others


def _column_sums(matrix: FeatureMatrix, rows: PerRow, size: int) -> Vector:
    return _backward(matrix, rows, lambda _, rows: (rows, None), size)[0]


def _preconditioner(matrix: FeatureMatrix, curvature: PerRow, spread: Vector) -> Callable[[Vector], Vector]:
    """A rough inverse of the Hessian: exact for the dense features' block, and the diagonal elsewhere."""
    size = matrix.dense.shape[-1]

    def visit(chunk: FeatureMatrix, curvature: Array, total: Array) -> tuple[Array, None]:
        weighted = (chunk.dense * jnp.sqrt(curvature)[..., None]).reshape(-1, size)
        return total + weighted.T @ weighted, None

    block, _ = _over_chunks(matrix, curvature, visit, jnp.zeros((size, size), jnp.float32))
    diagonal = _column_sums(matrix, curvature, len(spread))
    block *= spread[:size, None] * spread[None, :size]
    # The extra on the diagonal outweighs float32's rounding, so that the factorisation cannot fail.
    factor = jax.scipy.linalg.cho_factor(block + jnp.diag(1 + 1e-4 * jnp.diag(block)))
    inverse = jax.scipy.linalg.cho_solve(factor, jnp.eye(size, dtype=jnp.float32))
    diagonal = (1 + spread**2 * diagonal)[size:]
    return lambda vector: jnp.concatenate([inverse @ vector[:size], vector[size:] / diagonal])


def _newton_step(
    matrix: FeatureMatrix, curvature: PerRow, spread: Vector, gradient: Vector, ease: Any
) -> tuple[Vector, PerRow]:
    """Solves for Newton's step by conjugate gradients, preconditioned by `ease`. Also gives the margins' change."""

    def conjugate(carry: Any) -> Any:
        count, step, moved, residual, direction, size = carry
        weights = spread * direction

        def bend(chunk: FeatureMatrix, curvature: Array) -> tuple[Array, Array]:
            margins = _forward(chunk, weights)
            return curvature * margins, margins

        bent, margins = _backward(matrix, curvature, bend, len(spread))
        bent = direction + spread * bent
        length = size / (direction @ bent)
        residual -= length * bent
        eased = ease(residual)
        new_size = residual @ eased
        onward = eased + new_size / size * direction
        return count + 1, step + length * direction, moved + length * margins, residual, onward, new_size

    first = gradient @ ease(gradient)
    start = (jnp.int32(0), jnp.zeros_like(spread), jnp.zeros_like(curvature), -gradient, ease(-gradient), first)
    _, step, moved, *_ = jax.lax.while_loop(
        lambda c: (c[0] < _CONJUGATE_STEPS) & (c[-1] > 0.02 * first), conjugate, start
    )
    return step, moved


def _solve(
    matrix: FeatureMatrix, signs: PerRow, costs: PerRow, problem: Problem
) -> tuple[Float[Array, "features"], Array]:
    start, centre, spread = (jnp.append(vector, 0) for vector in problem[:3])
    offset = jnp.where(spread != 0, (start - centre) / jnp.where(spread != 0, spread, 1), 0)
    first = centre + spread * offset
    _, margins = _over_chunks(matrix, None, lambda chunk, _, total: (total, _forward(chunk, first)), None)

    def slack(margins: PerRow) -> PerRow:
        return jax.nn.relu(1 - signs * margins)

    def objective(offset: Vector, margins: PerRow) -> Array:
        return offset @ offset / 2 + _total(jnp.sum(costs * slack(margins) ** 2))

    ease = _preconditioner(matrix, 2 * costs * jnp.maximum(slack(margins) > 0, jnp.float32(0.1)), spread)

    def newton(carry: Any) -> Any:
        count, offset, margins, value, _ = carry
        pull = _column_sums(matrix, -2 * costs * signs * slack(margins), len(spread))
        step, moved = _newton_step(matrix, 2 * costs * (slack(margins) > 0), spread, offset + spread * pull, ease)

        def refine(_: Array, length: Array) -> Array:
            left = slack(margins + length * moved)
            slope, bend = _total((jnp.sum(costs * signs * left * moved), jnp.sum(costs * (left > 0) * moved**2)))
            return length - ((offset + length * step) @ step - 2 * slope) / (step @ step + 2 * bend + 1e-30)

        length = jax.lax.fori_loop(0, _LINE_STEPS, refine, jnp.float32(0))
        offset, margins = offset + length * step, margins + length * moved
        new_value = objective(offset, margins)
        return count + 1, offset, margins, new_value, jnp.abs(value - new_value)

    carry = (jnp.int32(0), offset, margins, objective(offset, margins), jnp.float32(jnp.inf))
    _, offset, _, value, _ = jax.lax.while_loop(
        lambda c: (c[0] < _NEWTON_STEPS) & (c[4] > problem.tolerance * c[3]), newton, carry
    )
    return (centre + spread * offset)[:-1], value


def _sharded(function: Callable[..., Any], mesh: Mesh, split_arguments: int) -> Callable[..., Any]:
    specs = (*[PartitionSpec(DATA_AXIS)] * split_arguments, PartitionSpec())
    return jax.shard_map(function, mesh=mesh, in_specs=specs, out_specs=PartitionSpec(), check_vma=False)


@functools.partial(jax.jit, static_argnums=0)
def solve(
    mesh: Mesh, matrix: FeatureMatrix, signs: PerRow, costs: PerRow, problem: Problem
) -> tuple[Float[Array, "f"], Array]:
    """Fits one SVM.

    Args:
      mesh: The devices among which the chunks are split.
      matrix: The features X.
      signs: Each row's class y, -1 or 1.
      costs: Each row's C, and 0 for padding.
      problem: The first weights, the penalty and the tolerance.

    Returns:
      The weights, and the objective that they reach.
    """
    with jax.default_matmul_precision("highest"):
        return _sharded(_solve, mesh, 3)(matrix, signs, costs, problem)


@functools.partial(jax.jit, static_argnums=0)
def column_sums(
    mesh: Mesh, matrix: FeatureMatrix, rows: PerRow, start: Float[Array, "features"]
) -> Float[Array, "features"]:
    """`start + Xᵀ rows`: each feature's total, with a weight on every row."""

    def add(matrix: FeatureMatrix, rows: PerRow, start: Array) -> Array:
        return start + _column_sums(matrix, rows, len(start) + 1)[:-1]

    return _sharded(add, mesh, 2)(matrix, rows, start)
