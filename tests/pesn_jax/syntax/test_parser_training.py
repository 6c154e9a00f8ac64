import jax
import numpy as np
import optax
import pytest

from pesn_jax import Tree
from pesn_jax.syntax import parser_training
from pesn_jax.syntax.parser import SpanScorer
from pesn_jax.syntax.parser_training import bracket_f1, train_parser, train_step
from phrasewise_core.resources.vectors import Vectors


def test_bracket_f1_counts_inner_spans():
    gold = Tree.parse("(X (X (X a) (X b)) (X (X c) (X d)))")
    guessed = Tree.parse("(X (X a) (X (X b) (X (X c) (X d))))")
    assert bracket_f1([gold, gold, gold], [guessed, guessed, gold]) == pytest.approx(4 / 6)


def test_training_learns_a_grammar_that_holds_for_unseen_sentences(monkeypatch):
    monkeypatch.setattr(parser_training, "_CELLS", 128)  # Many small steps.
    random = np.random.default_rng(0)

    def phrase(depth):
        """Up to two adjectives and a noun, perhaps with `of` and another phrase."""
        inner = f"(X {random.choice(['film', 'plot', 'cast'])})"
        for _ in range(random.integers(3)):
            inner = f"(X (X {random.choice(['fine', 'dull', 'long'])}) {inner})"
        return f"(X {inner} (X (X of) {phrase(depth - 1)}))" if depth and random.random() < 0.5 else inner

    sentences = dict.fromkeys(f"(X (X {phrase(1)} (X (X beats) {phrase(1)})) (X .))" for _ in range(260))
    trees = [Tree.parse(brackets) for brackets in sentences]
    train, dev, test = trees[:128], trees[128:148], trees[148:168]
    parser = train_parser(train, dev, Vectors.build([("film",)], np.ones((1, 4), np.float32)), epochs=3)
    right_branching = [Tree.parse(f"(X {' '.join(f'(X {word})' for word in tree.words)})") for tree in test]
    assert bracket_f1(test, right_branching) < 0.2
    assert bracket_f1(test, parser.parse([tree.words for tree in test])) > 0.9


def test_training_lowers_for_accelerators():
    inputs = np.zeros((16, 2, 4), np.int32), np.zeros((16, 2, 4), np.float32), np.ones((16, 2), bool)
    params, optimiser = jax.eval_shape(SpanScorer().init, jax.random.key(0), *inputs)["params"], optax.adamw(1e-3)
    arguments = params, jax.eval_shape(optimiser.init, params), inputs, np.zeros((16, 16, 2), bool), np.uint32(0)
    exported = jax.export.export(train_step, platforms=["cuda", "tpu"])(optimiser, *arguments)
    assert exported.platforms == ("cuda", "tpu")
    assert "callback" not in exported.mlir_module()
