"""A step of fine-tuning MiniLM-L6 with Adam, in float32 on 32 texts of 32 pieces: ours, and Transformers in PyTorch."""

import functools
from argparse import Namespace
from typing import Any

import jax
import numpy as np
import optax

from launch.benchmark.timing import Timing, repeat
from phrasewise_core.encoders.checkpoints import load_checkpoint
from phrasewise_core.encoders.transformer import Transformer

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_PIECES = np.random.default_rng(0).integers(1000, 20_000, (32, 32))
_STEPS = 7


def encoder_step(options: Namespace) -> Timing:
    checkpoint, adam = load_checkpoint(_ENCODER), optax.adam(1e-5)

    def loss(params: Any, pieces: jax.Array) -> jax.Array:
        states: Any = Transformer(checkpoint.architecture).apply({"params": params}, pieces, pieces > 0)
        return states[..., 0].mean()

    @functools.partial(jax.jit, donate_argnums=0)
    def step(state: Any, pieces: jax.Array) -> Any:
        updates, moments = adam.update(jax.grad(loss)(state[0], pieces), state[1])
        return optax.apply_updates(state[0], updates), moments

    states = [jax.device_put((checkpoint.params, adam.init(checkpoint.params)))]
    return repeat(lambda _: states.append(jax.block_until_ready(step(states.pop(), _PIECES))), _STEPS, len(_PIECES))


def transformers_step(options: Namespace) -> Timing:
    import torch
    from transformers import AutoModel

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model, pieces = AutoModel.from_pretrained(_ENCODER).to(device).eval(), torch.tensor(_PIECES, device=device)
    adam = torch.optim.Adam(model.parameters(), 1e-5, fused=True)

    def step(_: int) -> float:
        adam.zero_grad()
        (loss := model(pieces).last_hidden_state[..., 0].mean()).backward()
        adam.step()
        return loss.item()

    return repeat(step, _STEPS, len(_PIECES))
