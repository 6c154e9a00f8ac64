"""Every composer and merge against the equations, and the packed path against the padded one."""

import dataclasses
import itertools

import jax
import numpy as np
import optax
import pytest

import pesn_jax
from pesn_jax import Network, Tree
from pesn_jax.fast.schedule import Shape, pack
from pesn_jax.fast.tree_loop import packed_logits
from pesn_jax.nn.padded_trees import cross_entropy, pad_forest
from pesn_jax.priors.tree_arrays import Featuriser
from phrasewise_core.errors import UserError

TREES = [
    Tree.parse("(1 (2 (2 a) (2 film)) (1 (1 not) (4 (2 (2 a) (3 must)) (2 see))))"),
    Tree.parse("(3 must)"),
    Tree.parse("(3 (X (1 not) (2 a)) (2 film))"),
]
WORDS = ["a", "film", "not", "must"]
PRIORS = {"a must": 1.5, "a must see": 2.0, "not": -1.0}
SIZE = 4
KINDS = list(itertools.product(["tensor", "lstm"], ["none", "bilinear", "gated", "confined"]))
each_kind = pytest.mark.parametrize(("composer", "merge"), KINDS)


def build(composer, merge):
    network = Network(len(WORDS) + 1, composer, merge, SIZE, SIZE, merge_words=composer == "tensor")
    random, shapes = np.random.default_rng(0), jax.eval_shape(pesn_jax.init, network, jax.random.key(0))
    return network, jax.tree.map(lambda like: random.normal(0, 0.4, like.shape).astype("f4"), shapes)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def merged(kind, p, i, e):
    x = np.concatenate([i, e])
    if kind == "gated":
        x = x * sigmoid(np.concatenate([e @ p["prior_gate"], i @ p["hidden_gate"]]) + p["gate_bias"])
    total = x @ p["weights"] + p["bias"]
    if kind == "confined":
        full = np.zeros((len(x), len(x), SIZE))
        full[SIZE:, :SIZE], full[:SIZE, SIZE:] = p["tensor"] / 2, p["tensor"].swapaxes(0, 1) / 2
        total += np.einsum("a,abk,b->k", x, full, x)
    return np.tanh(total)


def plain(network, p, tree):
    """The logits and the loss, by recursion in float64."""
    logits, c = {}, p["composer"]

    def visit(node):
        left, right = tree.children[node]
        if not left:
            word = p["words"][tree.words[node]]
            if network.composer == "tensor":
                i, cell = np.tanh(word), 0
            else:
                cell, output = np.split(word @ c["word_gates"]["kernel"] + c["word_gates"]["bias"], 2)
                i = sigmoid(output) * np.tanh(cell)
        else:
            (a, cell_a), (b, cell_b) = visit(left), visit(right)
            x = np.concatenate([a, b])
            if network.composer == "tensor":
                i, cell = np.tanh(np.einsum("a,abk,b->k", x, c["tensor"], x) + x @ c["weights"] + c["bias"]), 0
            else:
                admit, keep_a, keep_b, output, update = np.split(x @ c["gates"]["kernel"] + c["gates"]["bias"], 5)
                cell = sigmoid(admit) * np.tanh(update) + sigmoid(keep_a + 1) * cell_a + sigmoid(keep_b + 1) * cell_b
                i = sigmoid(output) * np.tanh(cell)
        logits[node] = p["classifier"]["weights"] @ i + p["classifier"]["bias"]
        if network.merge == "none" or not (left or network.merge_words):
            return i, cell
        m = merged(network.merge, p["merge"], i, tree.priors[node])
        return m, cell + m - i

    visit(0)
    found = np.array([logits[node] for node in sorted(logits)])
    losses = [
        np.log(np.exp(row).sum()) - row[label] for row, label in zip(found, tree.labels, strict=False) if label >= 0
    ]
    return found, sum(losses)


def example(number, trees=TREES, priors=PRIORS):
    return jax.tree.map(lambda array: array[number], pesn_jax.pad_trees(trees, WORDS, priors))


