"""A checkpoint that was fine-tuned to classify texts, run in Flax so that it can be a teacher."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from phrasewise_core.encoders.checkpoints import Checkpoint, take_dense
from phrasewise_core.encoders.pieces import Pieces
from phrasewise_core.encoders.transformer import Architecture, Transformer
from phrasewise_core.errors import UserError
from phrasewise_core.text import ragged

_CELLS = 2048
# Each family's two layers on top of the first piece's vector, and the function between them.
_HEADS = {
    "bert": ("pooler.dense", jnp.tanh, "classifier"),
    "roberta": ("classifier.dense", jnp.tanh, "classifier.out_proj"),
    "distilbert": ("pre_classifier", jax.nn.relu, "classifier"),
}


@functools.partial(jax.jit, static_argnums=(0, 1))
def _probabilities(
    architecture: Architecture,
    family: str,
    params: Any,
    pieces: Int[Array, "texts pieces"],
    real: Bool[Array, "texts pieces"],
) -> Float[Array, "texts classes"]:
    encoder, hidden, output = params
    states: Any = Transformer(architecture).apply({"params": encoder}, pieces, real)
    summary = _HEADS[family][1](states[:, 0] @ hidden["kernel"] + hidden["bias"][None])
    return jax.nn.softmax(summary @ output["kernel"] + output["bias"][None])


def _other_task(settings: dict[str, Any], labels: Sequence[str]) -> str:
    """What a checkpoint was tuned for, if that is not choosing one class for a whole text. A softmax fits no other."""
    heads = [name for name in settings.get("architectures") or () if not name.endswith("ForSequenceClassification")]
    if heads or any(label.startswith(("B-", "I-")) for label in labels):
        return f"another task ({heads[0]})" if heads else "tagging words"
    if settings.get("problem_type") == "multi_label_classification":
        return "several labels at once"
    return "regression" if settings.get("problem_type") == "regression" or len(labels) < 2 else ""


class Classifier:
    """A teacher from the hub. `labels` are the checkpoint's own names for its classes."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint, self._family = checkpoint, checkpoint.settings["model_type"]
        weights, (hidden, _, output) = dict(checkpoint.others), _HEADS[self._family]
        names = checkpoint.settings.get("id2label", {})
        self.labels = [names.get(str(number), str(number)) for number in range(len(weights.get(f"{output}.bias", ())))]
        if self.labels and (task := _other_task(checkpoint.settings, self.labels)):
            raise UserError(
                f"{checkpoint.name} was tuned for {task}, so it cannot teach. "
                "Give a model that picks one class for a text."
            )
        if f"{hidden}.weight" not in weights or not self.labels:
            raise UserError(
                f"{checkpoint.name} is an encoder without a classifier, so it cannot teach. "
                f"Train a teacher on it first, with --config=teacher --config.encoder.pretrained={checkpoint.name}."
            )
        self._params = jax.device_put((checkpoint.params, take_dense(weights, hidden), take_dense(weights, output)))
        self._tokenizer = Pieces(checkpoint.tokenizer).tokenizer
        self._tokenizer.enable_truncation(checkpoint.architecture.positions)

    def probabilities(self, texts: Sequence[str]) -> Float[np.ndarray, "texts classes"]:
        """Of a text that is longer than the encoder's limit, usually 512 pieces, it reads the start."""
        architecture = self._checkpoint.architecture
        encoded = [
            each.ids
            for each in self._tokenizer.encode_batch([each.encode(errors="replace").decode() for each in texts])
        ]
        lengths, flat = np.array([len(each) for each in encoded]), np.concatenate(encoded)
        shares = np.zeros((len(texts), len(self.labels)), np.float32)
        for rows, height, width in ragged.length_batches(lengths, _CELLS):
            width = min(width, architecture.positions)
            pieces = ragged.pad_ragged(flat, ragged.starts(lengths)[rows], lengths[rows], height, width)
            real = np.arange(width) < ragged.pad_rows(lengths[rows], height, 1)[:, None]
            shares[rows] = np.asarray(_probabilities(architecture, self._family, self._params, pieces, real))[
                : len(rows)
            ]
        return shares
