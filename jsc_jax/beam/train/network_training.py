"""Training the neural classifier with Adam: first, if wanted, on distant labels, and then an epoch in each round."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh
from jaxtyping import Array, ArrayLike, Float, Int, UInt32

from jsc_jax.beam.classify.architectures import Architecture, PaddedUnits
from jsc_jax.beam.classify.neural_classifier import NeuralClassifier, UnitWindows
from jsc_jax.beam.features.tables import FeatureTables
from jsc_jax.beam.segment.beam import Candidates, beam_search, pick_one
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.console import log, track
from phrasewise_core.nn import devices
from phrasewise_core.pretrain.run_inputs import Corpus, RunInputs
from phrasewise_core.text import labels, ragged
from phrasewise_core.text.seeds import seed_polarity, strip_seeds

_WORDS = 30_000
_CELLS, _PRETRAINING_CELLS = 1024, 4096
_AVERAGING = 0.998
_OPTIMISER = optax.chain(optax.clip_by_global_norm(1.0), optax.scale_by_adam())

# A candidate for each of some texts, with those texts' classes and weights.
LabelledCuts = tuple[Candidates, Int[np.ndarray, "texts"], Float[np.ndarray, "texts"]]


class NetworkState(NamedTuple):
    """A network in training. Predictions use `average`, the moving average of `params`."""

    params: Any
    average: Any
    optimiser: optax.OptState
    step: Int[Array, ""]

    @classmethod
    def start(cls, params: Any) -> "NetworkState":
        return devices.to_host(cls(params, params, _OPTIMISER.init(params), jnp.int32(0)))


@functools.partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def adam_step(
    module: Architecture,
    dropout: float,
    state: NetworkState,
    units: PaddedUnits,
    gold: Int[Array, "batch"],
    weights: Float[Array, "batch"],
    learning_rate: Float[ArrayLike, ""],
    seed: UInt32[ArrayLike, ""],
) -> NetworkState:
    """One step of Adam on the cross-entropy of a batch, with a weight for each row. `seed` draws the dropout."""

    def cost(params: Any) -> Array:
        logits, own_loss = module.apply({"params": params}, units, dropout, rngs={"dropout": jax.random.key(seed)})
        return jnp.mean((optax.softmax_cross_entropy_with_integer_labels(logits, gold) + own_loss) * weights)

    updates, optimiser = _OPTIMISER.update(jax.grad(cost)(state.params), state.optimiser)
    params = jax.tree.map(lambda weight, update: weight - learning_rate * update, state.params, updates)
    average = optax.incremental_update(params, state.average, jnp.maximum(1 - _AVERAGING, 5 / (state.step + 5)))
    return NetworkState(params, average, optimiser, state.step + 1)


def train_epoch(
    network: NeuralClassifier,
    state: NetworkState,
    tables: FeatureTables,
    labelled: Iterable[LabelledCuts],
    rates: tuple[float, float],
    random: np.random.Generator,
    mesh: Mesh,
    cells: int = _CELLS,
) -> NetworkState:
    """Trains on every candidate once, in random order. Each window of a long text has the text's class.

    Args:
      network: The architecture. Its own parameters are not used.
      state: Where training stands.
      tables: The pretrained vectors.
      labelled: Batches of candidates, with their classes and weights.
      rates: The learning rate and the dropout.
      random: Orders the batches, and seeds the dropout.
      mesh: The devices among which each batch is split.
      cells: About how many units a batch holds.
    """
    batches = []
    for candidates, gold, weights in labelled:
        windows = UnitWindows.of(candidates, tables, network.ranks)
        targets_by_window = gold[windows.owners].astype(np.int32), weights[windows.owners].astype(np.float32)
        batches += [
            (windows, targets_by_window, group) for group in ragged.length_batches(windows.lengths, cells, random)
        ]
    module, state = network.module(), devices.place(devices.to_host(state), mesh)
    for number in track(random.permutation(len(batches)), "Network", len(batches)):
        windows, targets_by_window, (rows, height, width) = batches[number]
        height = ragged.round_up(height, mesh.size)
        units = devices.place(windows.batch(rows, height, width), mesh, 1)
        targets = devices.place([ragged.pad_rows(each[rows], height) for each in targets_by_window], mesh, 0)
        seed = random.integers(2**31, dtype="u4")
        state = adam_step(module, rates[1], state, units, *targets, np.float32(rates[0]), seed)
    return devices.to_host(state)


def with_classes(network: NeuralClassifier, old: Sequence[str], new: Sequence[str]) -> NeuralClassifier:
    """Changes a network's classes from `old` to `new`. Each starts from its namesake, or else from zeros."""
    head = {name: np.asarray(value) @ labels.inheritance(old, new).T for name, value in network.params["head"].items()}
    return dataclasses.replace(network, params={**network.params, "head": head})


