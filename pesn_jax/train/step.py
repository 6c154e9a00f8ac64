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
from ml_collections import ConfigDict

from pesn_jax.fast.schedule import Packed, pack, training_shape
from pesn_jax.fast.tree_loop import Dropout, packed_logits
from pesn_jax.nn.composers import Tensor
from pesn_jax.nn.network import Network, Params, init
from pesn_jax.nn.optimisers import OPTIMISERS
from pesn_jax.nn.padded_trees import cross_entropy
from pesn_jax.priors.tree_arrays import Forest
from pesn_jax.train.idle_rows import catch_up
from phrasewise_core.encoders.transformer import frozen_names
from phrasewise_core.io.console import track
from phrasewise_core.io.overlap import overlapped
from phrasewise_core.nn import active_rows, devices
from phrasewise_core.text import ragged

_CHUNK = 32  # Batches to a call: the host packs the next ones while the device trains on these.
_ACCELERATOR_CHUNK, _PACKERS = 8, 8  # An accelerator outruns one host thread, so several pack small chunks for it.
_WARM_UP = 100  # Steps over which an encoder's learning rate rises, while the layers above it are still random.


class Hyperparameters(NamedTuple):
    """What stays fixed through a run, but may differ between members trained at once.

    `penalties` has λ for each part of the parameters, and `frozen` the weights of an encoder that are not trained.
    """

    seed: Any
    learning_rate: Any
    tensor_rate: Any
    encoder_rate: Any
    root_weight: Any
    dropout: dict[str, Any]
    penalties: dict[str, Any]
    frozen: Params


class TrainState(NamedTuple):
    """What training changes. `average` is the moving average of `params`, or empty if none is kept."""

    params: Params
    average: Params
    optimiser: optax.OptState
    step: Int[Array, ""]


