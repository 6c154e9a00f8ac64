"""The segmentation ranker (§4.2) on padded candidates, as pure functions."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, ArrayLike, Bool, Float


class PaddedCandidates(NamedTuple):
    """The ranker's features for each candidate. `real` is false for padding."""

    features: Float[Any, "*texts candidates features"]
    real: Bool[Any, "*texts candidates"]


def score(weights: Float[Array, "features"], candidates: PaddedCandidates) -> Float[Array, "candidates"]:
    """The logarithm of eq. 2 for one text's candidates, and 0 for padding. The bias cancels, so there is none."""
    return jnp.where(candidates.real, jnp.matmul(candidates.features, weights, precision="highest"), 0)


def marginal_loss(
    scores: Float[Array, "candidates"], hit: Bool[ArrayLike, "candidates"], real: Bool[ArrayLike, "candidates"]
) -> Float[Array, ""]:
    """One text's term of eq. 3: minus the log of the hits' share. Zero without a hit."""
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
    """One update on eq. 3, with L-BFGS or any other optimiser. Returns the weights, the state and the loss before."""
    objective = functools.partial(_objective, candidates=candidates, hit=hit, penalty=penalty)
    value, gradient = jax.value_and_grad(objective)(weights)
    updates, state = optax.with_extra_args_support(optimiser).update(
        gradient, state, weights, value=value, grad=gradient, value_fn=objective
    )
    return optax.apply_updates(weights, updates), state, value


@jax.jit
def fit_ranker(
    weights: Float[Array, "features"],
    candidates: PaddedCandidates,
    hit: Bool[Array, "texts candidates"],
    penalty: Float[ArrayLike, ""],
    iterations: int,
) -> tuple[Float[Array, "features"], Float[Array, ""]]:
    """`ranker_step` repeated with a fresh L-BFGS, reusing the line search's last gradient. Also gives the loss."""
    candidates = candidates._replace(features=jnp.asarray(candidates.features, jnp.float32))
    objective = functools.partial(_objective, candidates=candidates, hit=hit, penalty=penalty)
    optimiser = optax.lbfgs()

    def step(_: Array, carry: tuple[Array, optax.OptState]) -> tuple[Array, optax.OptState]:
        weights, state = carry
        value, gradient = optax.value_and_grad_from_state(objective)(weights, state=state)
        updates, state = optimiser.update(gradient, state, weights, value=value, grad=gradient, value_fn=objective)
        # At an exact optimum the line search divides by zero.
        return jnp.where(jnp.isfinite(updates).all(), weights + updates, weights), state

    with jax.default_matmul_precision("highest"):
        weights, _ = jax.lax.fori_loop(0, iterations, step, (weights, optimiser.init(weights)))
    return weights, objective(weights)
