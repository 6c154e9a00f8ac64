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

from pesn_jax.fast.node_derivatives import composition, each_node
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
    """What the forward loop leaves behind: the states, and both results of `Composition.forward`."""

    states: Float[Array, "steps slots state"]
    mixed: Float[Array, "steps slots mixed"]
    kept: Any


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


def _upward(
    network: Network, params: Params, states: Float[Array, "nodes state"], priors: Float[Array, "nodes prior"]
) -> Float[Array, "nodes state"]:
    return jax.vmap(functools.partial(network.upward, params))(states, priors)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def _inner(
    network: Network, params: Params, leaves: Float[Array, "leaves state"], batch: Packed
) -> Float[Array, "steps slots size"]:
    """The hidden vectors of the inner nodes, given what the leaves pass upward. XLA drops the rest of the trace."""
    return _inner_forward(network, params, leaves, batch)[0]


def _inner_forward(network: Network, params: Params, leaves: Array, batch: Packed) -> tuple[Array, Any]:
    steps, slots, _ = batch.children.shape
    compose, priors = composition(network, params), _by_step(batch, batch.priors)

    def compute(step: Array, passed: Array) -> _Trace:
        children = _rows(passed, _at(batch.children, step))
        mixed, kept = compose.forward(children)
        return _Trace(compose.activate(mixed, children), mixed, kept)

    def body(step: Array, carry: tuple[Array, _Trace]) -> tuple[Array, _Trace]:
        passed, trace = carry
        new = compute(step, passed)
        passed = _put(passed, _upward(network, params, new.states, _at(priors, step)), len(leaves) + step * slots)
        return passed, jax.tree.map(lambda all_, one: _put(all_, one, step), trace, new)

    passed = jnp.pad(leaves, ((0, steps * slots), (0, 0)))
    blank = jax.tree.map(lambda one: jnp.zeros((steps, *one.shape), one.dtype), jax.eval_shape(compute, 0, passed))
    passed, trace = _repeat(batch, body, (passed, blank))
    return trace.states[..., : network.size], (params, batch, passed, trace)


def _inner_backward(
    network: Network, saved: Any, hidden_errors: Float[Array, "steps slots size"]
) -> tuple[Params, Array, None]:
    params, batch, passed, trace = saved
    steps, slots, _ = batch.children.shape
    compose = composition(network, params)
    priors, routes = _by_step(batch, batch.priors), _by_step(batch, batch.routes)
    last = (steps if batch.step_count is None else batch.step_count) - 1

    def body(count: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        child_errors, mixed_errors = carry
        step = last - count
        here = jax.tree.map(lambda array: _at(array, step), trace)
        children = _rows(passed, _at(batch.children, step))
        through_merge = jax.vjp(lambda states: _upward(network, params, states, _at(priors, step)), here.states)[1]
        (error,) = through_merge(_rows(child_errors, _at(routes, step)))
        error += jnp.pad(_at(hidden_errors, step), ((0, 0), (0, error.shape[1] - network.size)))
        mixed_error, direct = jax.vjp(compose.activate, here.mixed, children)[1](error)
        to_children = (direct + compose.backward(here.kept, children, mixed_error)).reshape(2 * slots, -1)
        return _put(child_errors, to_children, 2 * step * slots), _put(mixed_errors, mixed_error, step)

    blank = jnp.zeros((2 * steps * slots + 1, passed.shape[1]), passed.dtype)
    child_errors, mixed_errors = _repeat(batch, body, (blank, jnp.zeros_like(trace.mixed)))

    per = steps if batch.step_count is None else BLOCK_STEPS

    def block_gradient(block: Array) -> tuple[Any, Params]:
        def part(array: Array) -> Array:
            return _at(array.reshape(steps // per, per * slots, *array.shape[2:]), block)

        from_merge = {}
        if network.merges:
            through = jax.vjp(lambda params: _upward(network, params, part(trace.states), part(priors)), params)[1]
            (from_merge,) = through(_rows(child_errors, part(routes)))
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
        passed = _upward(network, params, leaves, batch.priors[:count])
    recursive = {name: params.get(name, {}) for name in ("composer", "merge")[: 1 + network.merges]}
    inner = _inner(network, recursive, passed, batch)
    hidden = jnp.concatenate([leaves[:, : network.size], inner.reshape(-1, network.size)])
    if dropout is not None:
        hidden *= _kept(hidden_key, batch.nodes, dropout.hidden, network.size) / (1 - dropout.hidden)
    return jax.vmap(functools.partial(network.classify, params), out_axes=1)(hidden)
