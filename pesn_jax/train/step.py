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

from pesn_jax.fast.schedule import Packed, Shape, pack, training_shape
from pesn_jax.fast.tree_loop import Dropout, packed_logits
from pesn_jax.nn.network import Network, Params
from pesn_jax.nn.padded_trees import cross_entropy
from pesn_jax.priors.tree_arrays import Forest
from phrasewise_core.io.console import track
from phrasewise_core.nn import devices
from phrasewise_core.text import ragged

_CHUNK = 32  # Batches to a call: the host packs the next ones while the device trains on these.


class Settings(NamedTuple):
    """The numbers that may differ between members trained at once."""

    seed: Any
    learning_rate: Any
    dropout: Any
    word_dropout: Any
    unknown_rate: Any
    root_weight: Any
    penalties: dict[str, Any]

    @classmethod
    def of(cls, config: ConfigDict, member: int) -> "Settings":
        seed = np.random.SeedSequence([config.seed, member]).generate_state(1)[0]
        rates = [
            config.optimiser.learning_rate,
            config.dropout.hidden,
            config.dropout.word,
            config.dropout.unknown,
            config.root_weight,
        ]
        return cls(seed, *map(np.float32, rates), {name: np.float32(value) for name, value in config.penalty.items()})  # type: ignore[call-arg, arg-type]


class State(NamedTuple):
    """`average` is the moving average of `params`, or empty if none is kept."""

    params: Params
    average: Params
    optimiser: optax.OptState
    step: Int[Array, ""]


def scale_by_recipe() -> optax.GradientTransformation:
    """CoreNLP's AdaGrad, `g / (√G + 1e-3)`. Optax puts its epsilon under the root."""

    def update(gradients: Params, squares: Params, params: Any = None) -> tuple[Params, Params]:
        squares = jax.tree.map(lambda total, gradient: total + gradient**2, squares, gradients)
        return jax.tree.map(lambda gradient, total: gradient / (jnp.sqrt(total) + 1e-3), gradients, squares), squares

    return optax.GradientTransformation(lambda params: jax.tree.map(jnp.zeros_like, params), update)


OPTIMISERS = {"adam": optax.scale_by_adam, "adagrad": scale_by_recipe}


