"""Training the span parser on a treebank's brackets, and scoring it."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool

from pesn_jax.syntax.parser import Parser, Sentences, SpanScorer
from pesn_jax.syntax.trees import Tree
from pesn_jax.syntax.word_lookup import vector_gain
from phrasewise_core.io.console import log, track
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text import ragged

_CELLS = 1024


def bracket_f1(gold: Sequence[Tree], guessed: Sequence[Tree]) -> float:
    """Unlabelled F1, leaving out words and whole sentences. Both trees are binary, so precision equals recall."""

    def brackets(tree: Tree) -> set[tuple[int, int]]:
        return {
            (start, end) for start, end in zip(tree.starts, tree.ends, strict=True) if 1 < end - start < len(tree.words)
        }

    pairs = [(brackets(one), brackets(other)) for one, other in zip(gold, guessed, strict=True)]
    return sum(len(one & other) for one, other in pairs) / max(1, sum(len(one) for one, _ in pairs))


def train_parser(train: Sequence[Tree], dev: Sequence[Tree], vectors: Vectors, epochs: int, seed: int = 0) -> Parser:
    """Each span is a logistic decision. Returns the epoch with the best F1 on `dev`."""
    vectors = Vectors(**vars(vectors) | {"scale": vectors.scale * np.float32(vector_gain(vectors))})
    sentences = Sentences.encode([tree.words for tree in train], vectors)
    random = np.random.default_rng(seed)
    groups = ragged.length_batches(sentences.lengths, _CELLS, random)
    schedule = optax.cosine_decay_schedule(4e-3, epochs * len(groups), alpha=0.02)
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(schedule, b2=0.98, weight_decay=0.03))

    @functools.partial(jax.jit, donate_argnums=(0, 1))
    def step(
        params: Any, state: Any, batch: tuple[Array, ...], gold: Bool[Array, "first last batch"], salt: Array
    ) -> Any:
        def cost(params: Any) -> Array:
            real, place = batch[-1], jnp.arange(len(gold))
            spans = (place[:, None] < place[None])[..., None] & real[None]
            scores = SpanScorer().apply({"params": params}, *batch, salt)
            return jnp.sum(optax.sigmoid_binary_cross_entropy(scores, gold.astype(jnp.float32)) * spans) / _CELLS

        updates, state = optimiser.update(jax.grad(cost)(params), state, params)
        return optax.apply_updates(params, updates), state

    params = jax.jit(SpanScorer().init)(jax.random.key(seed), *sentences.batch(*groups[0]))["params"]
    state, scored = optimiser.init(params), []
    for epoch in range(1, epochs + 1):
        for rows, height, width in track(
            ragged.length_batches(sentences.lengths, _CELLS, random), f"Epoch {epoch}", len(groups)
        ):
            gold = np.zeros((width, width, height), bool)
            for column, row in enumerate(rows):
                gold[train[row].starts, np.array(train[row].ends) - 1, column] = True
            params, state = step(
                params, state, sentences.batch(rows, height, width), gold, random.integers(2**31, dtype=np.uint32)
            )
        parser = Parser.from_arrays(Parser(params, vectors).to_arrays())
        scored.append((bracket_f1(dev, parser.parse([tree.words for tree in dev])), parser))
        log.info(f"epoch {epoch}, dev bracket F1 {scored[-1][0]:.4f}")
    return max(scored, key=lambda pair: pair[0])[1]
