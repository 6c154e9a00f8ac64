"""Training the span parser on a treebank's brackets, and scoring it."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Int

from pesn_jax.syntax.packing import SentenceBatch
from pesn_jax.syntax.parser import Parser, Sentences, SpanScorer
from pesn_jax.syntax.trees import Tree
from pesn_jax.syntax.word_lookup import vector_gain
from phrasewise_core.io.console import log, track
from phrasewise_core.nn.descent import descend
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text import ragged

_CELLS = 1024


def bracket_f1(gold: Sequence[Tree], guessed: Sequence[Tree]) -> float:
    """The share of the gold trees' spans that the guessed trees have too, from 0 to 1.

    Single words and whole sentences, which every tree has, are left out. Both trees are binary and so have equally many
    spans, which makes this share the precision, the recall and the F1 at once.
    """

    def brackets(tree: Tree) -> set[tuple[int, int]]:
        return {
            (start, end) for start, end in zip(tree.starts, tree.ends, strict=True) if 1 < end - start < len(tree.words)
        }

    pairs = [(brackets(one), brackets(other)) for one, other in zip(gold, guessed, strict=True)]
    return sum(len(one & other) for one, other in pairs) / max(1, sum(len(one) for one, _ in pairs))


@functools.partial(jax.jit, static_argnums=0, donate_argnums=(1, 2))
def train_step(
    optimiser: optax.GradientTransformation,
    params: Any,
    state: optax.OptState,
    inputs: tuple[Array, ...],
    gold: Bool[Array, "first last batch"],
    dropout_seed: Array,
) -> tuple[Any, optax.OptState]:
    """Updates the parser on a batch with one sentence a column. Each span is a yes-or-no decision: is it a node?"""

    def cost(params: Any) -> Array:
        real, place = inputs[-1], jnp.arange(len(gold))
        spans = (place[:, None] < place[None])[..., None] & real[None]
        scores = SpanScorer().apply({"params": params}, *inputs, dropout_seed)
        return jnp.sum(optax.sigmoid_binary_cross_entropy(scores, gold.astype(jnp.float32)) * spans) / _CELLS

    return descend(cost, optimiser, params, state)[:2]


def _epoch_batches(lengths: Int[np.ndarray, "sentences"], random: np.random.Generator) -> list[SentenceBatch]:
    """An epoch's batches, in random order and with one sentence a column."""
    return [
        SentenceBatch((width, height), rows, np.arange(len(rows)), np.zeros_like(rows))
        for rows, height, width in ragged.length_batches(lengths, _CELLS, random)
    ]


def _gold_spans(trees: Sequence[Tree], batch: SentenceBatch) -> Bool[np.ndarray, "first last batch"]:
    gold = np.zeros((batch.shape[0], *batch.shape), bool)
    for row, column in zip(batch.sentences, batch.columns, strict=True):
        gold[trees[row].starts, np.array(trees[row].ends) - 1, column] = True
    return gold


def train_parser(train: Sequence[Tree], dev: Sequence[Tree], vectors: Vectors, epochs: int, seed: int = 0) -> Parser:
    """Trains a parser from scratch.

    Args:
      train: Trees whose brackets it learns. Their labels are not used.
      dev: Trees on which each epoch is scored.
      vectors: Pretrained word vectors, which stay fixed and become part of the parser.
      epochs: The number of passes over `train`.
      seed: Fixes the first weights, the order of batches and dropout.

    Returns:
      The parser of the epoch with the best `bracket_f1` on `dev`, with its weights rounded as they are stored.
    """
    vectors = dataclasses.replace(vectors, scale=vectors.scale * np.float32(vector_gain(vectors)))
    sentences = Sentences.encode([tree.words for tree in train], vectors)
    random = np.random.default_rng(seed)
    batches = _epoch_batches(sentences.lengths, random)
    schedule = optax.cosine_decay_schedule(4e-3, epochs * len(batches), alpha=0.02)
    optimiser = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(schedule, b2=0.98, weight_decay=0.03))
    params = jax.jit(SpanScorer().init)(jax.random.key(seed), *sentences.inputs(batches[0]))["params"]
    state, scored = jax.jit(optimiser.init)(params), []
    for epoch in range(1, epochs + 1):
        for batch in track(_epoch_batches(sentences.lengths, random), f"Epoch {epoch}", len(batches)):
            dropout_seed = random.integers(2**31, dtype=np.uint32)
            params, state = train_step(
                optimiser, params, state, sentences.inputs(batch), _gold_spans(train, batch), dropout_seed
            )
        parser = Parser.from_arrays(Parser(params, vectors).to_arrays())
        scored.append((bracket_f1(dev, parser.parse([tree.words for tree in dev])), parser))
        log.info(f"epoch {epoch}, dev bracket F1 {scored[-1][0]:.4f}")
    return max(scored, key=lambda pair: pair[0])[1]