def with_frozen(params: Params, frozen: Params) -> Params:
    """All parameters, from those that train and the frozen ones of an encoder."""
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
    """Everything that decides the compiled program. States and hyperparameters have a leading axis of members.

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
    bfloat16: bool

    @classmethod
    def of(cls, network: Network, configs: Sequence[ConfigDict]) -> "Trainer":
        """The trainer that serves all of `configs`, which differ only in their hyperparameters, on this platform."""
        config, on_cpu = configs[0], devices.on_cpu()
        return cls(
            network=network,
            optimiser=config.optimiser.name,
            clip=config.optimiser.clip,
            averaging=config.optimiser.averaging,
            uses_dropout=any(any(each.dropout.values()) for each in configs),
            batch_size=config.batch_size,
            slots=config.slots or (16 if on_cpu else 32),
            vectorise=config.vectorise == "vmap" or (config.vectorise == "auto" and not on_cpu),
            for_accelerator=not on_cpu,
            mesh=devices.data_mesh(config.data_parallel),
            bfloat16=config.encoder.bfloat16,
        )

    @property
    def chunk_size(self) -> int:
        """Batches to a call. With an encoder each goes alone, so that a long one pads no other."""
        return 1 if self.network.transformer else _ACCELERATOR_CHUNK if self.for_accelerator else _CHUNK

    @property
    def train_chunk(self) -> Any:
        """`_train_chunk`, compiled. It overwrites the state that it is given."""
        steps = devices.TINY_STEPS if type(self.network.composer_module) is Tensor else devices.SMALL_STEPS
        settings = () if self.network.transformer else steps
        return devices.jitted(_train_chunk, settings, static_argnums=0, donate_argnums=1)

    def start(self, config: ConfigDict, trained: Params) -> tuple[TrainState, Hyperparameters]:
        """The first state of a run's members, each of which has a seed of its own, and their hyperparameters.

        Args:
          config: The run's config.
          trained: The parameters that start from trained values, if any do. Their members are taken in turn.
        """

        def member(number: int) -> tuple[TrainState, Hyperparameters]:
            seed = np.random.SeedSequence([config.seed, number]).generate_state(1)[0]
            params = jax.tree.map(lambda array: array[number % len(array)], trained)
            if "words" not in params:
                params = jax.jit(init)(self.network, jax.random.key(seed)) | params
            # A flat word table updates about twice as fast.
            params = jax.tree.map(np.float32, params | {"words": params["words"].reshape(-1)})
            names = frozen_names(params["encoder"], config.encoder.frozen_layers) if self.network.transformer else []
            frozen = {name: params["encoder"].pop(name) for name in names}
            rates = {
                "learning_rate": config.optimiser.learning_rate,
                "tensor_rate": config.optimiser.tensor_rate,
                "encoder_rate": config.encoder.learning_rate,
                "root_weight": config.root_weight,
                "dropout": config.dropout.to_dict(),
                "penalties": config.penalty.to_dict(),
            }
            optimiser = OPTIMISERS[self.optimiser]().init(params)
            state = TrainState(params, params if self.averaging else {}, optimiser, jnp.int32(0))
            return state, Hyperparameters(seed=seed, frozen=frozen, **jax.tree.map(np.float32, rates))

        return jax.tree.map(lambda *arrays: np.stack(arrays), *map(member, range(config.members)))

    def step(
        self, state: TrainState, hyper: Hyperparameters, batch: Packed, trees: Float[Array, ""]
    ) -> tuple[TrainState, Float[Array, ""]]:
        """One update of one member on eq. 6, divided by the number of `trees` in the batch on all devices."""
        key = jax.random.fold_in(jax.random.key(hyper.seed), state.step)
        dropout = Dropout(**hyper.dropout, key=key) if self.uses_dropout else None
        weights = jnp.where(batch.routes == batch.children.size, hyper.root_weight, 1) / trees

        def cost(params: Params) -> Float[Array, ""]:
            logits = packed_logits(self.network, with_frozen(params, hyper.frozen), batch, dropout, self.bfloat16)
            return cross_entropy(logits, batch.labels) @ weights

        value, gradients = jax.value_and_grad(cost)(state.params)
        if self.mesh.size > 1:
            value, gradients = jax.lax.psum((value, gradients), devices.DATA_AXIS)
        if self.clip:
            gradients, _ = optax.clip_by_global_norm(self.clip).update(gradients, optax.EmptyState())
        return self.update(state, gradients, hyper), value

    def update(self, state: TrainState, gradients: Params, hyper: Hyperparameters) -> TrainState:
        """Adds the penalties' gradients, and takes the optimiser's step."""

        def penalised(path: Any, gradient: Array, weight: Array) -> Array:
            exempt = path[0].key == "encoder" or "bias" in path[-1].key
            return gradient if exempt else gradient + hyper.penalties[path[0].key] * weight

        def moved(path: Any, weight: Array, update: Array) -> Array:
            if path[0].key == "encoder":
                return weight - hyper.encoder_rate * jnp.minimum(1, (state.step + 1) / _WARM_UP) * update
            is_tensor = (path[0].key, path[-1].key) == ("composer", "tensor")
            return weight - hyper.learning_rate * (hyper.tensor_rate if is_tensor else 1) * update

        gradients = jax.tree.map_with_path(penalised, gradients, state.params)
        updates, optimiser = OPTIMISERS[self.optimiser]().update(gradients, state.optimiser)
        params = jax.tree.map_with_path(moved, state.params, updates)
        # Early on the average is short, so that it soon forgets the random start.
        pace = jnp.maximum(1 - self.averaging, 5 / (state.step + 5)).astype(jnp.float32)
        average = optax.incremental_update(params, state.average, pace) if self.averaging else {}
        return TrainState(params, average, optimiser, state.step + 1)

    def chunks(self, forest: Forest, seeds: Sequence[int], epoch: int) -> Iterator[Chunk]:
        """Shuffles the trees for each member's seed, and packs them a chunk at a time."""
        shares, count, size, transformer = self.mesh.size, len(forest.sizes), self.chunk_size, self.network.transformer
        shape = training_shape(forest, -(-self.batch_size // shares), self.slots, transformer)
        room = self._room_for_rows(forest)
        orders = np.stack([np.random.default_rng([seed, epoch]).permutation(count) for seed in seeds])

        def chunk(first: int) -> Chunk:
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
            return Chunk(batches, np.bincount(batch, minlength=size).astype(np.float32), rows)

        firsts = range(0, count, size * self.batch_size)
        return overlapped(chunk, firsts, _PACKERS) if self.for_accelerator else map(chunk, firsts)

    def _room_for_rows(self, forest: Forest) -> int:
        """Room for the distinct words of all but the rarest of chunks, or 0 if the whole table serves as well."""
        counts = np.bincount(forest.word_rows[forest.words[forest.lengths == 1]])
        expected = np.sum(1 - (1 - min(1, self.chunk_size * self.batch_size / len(forest.sizes))) ** counts[counts > 0])
        room = ragged.round_up(expected + 5 * expected**0.5, 64)
        return (
            0 if self.for_accelerator or self.network.transformer or 2 * room > self.network.vocabulary_size else room
        )

    def epoch(
        self, state: TrainState, hyper: Hyperparameters, forest: Forest, epoch: int
    ) -> tuple[TrainState, Float[np.ndarray, "members"]]:
        """Trains every member for one epoch.

        Args:
          state: The members' states. They are left as they are.
          hyper: The members' hyperparameters.
          forest: The labelled training trees.
          epoch: Its number, which with a member's seed decides the order of the trees.

        Returns:
          The new states, on the device, and each member's mean cost of a tree.
        """
        chunks = self.chunks(forest, hyper.seed.tolist(), epoch)
        state, hyper = devices.place((state, hyper), self.mesh)
        state = _begin_epoch(self, state)
        costs: list[Array] = []
        total = -(-len(forest.sizes) // (self.chunk_size * self.batch_size))
        for batches, trees, rows in track(chunks, f"Epoch {epoch}", total):
            jax.block_until_ready(costs[-2:-1])  # Keeps the host at most two chunks ahead.
            batches, (trees, rows) = devices.place(batches, self.mesh, 1), devices.place((trees, rows), self.mesh)
            if rows is None:
                state, cost = self.train_chunk(self, state, hyper, batches, trees)
            else:  # Neither of the two long programs waits for the other, so a second core takes one.
                trained, cost = self.train_chunk(self, _narrow(self, state, rows), hyper, batches, trees)
                idle = devices.jitted(_catch_up, devices.SMALL_STEPS, static_argnums=0)(self, state, hyper, trees)
                state = _widen(self, trained, idle, rows)
            costs.append(cost)
        return state, np.sum(devices.to_host(costs), axis=0) / len(forest.sizes)


@functools.partial(jax.jit, static_argnums=0)
def _begin_epoch(trainer: Trainer, state: TrainState) -> TrainState:
    """A copy that `_train_chunk` may overwrite. CoreNLP's AdaGrad forgets its sums of squares every epoch."""
    if trainer.optimiser == "adagrad":
        state = state._replace(optimiser=jax.tree.map(jnp.zeros_like, state.optimiser))
    return jax.tree.map(jnp.copy, state)


@functools.partial(jax.jit, static_argnums=0)
def _narrow(trainer: Trainer, state: TrainState, rows: Int[Array, "members room"]) -> TrainState:
    width = trainer.network.word_size
    return jax.vmap(lambda state, rows: active_rows.narrow(state, "words", rows, width))(state, rows)


@functools.partial(jax.jit, static_argnums=0)
def _widen(trainer: Trainer, trained: TrainState, idle: TrainState, rows: Int[Array, "members room"]) -> TrainState:
    width = trainer.network.word_size
    return jax.vmap(lambda new, old, rows: active_rows.widen(new, old, "words", rows, width))(trained, idle, rows)


def _catch_up(trainer: Trainer, state: TrainState, hyper: Hyperparameters, trees: Float[Array, "chunk"]) -> TrainState:
    def member(each: tuple[TrainState, Hyperparameters]) -> TrainState:
        return catch_up(each[0], functools.partial(trainer.update, hyper=each[1]), jnp.sum(trees > 0))

    return jax.lax.map(member, (state, hyper))


def _train_chunk(
    trainer: Trainer, state: TrainState, hyper: Hyperparameters, batches: Packed, trees: Float[Array, "chunk"]
) -> tuple[TrainState, Array]:
    """Takes every member through a chunk. Returns the new state, and each member's summed cost."""

    def member(state: TrainState, hyper: Hyperparameters, packed: Packed, trees: Array) -> tuple[TrainState, Array]:
        def body(number: Array, carry: tuple[TrainState, Array]) -> tuple[TrainState, Array]:
            state, cost = trainer.step(
                carry[0], hyper, jax.tree.map(lambda array: array[number], packed), trees[number]
            )
            return state, carry[1] + cost * trees[number]

        return jax.lax.fori_loop(0, jnp.sum(trees > 0), body, (state, jnp.float32(0)))

    def device(state: TrainState, hyper: Hyperparameters, packed: Packed, trees: Array) -> tuple[TrainState, Array]:
        packed = jax.tree.map(lambda array: array[:, 0], packed)
        if trainer.for_accelerator:
            packed = packed._replace(step_count=None)
        if not trainer.vectorise:
            return jax.lax.map(lambda each: member(each[0], each[1], each[2], trees), (state, hyper, packed))
        # One step count for all members keeps the loop itself out of the vmap.
        packed = packed._replace(step_count=jax.tree.map(lambda count: count.max(axis=0), packed.step_count))
        axes = jax.tree.map(lambda _: 0, packed)._replace(step_count=None)
        return jax.vmap(member, (0, 0, axes, None))(state, hyper, packed, trees)

    whole, split = PartitionSpec(), PartitionSpec(None, devices.DATA_AXIS)
    sharded = jax.shard_map(
        device, mesh=trainer.mesh, in_specs=(whole, whole, split, whole), out_specs=whole, check_vma=False
    )
    return sharded(state, hyper, batches, trees)
