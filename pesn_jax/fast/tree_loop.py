"""PESN on a packed batch: the fast equal of `vmap(apply)`.

The loop over steps stops at the batch's last. The backward pass is a second loop that carries only
the children's errors, and the weights' gradients follow it as a few large products.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from pesn_jax.fast.node_derivatives import composition, each_node, merging
from pesn_jax.fast.schedule import BLOCK_STEPS, Packed
from pesn_jax.nn.network import Network, Params
from pesn_jax.nn.piece_windows import read_leaves


class Dropout(NamedTuple):
    """Rates for the classifier's input, for the numbers of a word, and for a word's identity."""

    hidden: Float[Array, ""]
    word: Float[Array, ""]
    unknown: Float[Array, ""]
    key: PRNGKeyArray


class _Trace(NamedTuple):
    """What the forward loop leaves behind: the states, and the results of the composer's and the merge's weights."""

    states: Float[Array, "steps slots state"]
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


def _forward(
    network: Network, params: Params, leaves: Float[Array, "leaves state"], batch: Packed, keep: bool
) -> tuple[Array, _Trace]:
    """Returns what each row passes upward, and a trace, which holds only the states unless `keep` is set."""
    steps, slots, _ = batch.children.shape
    compose, priors = composition(network, params), _by_step(batch, batch.priors)

    def compute(step: Array, passed: Array) -> tuple[Array, _Trace]:
        children = _rows(passed, _at(batch.children, step))
        mixed, kept = compose.forward(children)
        state = upward = compose.activate(mixed, children)
        merged: Any = ()
        if network.merges:
            merge = merging(network, params)
            merged = merge.weighted(params, state, _at(priors, step))
            upward = merge.passed(merged, state)
        return upward, _Trace(state, mixed, merged, kept) if keep else _Trace(state[:, : network.size])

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
    """The hidden vectors of the inner nodes, given what the leaves pass upward."""
    return _forward(network, params, leaves, batch, keep=False)[1].states


def _inner_forward(network: Network, params: Params, leaves: Array, batch: Packed) -> tuple[Array, Any]:
    passed, trace = _forward(network, params, leaves, batch, keep=True)
    return trace.states[..., : network.size], (params, batch, passed, trace)


def _inner_backward(
    network: Network, saved: Any, hidden_errors: Float[Array, "steps slots size"]
) -> tuple[Params, Array, None]:
    params, batch, passed, trace = saved
    steps, slots, _ = batch.children.shape
    compose = composition(network, params)
    priors, routes = _by_step(batch, batch.priors), _by_step(batch, batch.routes)
    last = (steps if batch.step_count is None else batch.step_count) - 1

    def body(count: Array, carry: tuple[Array, Array, Any]) -> tuple[Array, Array, Any]:
        child_errors, mixed_errors, merge_errors = carry
        step = last - count
        here = jax.tree.map(lambda array: _at(array, step), trace)
        children = _rows(passed, _at(batch.children, step))
        error = _rows(child_errors, _at(routes, step))
        if network.merges:
            merge = merging(network, params)
            merge_error, error = jax.vjp(merge.passed, here.merged, here.states)[1](error)
            merge_errors = _put(merge_errors, merge_error, step)
            through_merge = jax.vjp(lambda states: merge.weighted(params, states, _at(priors, step)), here.states)[1]
            error += through_merge(merge_error)[0]
        error += jnp.pad(_at(hidden_errors, step), ((0, 0), (0, error.shape[1] - network.size)))
        mixed_error, direct = jax.vjp(compose.activate, here.mixed, children)[1](error)
        to_children = (direct + compose.backward(here.kept, children, mixed_error)).reshape(2 * slots, -1)
        return _put(child_errors, to_children, 2 * step * slots), _put(mixed_errors, mixed_error, step), merge_errors

    blank = jnp.zeros((2 * steps * slots + 1, passed.shape[1]), passed.dtype)
    child_errors, mixed_errors, merge_errors = _repeat(
        batch, body, (blank, *jax.tree.map(jnp.zeros_like, (trace.mixed, trace.merged)))
    )

    per = steps if batch.step_count is None else BLOCK_STEPS

    def block_gradient(block: Array) -> tuple[Any, Params]:
        def part(array: Array) -> Array:
            return _at(array.reshape(steps // per, per * slots, *array.shape[2:]), block)

        from_merge = {}
        if network.merges:
            weighted = merging(network, params).weighted
            through = jax.vjp(lambda params: weighted(params, part(trace.states), part(priors)), params)[1]
            (from_merge,) = through(part(merge_errors))
        return compose.gradient(_rows(passed, part(batch.children)), part(mixed_errors)), from_merge

    def add(first: Any, second: Any) -> Any:
        return jax.tree.map(jnp.add, first, second)

    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(block_gradient, 0))
    from_composer, gradients = _repeat(batch, lambda block, total: add(total, block_gradient(block)), zeros, per)
    own = compose.finish(from_composer)
    # A user's `carry` may have weights, which belong to the composer and act in the merge.
    gradients["composer"] = add(own, gradients["composer"]) if network.merges else own
    return gradients, _rows(child_errors, batch.routes[: len(batch.words)]), None


_inner.defvjp(_inner_forward, _inner_backward)


def _kept(
    key: PRNGKeyArray, nodes: Int[Array, "rows"], rate: Float[Array, ""], width: int
) -> Bool[Array, "rows width"]:
    """Draws a dropout mask. Each node has a key of its own, so padding and the number of devices change nothing."""
    return jax.vmap(lambda node: jax.random.bernoulli(jax.random.fold_in(key, node), 1 - rate, (width,)))(nodes)


def packed_logits(
    network: Network, params: Params, batch: Packed, dropout: Dropout | None = None, bfloat16: bool = False
) -> Float[Array, "classes rows"]:
    """Runs the network on one packed batch.

    Args:
      network: The shape of the model.
      params: One member's parameters. The word table may be flat.
      batch: One batch from `pack`.
      dropout: The rates, in training.
      bfloat16: Whether a pretrained encoder rounds the factors of its products to bfloat16.

    Returns:
      The logits of every row. Rows come last, where the softmax vectorises well.
    """
    count, rows = len(batch.words), batch.words
    if dropout is not None:
        unknown_key, word_key, hidden_key = jax.random.split(dropout.key, 3)
        rows = jnp.where(_kept(unknown_key, batch.nodes[:count], dropout.unknown, 1)[:, 0], rows, 0)
    columns = [_rows(params["words"].reshape(-1, network.word_size), rows), batch.features]
    if network.transformer and batch.windows:
        columns.append(read_leaves(network.transformer, params["encoder"], batch.windows, bfloat16))
    words = jnp.concatenate(columns, axis=1)
    if dropout is not None:
        words *= _kept(word_key, batch.nodes[:count], dropout.word, words.shape[1]) / (1 - dropout.word)
    leaves = passed = each_node(network, params, "leaf")(words)
    if network.merge_words:
        passed = jax.vmap(functools.partial(network.upward, params))(leaves, batch.priors[:count])
    recursive = {name: params.get(name, {}) for name in ("composer", "merge")[: 1 + network.merges]}
    inner = _inner(network, recursive, passed, batch)
    hidden = jnp.concatenate([leaves[:, : network.size], inner.reshape(-1, network.size)])
    if dropout is not None:
        hidden *= _kept(hidden_key, batch.nodes, dropout.hidden, network.size) / (1 - dropout.hidden)
    return jax.vmap(functools.partial(network.classify, params), out_axes=1)(hidden)
