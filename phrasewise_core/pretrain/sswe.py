"""Sentiment-specific embeddings, SSWE-u (Tang et al. 2014, ACL), for words and phrases."""

from collections.abc import Iterable, Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from phrasewise_core.data.corpora import CorpusRow
from phrasewise_core.io.console import progress
from phrasewise_core.pretrain.tokenised_corpus import TokenisedCorpus, tokenised
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text.english import SEEDS
from phrasewise_core.text.tokens import Style

_SIZE, _HIDDEN, _WINDOW = 50, 20, 3
_SYNTAX_WEIGHT = 0.5
_RATE, _BATCH, _EPOCHS = 0.1, 1024, 3

Weights = dict[str, Float[Array, "..."]]


def window_loss(
    layers: Weights,
    window: Float[Array, "batch 3 size"],
    impostor: Float[Array, "batch size"],
    polarity: Float[Array, "batch"],
) -> Float[Array, ""]:
    """SSWE-u's loss, summed over a batch of three-unit windows.

    It has two hinges. A true window must outscore the same window with an `impostor` in the middle, and must lean
    further towards its text's `polarity`, which is -1 or 1.
    """

    def scores(vectors: Float[Array, "batch 3 size"]) -> Float[Array, "batch 2"]:
        return (
            jnp.clip(vectors.reshape(len(vectors), -1) @ layers["hidden"] + layers["bias"][None], -1, 1)
            @ layers["output"]
        )

    gap = scores(window) - scores(window.at[:, 1].set(impostor))
    syntax, sentiment = jax.nn.relu(1 - gap[:, 0]), jax.nn.relu(1 - polarity * gap[:, 1])
    return jnp.sum(_SYNTAX_WEIGHT * syntax + (1 - _SYNTAX_WEIGHT) * sentiment)


def _step(state: tuple[Weights, Weights], batch: Int[Array, "batch 5"]) -> tuple[Weights, Weights]:
    """AdaGrad, with one accumulator for each row of the table so that a step touches only its own rows."""
    weights, squares = state
    rows, polarity = batch[:, :4], batch[:, 4].astype(jnp.float32)
    layers = {name: value for name, value in weights.items() if name != "table"}
    gradients, row_gradients = jax.grad(
        lambda layers, vectors: window_loss(layers, vectors[:, :3], vectors[:, 3], polarity), (0, 1)
    )(layers, weights["table"][rows])
    row_squares = squares["table"].at[rows].add(jnp.mean(row_gradients**2, axis=-1))
    table = weights["table"].at[rows].add(-_RATE * row_gradients * jax.lax.rsqrt(row_squares[rows])[..., None])
    squares = {name: squares[name] + gradients[name] ** 2 for name in layers}
    layers = {name: layers[name] - _RATE * gradients[name] * jax.lax.rsqrt(squares[name]) for name in layers}
    return layers | {"table": table}, squares | {"table": row_squares}


def _windows(
    corpus: TokenisedCorpus, units: Vectors, shard: int, random: np.random.Generator
) -> Int[np.ndarray, "windows 5"]:
    """Left, middle, right, impostor and polarity, for every word and phrase, in random order."""
    words, polarity = np.pad(corpus.tokens(shard), (1, 5)), np.pad(corpus.polarity(shard), (1, 5))
    tokens = units.index.word_rows(corpus.words)[words]
    first = np.flatnonzero((tokens > 0) & (polarity != 0))
    rows, windows = tokens[first], []
    for length in range(1, 6):
        usable = (units.association[rows] > 0) | (length == 1)
        at = first[usable]
        impostors = random.integers(1, len(units.index), len(at))
        windows.append(np.stack([tokens[at - 1], rows[usable], tokens[at + length], impostors, polarity[at]], axis=1))
        rows = units.index.extend(rows, tokens[first + length])
        first, rows = first[rows > 0], rows[rows > 0]
    return random.permutation(np.concatenate(windows)).astype(np.int32)


def _batches(
    corpus: TokenisedCorpus, units: Vectors, random: np.random.Generator
) -> Iterator[Int[np.ndarray, "batch 5"]]:
    """One epoch, balanced between the polarities. Shards are mixed, since corpora come sorted by label."""
    for shards in np.array_split(random.permutation(corpus.shard_count), -(-corpus.shard_count // 32)):
        windows = np.concatenate([_windows(corpus, units, shard, random) for shard in shards])
        sides = [np.flatnonzero(windows[:, 4] == sign) for sign in (-1, 1)]
        order = np.concatenate([np.resize(random.permutation(side), len(windows) // 2) for side in sides if len(side)])
        order = np.resize(random.permutation(order), (-(-len(order) // _BATCH), _BATCH))
        yield from (windows[rows] for rows in order)


def learn_sswe(rows: Iterable[CorpusRow], style: Style, units: Vectors) -> Vectors:
    """Learns vectors that part positive from negative words, even where their contexts are alike.

    Args:
      rows: Texts with their distant polarity.
      style: How to tokenise them.
      units: The words and the phrase table to learn vectors for. Those that the corpus lacks get none.
    """
    random = np.random.default_rng(0)
    shapes = {
        "table": (len(units.index), _SIZE),
        "hidden": (_WINDOW * _SIZE, _HIDDEN),
        "bias": (_HIDDEN,),
        "output": (_HIDDEN, 2),
    }
    weights = {name: jnp.asarray(random.uniform(-0.01, 0.01, shape), jnp.float32) for name, shape in shapes.items()}
    squares = {
        name: jnp.full(shape[:1] if name == "table" else shape, 1e-2, jnp.float32) for name, shape in shapes.items()
    }
    state = weights, squares
    step = jax.jit(_step, donate_argnums=0)
    seen = np.zeros(len(units.index), bool)
    with tokenised((row for row in rows if row[1] != 0), style, SEEDS) as corpus, progress("SSWE") as advance:
        for _ in range(_EPOCHS):
            for batch in _batches(corpus, units, random):
                state = step(state, batch)
                seen[batch[:, 1]] = True
                advance(len(batch))
    table = np.asarray(state[0]["table"])
    table = (table - table[seen].mean(axis=0)) * seen[:, None]
    return Vectors(units.index, table, seen.astype(np.float32), units.counts, units.association)