def untrained(kind: str, size: int, weight: float, tables: FeatureTables) -> NeuralClassifier:
    """A network without parameters, whose learned table will have a row for each of the commonest words."""
    vectors = tables.vectors[0]
    common = np.argsort(-vectors.counts[1 : len(vectors.index.words)], kind="stable")[:_WORDS] + 1
    ranks = np.zeros(len(vectors.index.words), np.int32)
    ranks[common] = np.arange(len(common)) + 1
    return NeuralClassifier(kind, size, weight, ranks, None)


def randomised(network: NeuralClassifier, tables: FeatureTables, classes: int, seed: int) -> NeuralClassifier:
    """Gives a network random parameters, in single precision even where JAX's default is double."""
    windows = UnitWindows.of(beam_search(tables.lattice(["a"]), 1), tables, network.ranks)
    variables = jax.jit(network.module(classes).init)(jax.random.key(seed), windows.batch(np.zeros(1, int), 1, 16))
    return dataclasses.replace(network, params=jax.tree.map(lambda leaf: np.array(leaf, "f4"), variables["params"]))


def pretrained(
    network: NeuralClassifier,
    tables: FeatureTables,
    tables_key: Sequence[Any],
    corpus: str,
    epochs: int,
    inputs: RunInputs,
    parallel: bool,
) -> NeuralClassifier:
    """Trains a network to tell a corpus's positive texts from its negative ones. All seeds share the cached result.

    Args:
      network: The architecture.
      tables: The phrase table and vectors.
      tables_key: Values that identify `tables` in the cache.
      corpus: The name of a distantly labelled corpus.
      epochs: How many passes to make over it.
      inputs: The run that asks, whose held-out texts are left out.
      parallel: Whether to use all of this host's devices. Other hosts wait for the cache, so they cannot join in.
    """
    source = inputs.corpus(corpus)
    mesh = Mesh(np.array(jax.local_devices()), (devices.DATA_AXIS,)) if parallel else devices.data_mesh(False)
    key = [*tables_key, source.key, network.kind, network.size, epochs]
    params, _ = inputs.learned(
        "network", key, lambda: _pretrain(randomised(network, tables, 2, 0), tables, source, epochs, mesh)
    )
    return dataclasses.replace(network, params=params)


def _pretrain(
    network: NeuralClassifier, tables: FeatureTables, corpus: Corpus, epochs: int, mesh: Mesh
) -> storage.Arrays:
    polarities = ((text, seed_polarity(text) if sign is None else sign) for text, sign in corpus.rows())
    rows = [(text, sign > 0) for text, sign in polarities if sign]
    counts = np.bincount([positive for _, positive in rows], minlength=2)
    if not counts.all():
        raise UserError(f"network.pretrain={corpus.name} lacks positive or negative texts. Give labelled ones.")
    random, state = np.random.default_rng(0), NetworkState.start(network.params)

    def labelled() -> Iterator[LabelledCuts]:
        shuffled = (rows[row] for _ in range(epochs) for row in random.permutation(len(rows)))
        for batch in ragged.batches(shuffled, 2_000_000, lambda row: len(row[0])):
            # A tenth keep the seeds that labelled them, so that those too get their meaning.
            texts = [text if random.random() < 0.1 else strip_seeds(text) for text, _ in batch]
            candidates, gold = beam_search(tables.lattice(texts), 4), np.array([int(row[1]) for row in batch])
            yield candidates.select(pick_one(candidates.grid(4), random)), gold, (counts.mean() / counts)[gold]

    log.info(f"Pretraining the network on {len(rows):,} distantly labelled texts.")
    total = 1 + epochs * sum(len(text) for text, _ in rows) // 2_000_000
    for number, batch in enumerate(track(labelled(), "Pretraining", total)):
        rate = 3e-3 * min(1.0, 0.05 + 2 * max(0, 1 - number / total))
        state = train_epoch(network, state, tables, [batch], (rate, 0.15), random, mesh, _PRETRAINING_CELLS)
    return state.average