@each_kind
def test_outputs_and_gradients_equal_the_equations(composer, merge):
    network, params = build(composer, merge)
    exact, random = jax.tree.map(np.float64, params), np.random.default_rng(1)
    both = jax.jit(
        lambda tree: (pesn_jax.apply(network, params, tree), jax.grad(pesn_jax.loss, 1)(network, params, tree))
    )
    for tree in map(example, range(len(TREES))):  # The later trees are padded, and the recursion never sees that.
        (logits, gradients), expected = both(tree), plain(network, exact, tree)[0]
        np.testing.assert_allclose(logits[: len(expected)], expected, atol=1e-5)
        leaves, structure = jax.tree.flatten(exact)
        for number, gradient in enumerate(jax.tree.leaves(gradients)):
            step = random.normal(size=gradient.shape) * 1e-6
            up, down = (
                plain(
                    network,
                    structure.unflatten([x + sign * step if n == number else x for n, x in enumerate(leaves)]),
                    tree,
                )[1]
                for sign in (1, -1)
            )
            assert np.sum(np.asarray(gradient) * step) * 1e6 == pytest.approx((up - down) / 2e-6, abs=2e-4)


@pytest.mark.parametrize(("composer", "merge", "counted"), [*((*kind, True) for kind in KINDS), (*KINDS[3], False)])
def test_the_packed_path_equals_vmap(composer, merge, counted):
    network, params = build(composer, merge)
    forest = Featuriser(WORDS).encode(TREES)
    forest = dataclasses.replace(
        forest, priors=np.random.default_rng(0).normal(size=(len(forest.labels), 5)).astype("f4")
    )
    batch = jax.tree.map(lambda array: array[0], pack(forest, np.arange(3), np.zeros(3, int), 1, Shape(16, 8, 2)))
    batch = batch if counted else batch._replace(step_count=None)
    padded = pad_forest(forest, 12)
    costs = [
        lambda params, batch: cross_entropy(packed_logits(network, params, batch), batch.labels).sum(),
        lambda params, _: jax.vmap(pesn_jax.loss, (None, None, 0))(network, params, padded).sum(),
    ]
    fast, slow = (jax.jit(jax.value_and_grad(cost))(params, batch) for cost in costs)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=2e-5, rtol=1e-5), fast, slow)


@pytest.mark.parametrize("merge", ["bilinear", "gated", "confined"])
def test_a_prior_reaches_only_the_nodes_above_it(merge):
    network, params = build("tensor", merge)
    one, other = (pesn_jax.apply(network, params, example(0, priors=PRIORS | {"a must see": n})) for n in (2, -2))
    assert np.flatnonzero(np.abs(one - other).max(axis=1) > 0).tolist() == [0, 4]


@pytest.mark.parametrize("optimiser", [optax.adam(0.05), optax.lbfgs()], ids=["adam", "lbfgs"])
def test_the_functional_core_trains(optimiser):
    network, params = build("tensor", "confined")
    trees = pesn_jax.pad_trees(TREES, WORDS, PRIORS)
    state, step, losses = optimiser.init(params), jax.jit(pesn_jax.train_step, static_argnums=1), []
    for _ in range(30):
        params, state, loss = step(network, optimiser, params, state, trees)
        losses.append(loss)
    assert losses[-1] < losses[0] / 4


def test_apply_takes_jvp():
    network, params = build("tensor", "none")
    tangent = jax.jvp(lambda params: pesn_jax.apply(network, params, example(0)), [params], [params])[1]
    assert np.abs(tangent).max() > 0


@pytest.mark.parametrize("word", [len(WORDS) + 1, -1])
def test_a_word_id_outside_the_table_is_an_error(word):
    network, params = build("tensor", "none")
    trees = pesn_jax.pad_trees(TREES, WORDS)
    trees.words[2, 2] = word
    batched = jax.vmap(pesn_jax.loss, (None, None, 0))
    with pytest.raises(UserError, match="has 5 rows"):
        pesn_jax.loss(network, params, jax.tree.map(lambda array: array[2], trees))
    with pytest.raises(UserError, match="has 5 rows"):
        batched(network, params, trees)
    with pytest.raises(UserError, match="has 5 rows"):
        pesn_jax.train_step(network, optax.sgd(0.1), params, optax.sgd(0.1).init(params), trees)
    with pytest.raises(Exception, match="has 5 rows"):
        jax.jit(batched)(network, params, trees).block_until_ready()


def test_the_bundled_parameters_go_straight_into_apply():
    model = pesn_jax.load()
    logits = jax.vmap(pesn_jax.apply, (None, None, 0))(model.network, model.params, model.pad_trees(TREES))
    for rows, result in zip(np.exp(logits), model.predict_trees(TREES), strict=True):
        expected = [list(phrase.probabilities.values()) for phrase in result.phrases]
        np.testing.assert_allclose(rows[: len(expected)], expected, atol=1e-4)
    with pytest.raises(UserError, match="model.pad_trees"):
        pesn_jax.apply(model.network, model.params, example(0))