@dataclasses.dataclass(frozen=True)
class Trainer:
    """Everything that decides the compiled program. States and settings have a leading axis of members."""

    network: Network
    optimiser: str
    clip: float
    averaging: float
    uses_dropout: bool
    batch_size: int
    slots: int
    vectorise: bool
    fixed_steps: bool
    mesh: Mesh

    @classmethod
    def of(cls, network: Network, configs: Sequence[ConfigDict]) -> "Trainer":
        config, on_cpu = configs[0], devices.on_cpu()
        return cls(
            network,
            config.optimiser.name,
            config.optimiser.clip,
            config.optimiser.averaging,
            any(any(each.dropout.values()) for each in configs),
            config.batch_size,
            config.slots or (16 if on_cpu else 64),
            config.vectorise == "vmap" or (config.vectorise == "auto" and not on_cpu),
            not on_cpu,
            devices.data_mesh(config.data_parallel),
        )

    def start(self, params: Params) -> State:
        """The first state of one member. The word table is flat, which updates about twice as fast."""
        params = params | {"words": params["words"].reshape(-1)}
        return State(params, params if self.averaging else {}, OPTIMISERS[self.optimiser]().init(params), jnp.int32(0))

    def step(
        self, state: State, settings: Settings, batch: Packed, trees: Float[Array, ""]
    ) -> tuple[State, Float[Array, ""]]:
        """One update of one member on eq. 6, divided by the number of `trees` in the batch on all devices."""
        salt = settings.seed + 4 * state.step.astype(jnp.uint32)
        dropout = (
            Dropout(settings.dropout, settings.word_dropout, settings.unknown_rate, salt) if self.uses_dropout else None
        )
        weights = jnp.where(batch.routes == batch.children.size, settings.root_weight, 1) / trees

        def cost(params: Params) -> Float[Array, ""]:
            return cross_entropy(packed_logits(self.network, params, batch, dropout), batch.labels) @ weights

        value, gradients = jax.value_and_grad(cost)(state.params)
        if self.mesh.size > 1:
            value, gradients = jax.lax.psum((value, gradients), devices.DATA_AXIS)
        if self.clip:
            gradients, _ = optax.clip_by_global_norm(self.clip).update(gradients, optax.EmptyState())
        gradients = jax.tree.map_with_path(
            lambda path, gradient, weight: (
                gradient + settings.penalties[path[0].key] * weight if "bias" not in path[-1].key else gradient
            ),
            gradients,
            state.params,
        )
        updates, optimiser = OPTIMISERS[self.optimiser]().update(gradients, state.optimiser)
        params = jax.tree.map(lambda weight, update: weight - settings.learning_rate * update, state.params, updates)
        # Early on the average is short, so that it soon forgets the random start.
        pace = jnp.maximum(1 - self.averaging, 5 / (state.step + 5))
        average = optax.incremental_update(params, state.average, pace) if self.averaging else {}
        return State(params, average, optimiser, state.step + 1), value

    def chunks(
        self, forest: Forest, seeds: Sequence[int], epoch: int
    ) -> Iterator[tuple[Packed, Float[np.ndarray, "chunk"]]]:
        """Each member's shuffle, packed as `[members, devices, chunk, ...]`, with the trees in each batch."""
        shares, count = self.mesh.size, len(forest.sizes)
        shape: Shape = training_shape(forest, -(-self.batch_size // shares), self.slots)
        orders = np.stack([np.random.default_rng([seed, epoch]).permutation(count) for seed in seeds])
        for first in range(0, count, _CHUNK * self.batch_size):
            trees = orders[:, first : first + _CHUNK * self.batch_size]
            batch, place = np.divmod(np.arange(trees.shape[1]), self.batch_size)
            group = ((np.arange(len(seeds))[:, None] * shares + place % shares) * _CHUNK + batch).ravel()
            order = np.argsort(group, kind="stable")
            packed = pack(forest, trees.ravel()[order], group[order], len(seeds) * shares * _CHUNK, shape)
            arrays = [array.reshape(len(seeds), shares, _CHUNK, *array.shape[1:]) for array in packed]
            yield Packed(*arrays), np.bincount(batch, minlength=_CHUNK).astype(np.float32)

    def epoch(
        self, state: State, settings: Settings, forest: Forest, epoch: int
    ) -> tuple[State, Float[np.ndarray, "members"]]:
        """Trains every member for one epoch. Returns the new state, and the mean cost of a tree."""
        if self.optimiser == "adagrad":
            state = state._replace(optimiser=jax.tree.map(np.zeros_like, state.optimiser))
        chunks = self.chunks(forest, settings.seed.tolist(), epoch)
        # The state is donated, so it must not share memory with the caller's arrays.
        state, settings = devices.place((devices.to_host(state), settings), self.mesh)
        costs: list[Array] = []
        total = ragged.round_up(len(forest.sizes), _CHUNK * self.batch_size) // (_CHUNK * self.batch_size)
        for packed, trees in track(chunks, f"Epoch {epoch}", total):
            jax.block_until_ready(costs[-2:-1])  # Keeps the host at most two chunks ahead.
            state, cost = _train_chunk(
                self, state, settings, devices.place(packed, self.mesh, 1), devices.place(trees, self.mesh)
            )
            costs.append(cost)
        return devices.to_host(state), np.sum(devices.to_host(costs), axis=0) / len(forest.sizes)


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def _train_chunk(
    trainer: Trainer, state: State, settings: Settings, packed: Packed, trees: Float[Array, "chunk"]
) -> tuple[State, Array]:
    def member(state: State, settings: Settings, packed: Packed, trees: Array) -> tuple[State, Array]:
        def body(number: Array, carry: tuple[State, Array]) -> tuple[State, Array]:
            state, cost = trainer.step(
                carry[0], settings, jax.tree.map(lambda array: array[number], packed), trees[number]
            )
            return state, carry[1] + cost * trees[number]

        return jax.lax.fori_loop(0, jnp.sum(trees > 0), body, (state, jnp.float32(0)))

    def device(state: State, settings: Settings, packed: Packed, trees: Array) -> tuple[State, Array]:
        packed = jax.tree.map(lambda array: array[:, 0], packed)
        if trainer.fixed_steps:
            packed = packed._replace(step_count=None)
        if not trainer.vectorise:
            return jax.lax.map(lambda each: member(each[0], each[1], each[2], trees), (state, settings, packed))
        # One step count for all members keeps the loop itself out of the vmap.
        packed = packed._replace(step_count=jax.tree.map(lambda count: count.max(axis=0), packed.step_count))
        axes = Packed(*[0] * 7, step_count=None)  # type: ignore[misc, arg-type]
        return jax.vmap(member, (0, 0, axes, None))(state, settings, packed, trees)

    whole, split = PartitionSpec(), PartitionSpec(None, devices.DATA_AXIS)
    sharded = jax.shard_map(
        device, mesh=trainer.mesh, in_specs=(whole, whole, split, whole), out_specs=whole, check_vma=False
    )
    return sharded(state, settings, packed, trees)
