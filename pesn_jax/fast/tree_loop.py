"""PESN on a packed batch: the fast equal of `vmap(apply)`.

The loop over steps stops at the batch's last. The backward pass is a second loop that carries only
the children's errors, and the weights' gradients follow it as a few large products.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, UInt32

from pesn_jax.fast.composer_derivatives import mixer
from pesn_jax.fast.schedule import BLOCK_STEPS, Packed
from pesn_jax.nn.network import Network, Params
from phrasewise_core.nn import noise


class Dropout(NamedTuple):
    """Rates for the classifier's input, for the numbers of a word, and for a word's identity."""

    hidden: Float[Array, ""]
    word: Float[Array, ""]
    unknown: Float[Array, ""]
    salt: UInt32[Array, ""]


class _Trace(NamedTuple):
    """What the forward loop leaves behind for each step."""

    hidden: Float[Array, "steps slots size"]
    mixed: Any = ()
    merged: Any = ()
    kept: Any = ()


def _repeat(batch: Packed, body: Callable[[Array, Any], Any], start: Any, per: int = 1) -> Any:
    """Loops over the steps in use or, without a `step_count`, over all: accelerators want a fixed count."""
    steps = len(batch.children) if batch.step_count is None else batch.step_count
    return jax.lax.fori_loop(0, (steps + per - 1) // per, body, start)


def _at(array: Array, step: Array) -> Array:
    return jax.lax.dynamic_index_in_dim(array, step, keepdims=False, allow_negative_indices=False)


def _put(array: Array, value: Array, place: Array) -> Array:
    return jax.lax.dynamic_update_index_in_dim(array, value, place, 0, allow_negative_indices=False)


def _rows(array: Array, rows: Int[Array, "*shape"]) -> Array:
    return array.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _by_step(batch: Packed, rows: Array) -> Array:
    return rows[len(batch.words) :].reshape(*batch.children.shape[:2], *rows.shape[1:])


def _each(network: Network, params: Params, method: str) -> Callable[..., Array]:
    return jax.vmap(functools.partial(network.compose, params, method))


def _merge(network: Network, weights: Params, hidden: Array, priors: Array) -> Array:
    return jax.vmap(functools.partial(network.mix_prior, {"merge": weights}))(hidden, priors)


def _forward(
    network: Network, params: Params, leaves: Float[Array, "leaves state"], batch: Packed, keep: bool
) -> tuple[Array, _Trace]:
    steps, slots, _ = batch.children.shape
    mix, priors = mixer(network, params), _by_step(batch, batch.priors)

    def compute(step: Array, passed: Array) -> tuple[Array, _Trace]:
        children = _rows(passed, _at(batch.children, step))
        mixed, kept = mix.forward(children)
        state = _each(network, params, "activate")(mixed, children)
        hidden, merged = state[:, : network.size], ()
        if network.merges:
            merged = jnp.tanh(_merge(network, params["merge"], hidden, _at(priors, step)))  # type: ignore[assignment]
            state = _each(network, params, "carry")(state, merged)
        return state, _Trace(hidden, mixed, merged, kept) if keep else _Trace(hidden)

    def body(step: Array, carry: tuple[Array, _Trace]) -> tuple[Array, _Trace]:
        passed, trace = carry
        state, new = compute(step, passed)
        return _put(passed, state, len(leaves) + step * slots), jax.tree.map(
            lambda all_, one: _put(all_, one, step), trace, new
        )

    passed = jnp.pad(leaves, ((0, steps * slots), (0, 0)))
    shapes = jax.eval_shape(compute, 0, passed)[1]
    return _repeat(batch, body, (passed, jax.tree.map(lambda one: jnp.zeros((steps, *one.shape), one.dtype), shapes)))


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _inner(
    network: Network, params: Params, leaves: Float[Array, "leaves state"], batch: Packed
) -> Float[Array, "steps slots size"]:
    return _forward(network, params, leaves, batch, keep=False)[1].hidden


def _inner_forward(network: Network, params: Params, leaves: Array, batch: Packed) -> tuple[Array, Any]:
    passed, trace = _forward(network, params, leaves, batch, keep=True)
    return trace.hidden, (params, batch, passed, trace)


def _inner_backward(
    network: Network, saved: Any, hidden_errors: Float[Array, "steps slots size"]
) -> tuple[Params, Array, None]:
    params, batch, passed, trace = saved
    steps, slots, _ = batch.children.shape
    mix, priors, routes = mixer(network, params), _by_step(batch, batch.priors), _by_step(batch, batch.routes)
    last = (steps if batch.step_count is None else batch.step_count) - 1

    def body(count: Array, carry: tuple[Array, Array, Any]) -> tuple[Array, Array, Any]:
        child_errors, mixed_errors, merge_errors = carry
        step = last - count
        here = jax.tree.map(lambda array: _at(array, step), trace)
        children = _rows(passed, _at(batch.children, step))
        state, through_activation = jax.vjp(_each(network, params, "activate"), here.mixed, children)
        error, hidden_error = _rows(child_errors, _at(routes, step)), _at(hidden_errors, step)
        if network.merges:
            error, merged_error = jax.vjp(_each(network, params, "carry"), state, here.merged)[1](error)
            merge_error = merged_error * (1 - here.merged**2)
            merge_errors = _put(merge_errors, merge_error, step)
            through_merge = jax.vjp(
                lambda hidden: _merge(network, params["merge"], hidden, _at(priors, step)), here.hidden
            )[1]
            hidden_error += through_merge(merge_error)[0]
        error += jnp.pad(hidden_error, ((0, 0), (0, error.shape[1] - network.size)))
        mixed_error, direct = through_activation(error)
        to_children = (direct + mix.backward(here.kept, children, mixed_error)).reshape(2 * slots, -1)
        return _put(child_errors, to_children, 2 * step * slots), _put(mixed_errors, mixed_error, step), merge_errors

    blank = jnp.zeros((2 * steps * slots + 1, passed.shape[1]), passed.dtype)
    child_errors, mixed_errors, merge_errors = _repeat(
        batch, body, (blank, *jax.tree.map(jnp.zeros_like, (trace.mixed, trace.merged)))
    )

    per = steps if batch.step_count is None else BLOCK_STEPS

    def block_gradient(block: Array) -> Params:
        def part(array: Array) -> Array:
            return _at(array.reshape(steps // per, per * slots, *array.shape[2:]), block)

        found = {"composer": mix.gradient(_rows(passed, part(batch.children)), part(mixed_errors))}
        if network.merges:
            through = jax.vjp(
                lambda weights: _merge(network, weights, part(trace.hidden), part(priors)), params["merge"]
            )[1]
            found["merge"] = through(part(merge_errors))[0]
        return found

    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(block_gradient, 0))
    gradients = _repeat(batch, lambda block, total: jax.tree.map(jnp.add, total, block_gradient(block)), zeros, per)
    gradients["composer"] = mix.finish(gradients["composer"])
    return gradients, _rows(child_errors, batch.routes[: len(batch.words)]), None


_inner.defvjp(_inner_forward, _inner_backward)


def packed_logits(
    network: Network, params: Params, batch: Packed, dropout: Dropout | None = None
) -> Float[Array, "classes rows"]:
    """The logits of every row of one batch. Rows come last, where the softmax vectorises well."""
    count, rows = len(batch.words), batch.words
    if dropout is not None:
        rows = jnp.where(noise.uniform(batch.nodes[:count], 1, dropout.salt)[:, 0] < dropout.unknown, 0, rows)
    words = jnp.concatenate([_rows(params["words"].reshape(-1, network.word_size), rows), batch.features], axis=1)
    if dropout is not None:
        words = noise.dropout(words, batch.nodes[:count], dropout.word, dropout.salt + 1)
    leaves = passed = _each(network, params, "leaf")(words)
    if network.merge_words:
        passed = jax.vmap(functools.partial(network.upward, params))(leaves, batch.priors[:count])
    recursive = {name: params[name] for name in ("composer", "merge") if name in params}
    inner = _inner(network, recursive, passed, batch)
    hidden = jnp.concatenate([leaves[:, : network.size], inner.reshape(-1, network.size)])
    if dropout is not None:
        hidden = noise.dropout(hidden, batch.nodes, dropout.hidden, dropout.salt + 2)
    return jax.vmap(functools.partial(network.classify, params), out_axes=1)(hidden)
