"""A step of fine-tuning an encoder with Adam, in float32 on 32 texts of 32 pieces: ours, and Transformers in PyTorch.

The encoder is all of MiniLM-L6 or, as in the teacher, the upper eight layers of RoBERTa-base.
"""

import functools
from argparse import Namespace
from typing import Any

import jax
import numpy as np
import optax

from launch.benchmark.timing import Timing, repeat
from phrasewise_core.encoders.checkpoints import load_checkpoint
from phrasewise_core.encoders.transformer import Transformer, frozen_names
from phrasewise_core.nn import devices

_MINILM, _ROBERTA, _FROZEN_LAYERS = "sentence-transformers/all-MiniLM-L6-v2", "FacebookAI/roberta-base", 4
_PIECES = np.random.default_rng(0).integers(1000, 20_000, (32, 32))
_STEPS = 7


def encoder_step(options: Namespace, name: str = _MINILM, frozen_layers: int = 0) -> Timing:
    devices.keep_freed_memory()
    checkpoint, adam = load_checkpoint(name), optax.adam(1e-5)
    trained = jax.device_put(checkpoint.params)
    frozen = {part: trained.pop(part) for part in frozen_names(trained, frozen_layers) if frozen_layers}

    def loss(trained: Any, frozen: Any, pieces: jax.Array) -> jax.Array:
        states: Any = Transformer(checkpoint.architecture).apply({"params": trained | frozen}, pieces, pieces > 0)
        return states[..., 0].mean()

    @functools.partial(jax.jit, donate_argnums=0)
    def step(state: Any, frozen: Any, pieces: jax.Array) -> Any:
        updates, moments = adam.update(jax.grad(loss)(state[0], frozen, pieces), state[1])
        return optax.apply_updates(state[0], updates), moments

    states = [(trained, adam.init(trained))]
    return repeat(
        lambda _: states.append(jax.block_until_ready(step(states.pop(), frozen, _PIECES))), _STEPS, len(_PIECES)
    )


def transformers_step(options: Namespace, name: str = _MINILM, frozen_layers: int = 0) -> Timing:
    import torch
    from transformers import AutoModel

    device = "cuda" if torch.cuda.is_available() else "cpu"
    model, pieces = AutoModel.from_pretrained(name).to(device).eval(), torch.tensor(_PIECES, device=device)
    for part in [model.embeddings, *model.encoder.layer[:frozen_layers]] if frozen_layers else []:
        part.requires_grad_(False)
    adam = torch.optim.Adam(model.parameters(), 1e-5, fused=True)

    def step(_: int) -> float:
        adam.zero_grad()
        (loss := model(pieces).last_hidden_state[..., 0].mean()).backward()
        adam.step()
        return loss.item()

    return repeat(step, _STEPS, len(_PIECES))


def teacher_step(options: Namespace) -> Timing:
    return encoder_step(options, _ROBERTA, _FROZEN_LAYERS)


def transformers_teacher_step(options: Namespace) -> Timing:
    return transformers_step(options, _ROBERTA, _FROZEN_LAYERS)
