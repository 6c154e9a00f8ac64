"""The compiled training step, and an epoch of it for several members at once."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, PartitionSpec
from jaxtyping import Array, Float, Int

from pesn_jax.fast.schedule import Packed, pack, training_shape
from pesn_jax.fast.tree_loop import Dropout, packed_logits
from pesn_jax.nn.network import Network, Params
from pesn_jax.nn.optimisers import OPTIMISERS
from pesn_jax.nn.padded_trees import cross_entropy
from pesn_jax.priors.tree_arrays import Forest
from pesn_jax.train import active_rows
from phrasewise_core.encoders.transformer import frozen_names
from phrasewise_core.io.console import track
from phrasewise_core.nn import devices
from phrasewise_core.text import ragged

_CHUNK = 32  # Batches to a call: the host packs the next ones while the device trains on these.
_WARM_UP = 100  # Steps over which an encoder's learning rate rises, while the layers above it are still random.


class Settings(NamedTuple):
    """What stays fixed through a run, but may differ between members trained at once.

    `penalties` has λ for each part of the parameters, and `frozen` the weights of an encoder that are not trained.
    """

    seed: Any
    learning_rate: Any
    tensor_rate: Any
    dropout: Any
    word_dropout: Any
    unknown_rate: Any
    root_weight: Any
    penalties: dict[str, Any]
    encoder_rate: Any
    frozen: Params


class State(NamedTuple):
    """What training changes. `average` is the moving average of `params`, or empty if none is kept."""

    params: Params
    average: Params
    optimiser: optax.OptState
    step: Int[Array, ""]


def with_frozen(params: Params, frozen: Params) -> Params:
    """Undoes `Trainer.split`."""
    return params | {"encoder": params["encoder"] | frozen} if frozen else params


class Chunk(NamedTuple):
    """The batches of one call to the device.

    Attributes:
      batches: Their arrays, with the leading axes `[members, devices, chunk]`.
      trees: The number of trees in each batch, on all devices together. It is 0 past the epoch's end.
      rows: If given, the rows of the word table that `batches.words` points into.
    """

    batches: Packed
    trees: Float[Any, "chunk"]
    rows: Int[Any, "members room"] | None


@dataclasses.dataclass(frozen=True)
class Trainer:
    """Everything that decides the compiled program. States and settings have a leading axis of members.

    Attributes:
      network: The shape of the model.
      optimiser: A name in `OPTIMISERS`.
      clip: The largest norm of a gradient, or 0 for no limit.
      averaging: The decay of the weights' moving average, or 0 to keep none.
      uses_dropout: Whether any member has a dropout rate above 0.
      batch_size: The trees in one update.
      slots: The inner nodes that are composed at once.
      vectorise: Whether members train under `vmap`, or one after another.
      for_accelerator: Whether to loop a fixed number of times and to update the whole word table at each step.
      mesh: The devices over which each batch is split.
      frozen_layers: How many of an encoder's lowest layers stay as they are. Its two tables always do.
      bfloat16: Whether an encoder's products are rounded to bfloat16 in training.
    """

    network: Network
    optimiser: str
    clip: float
    averaging: float
    uses_dropout: bool
    batch_size: int
    slots: int
    vectorise: bool
    for_accelerator: bool
    mesh: Mesh
    frozen_layers: int = 0
    bfloat16: bool = False

    @property
    def chunk_size(self) -> int:
        """Batches to a call. With an encoder each goes alone, so that a long one pads no other."""
        return 1 if self.network.transformer else _CHUNK

    def split(self, params: Params) -> tuple[Params, Params]:
        """Parts one member's parameters into those that train, and an encoder's frozen ones."""
        if not self.network.transformer:
            return params, {}
        trained = dict(params["encoder"])
        frozen = {name: trained.pop(name) for name in frozen_names(params["encoder"], self.frozen_layers)}
        return params | {"encoder": trained}, frozen

    def start(self, params: Params) -> State:
        """The first state of one member. The word table is flat, which updates about twice as fast."""
        params = jax.tree.map(jnp.float32, params | {"words": params["words"].reshape(-1)})
        return State(params, params if self.averaging else {}, OPTIMISERS[self.optimiser]().init(params), jnp.int32(0))

    def step(
        self, state: State, settings: Settings, batch: Packed, trees: Float[Array, ""]
    ) -> tuple[State, Float[Array, ""]]:
        """One update of one member on eq. 6, divided by the number of `trees` in the batch on all devices."""
        key = jax.random.fold_in(jax.random.key(settings.seed), state.step)
        dropout = (
            Dropout(settings.dropout, settings.word_dropout, settings.unknown_rate, key) if self.uses_dropout else None
        )
        weights = jnp.where(batch.routes == batch.children.size, settings.root_weight, 1) / trees

        def cost(params: Params) -> Float[Array, ""]:
            logits = packed_logits(self.network, with_frozen(params, settings.frozen), batch, dropout, self.bfloat16)
            return cross_entropy(logits, batch.labels) @ weights

        value, gradients = jax.value_and_grad(cost)(state.params)
        if self.mesh.size > 1:
            value, gradients = jax.lax.psum((value, gradients), devices.DATA_AXIS)
        if self.clip:
            gradients, _ = optax.clip_by_global_norm(self.clip).update(gradients, optax.EmptyState())
        return self.update(state, gradients, settings), value

    def update(self, state: State, gradients: Params, settings: Settings) -> State:
        """Adds the penalties' gradients, and takes the optimiser's step."""

        def penalised(path: Any, gradient: Array, weight: Array) -> Array:
            exempt = path[0].key == "encoder" or "bias" in path[-1].key
            return gradient if exempt else gradient + settings.penalties[path[0].key] * weight

        def moved(path: Any, weight: Array, update: Array) -> Array:
            if path[0].key == "encoder":
                return weight - settings.encoder_rate * jnp.minimum(1, (state.step + 1) / _WARM_UP) * update
            is_tensor = (path[0].key, path[-1].key) == ("composer", "tensor")
            return weight - settings.learning_rate * (settings.tensor_rate if is_tensor else 1) * update

        gradients = jax.tree.map_with_path(penalised, gradients, state.params)
        updates, optimiser = OPTIMISERS[self.optimiser]().update(gradients, state.optimiser)
        params = jax.tree.map_with_path(moved, state.params, updates)
        # Early on the average is short, so that it soon forgets the random start.
        pace = jnp.maximum(1 - self.averaging, 5 / (state.step + 5)).astype(jnp.float32)
        average = optax.incremental_update(params, state.average, pace) if self.averaging else {}
        return State(params, average, optimiser, state.step + 1)

    def chunks(self, forest: Forest, seeds: Sequence[int], epoch: int) -> Iterator[Chunk]:
        """Shuffles the trees for each member's seed, and packs them a chunk at a time."""
        shares, count, size, transformer = self.mesh.size, len(forest.sizes), self.chunk_size, self.network.transformer
        shape = training_shape(forest, -(-self.batch_size // shares), self.slots, transformer)
        room = self._room_for_rows(forest)
        orders = np.stack([np.random.default_rng([seed, epoch]).permutation(count) for seed in seeds])
        for first in range(0, count, size * self.batch_size):
            trees = orders[:, first : first + size * self.batch_size]
            batch, place = np.divmod(np.arange(trees.shape[1]), self.batch_size)
            group = ((np.arange(len(seeds))[:, None] * shares + place % shares) * size + batch).ravel()
            order = np.argsort(group, kind="stable")
            packed = pack(forest, trees.ravel()[order], group[order], len(seeds) * shares * size, shape, transformer)
            batches = jax.tree.map(lambda array: array.reshape(len(seeds), shares, size, *array.shape[1:]), packed)
            rows = None
            if room:
                rows, words = active_rows.renumber(batches.words, self.network.vocabulary_size, room)
                batches = batches._replace(words=words)
            yield Chunk(batches, np.bincount(batch, minlength=size).astype(np.float32), rows)

    def _room_for_rows(self, forest: Forest) -> int:
        """Room for the distinct words of all but the rarest of chunks, or 0 if the whole table serves as well."""
        counts = np.bincount(forest.word_rows[forest.words[forest.lengths == 1]])
        expected = np.sum(1 - (1 - min(1, self.chunk_size * self.batch_size / len(forest.sizes))) ** counts[counts > 0])
        room = ragged.round_up(expected + 5 * expected**0.5, 64)
        return (
            0 if self.for_accelerator or self.network.transformer or 2 * room > self.network.vocabulary_size else room
        )

    def epoch(
        self, state: State, settings: Settings, forest: Forest, epoch: int
    ) -> tuple[State, Float[np.ndarray, "members"]]:
        """Trains every member for one epoch.

        Args:
          state: The members' states. They are left as they are.
          settings: The members' settings.
          forest: The labelled training trees.
          epoch: Its number, which with a member's seed decides the order of the trees.

        Returns:
          The new states, and each member's mean cost of a tree.
        """
        if self.optimiser == "adagrad":  # CoreNLP forgets its sums of squares every epoch.
            state = state._replace(optimiser=jax.tree.map(np.zeros_like, state.optimiser))
        chunks = self.chunks(forest, settings.seed.tolist(), epoch)
        # The state is donated, so it must not share memory with the caller's arrays.
        state, settings = devices.place((devices.to_host(state), settings), self.mesh)
        costs: list[Array] = []
        total = -(-len(forest.sizes) // (self.chunk_size * self.batch_size))
        for batches, trees, rows in track(chunks, f"Epoch {epoch}", total):
            jax.block_until_ready(costs[-2:-1])  # Keeps the host at most two chunks ahead.
            chunk = Chunk(devices.place(batches, self.mesh, 1), *devices.place((trees, rows), self.mesh))
            state, cost = _train_chunk(self, state, settings, chunk)
            costs.append(cost)
        return devices.to_host(state), np.sum(devices.to_host(costs), axis=0) / len(forest.sizes)


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def _train_chunk(trainer: Trainer, state: State, settings: Settings, chunk: Chunk) -> tuple[State, Array]:
    """Takes every member through a chunk. Returns the new state, and each member's summed cost."""

    def member(
        state: State, settings: Settings, packed: Packed, rows: Array | None, trees: Array
    ) -> tuple[State, Array]:
        def body(number: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
            state, cost = trainer.step(
                carry[0], settings, jax.tree.map(lambda array: array[number], packed), trees[number]
            )
            return state, carry[1] + cost * trees[number]

        steps, width = jnp.sum(trees > 0), trainer.network.word_size
        if rows is None:
            return jax.lax.fori_loop(0, steps, body, (state, jnp.float32(0)))
        trained, cost = jax.lax.fori_loop(0, steps, body, (active_rows.narrow(state, rows, width), jnp.float32(0)))
        idle = active_rows.catch_up(state, functools.partial(trainer.update, settings=settings), steps)
        return active_rows.widen(trained, idle, rows, width), cost

    def device(state: State, settings: Settings, chunk: Chunk) -> tuple[State, Array]:
        packed, trees, rows = chunk
        packed = jax.tree.map(lambda array: array[:, 0], packed)
        if trainer.for_accelerator:
            packed = packed._replace(step_count=None)
        if not trainer.vectorise:
            return jax.lax.map(
                lambda each: member(each[0], each[1], each[2], each[3], trees), (state, settings, packed, rows)
            )
        # One step count for all members keeps the loop itself out of the vmap.
        packed = packed._replace(step_count=jax.tree.map(lambda count: count.max(axis=0), packed.step_count))
        axes = jax.tree.map(lambda _: 0, packed)._replace(step_count=None)
        return jax.vmap(member, (0, 0, axes, 0, None))(state, settings, packed, rows, trees)

    whole, split = PartitionSpec(), PartitionSpec(None, devices.DATA_AXIS)
    sharded = jax.shard_map(
        device,
        mesh=trainer.mesh,
        in_specs=(whole, whole, Chunk._make([split, whole, whole])),
        out_specs=whole,
        check_vma=False,
    )
    return sharded(state, settings, chunk)
