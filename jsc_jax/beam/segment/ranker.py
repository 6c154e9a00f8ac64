"""The ranker of §4.2, a linear model that scores the candidates of a text, as pure functions of padded arrays."""

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Bool, Float

from phrasewise_core.nn.descent import descend


@functools.partial(
    jax.tree_util.register_dataclass,
    data_fields=["features", "real", "for_classifier"],
    meta_fields=[],
    drop_fields=["units"],
)
@dataclasses.dataclass(frozen=True)
class PaddedCandidates:
    """The candidates of one text or of many, padded to the beam's width.

    Attributes:
      features: The ranker's features of each candidate.
      real: False for padding.
      for_classifier: The arrays that `jsc_jax.apply` classifies the candidates by. The ranker needs none.
      units: For each text, each real candidate's words and phrases as they are spelled there. Strings are no
        arrays, so this is None under `jit`, `vmap` and `jax.tree.map`.
    """

    features: Float[Any, "*texts candidates features"]
    real: Bool[Any, "*texts candidates"]
    for_classifier: Any = None
    units: list[list[list[str]]] | None = None


def score(weights: Float[Array, "features"], candidates: PaddedCandidates) -> Float[Array, "candidates"]:
    """Scores one text's candidates: the logarithm of eq. 2, and 0 for padding. The paper's bias cancels in eq. 3."""
    return jnp.where(candidates.real, jnp.matmul(candidates.features, weights, precision="highest"), 0)


def marginal_loss(
    scores: Float[Array, "candidates"], hit: Bool[ArrayLike, "candidates"], real: Bool[ArrayLike, "candidates"]
) -> Float[Array, ""]:
    """One text's term of eq. 3: minus the log of the probability that the ranker gives to the hits.

    Args:
      scores: What `score` gives each candidate.
      hit: Marks the candidates that the classifier labels correctly.
      real: False for padding.

    Returns:
      The loss, which is 0 for a text without a hit.
    """
    hit = jnp.logical_and(hit, real)
    everything, hits = (jnp.where(hit.any(), mask, True) for mask in (real, hit))
    return jax.nn.logsumexp(jnp.where(everything, scores, -jnp.inf)) - jax.nn.logsumexp(
        jnp.where(hits, scores, -jnp.inf)
    )


def _objective(
    weights: Float[Array, "features"], candidates: PaddedCandidates, hit: Bool[ArrayLike, "texts n"], penalty: ArrayLike
) -> Float[Array, ""]:
    scores = jax.vmap(score, (None, 0))(weights, candidates)
    return jax.vmap(marginal_loss)(scores, hit, candidates.real).sum() + penalty * jnp.sum(weights**2)


def ranker_step(
    optimiser: optax.GradientTransformation,
    weights: Float[Array, "features"],
    state: optax.OptState,
    candidates: PaddedCandidates,
    hit: Bool[ArrayLike, "texts candidates"],
    penalty: Float[ArrayLike, ""] = 0.003,
) -> tuple[Float[Array, "features"], optax.OptState, Float[Array, ""]]:
    """Takes one optimiser step on eq. 3: the sum of `marginal_loss` over texts, plus `penalty * ‖weights‖²`.

    Args:
      optimiser: Any of optax's, `optax.lbfgs()` included.
      weights: The ranker's weights.
      state: The optimiser's state.
      candidates: A batch of texts' candidates.
      hit: Marks those that the classifier labels correctly.
      penalty: Eq. 3's λ.

    Returns:
      The new weights, the new state, and the loss before the step.
    """
    objective = functools.partial(_objective, candidates=candidates, hit=hit, penalty=penalty)
    return descend(objective, optimiser, weights, state)


@jax.jit
def fit_ranker(
    weights: Float[Array, "features"],
    candidates: PaddedCandidates,
    hit: Bool[Array, "texts candidates"],
    penalty: Float[ArrayLike, ""],
    iterations: int,
) -> tuple[Float[Array, "features"], Float[Array, ""]]:
    """Minimises eq. 3 by `ranker_step`s of a fresh L-BFGS, and returns the weights and their loss."""
    candidates = PaddedCandidates(jnp.asarray(candidates.features, jnp.float32), candidates.real)
    optimiser, penalty = optax.lbfgs(), jnp.float32(penalty)

    def step(_: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        moved, state, _ = ranker_step(optimiser, *carry, candidates, hit, penalty)
        # At an exact optimum the line search divides by zero.
        return jnp.where(jnp.isfinite(moved).all(), moved, carry[0]), state

    with jax.default_matmul_precision("highest"):
        weights, _ = jax.lax.fori_loop(0, iterations, step, (weights, optimiser.init(weights)))
    return weights, _objective(weights, candidates, hit, penalty)
