"""Pretrained BERT, DistilBERT and RoBERTa checkpoints, by their hub name or from a folder."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from jaxtyping import Float

from phrasewise_core.encoders.transformer import Architecture
from phrasewise_core.errors import UserError
from phrasewise_core.io.files import file_hash

_TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "vocab.json", "merges.txt", "tokenizer_config.json")
_NEEDED = "It needs config.json, model.safetensors and tokenizer.json."
_BERT_PARTS = {
    "layers": "encoder.layer",
    "projections": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attended": "attention.output.dense",
    "attended_norm": "attention.output.LayerNorm",
    "inner": "intermediate.dense",
    "outer": "output.dense",
    "outer_norm": "output.LayerNorm",
}
_DISTILBERT_PARTS = {
    "layers": "transformer.layer",
    "projections": ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    "attended": "attention.out_lin",
    "attended_norm": "sa_layer_norm",
    "inner": "ffn.lin1",
    "outer": "ffn.lin2",
    "outer_norm": "output_layer_norm",
}
# What each family calls the parts of a layer.
_PARTS: dict[str, dict[str, Any]] = {"bert": _BERT_PARTS, "roberta": _BERT_PARTS, "distilbert": _DISTILBERT_PARTS}


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """A pretrained encoder, ready for `Transformer`.

    Attributes:
      name: Its hub name, or its folder's name.
      revision: The hub's commit or, for a folder, the SHA-256 of the weights.
      settings: Its own config.json.
      architecture: The sizes that `Transformer` takes.
      params: The weights that `Transformer` takes.
      others: The weights outside the encoder, such as a classifier's, under their own names.
      tokenizer: Its tokenizer, as the JSON of the `tokenizers` library.
    """

    name: str
    revision: str
    settings: dict[str, Any]
    architecture: Architecture
    params: dict[str, Any]
    others: dict[str, Float[np.ndarray, "..."]]
    tokenizer: str


def locate_checkpoint(name: str) -> tuple[Path, str]:
    """The folder and the revision of `owner/name`, `owner/name@revision` or a folder, downloading it if need be."""
    if Path(name).is_dir():
        if not (Path(name) / "model.safetensors").is_file():
            raise UserError(f"The encoder {name} is incomplete. {_NEEDED}")
        return Path(name), file_hash(Path(name) / "model.safetensors")
    import huggingface_hub

    repository, _, revision = name.partition("@")
    files = ["config.json", "model.safetensors", *_TOKENIZER_FILES]
    try:
        folder = huggingface_hub.snapshot_download(repository, revision=revision or None, allow_patterns=files)
    except Exception as error:  # The hub's client raises its HTTP library's errors as well as its own.
        raise UserError(
            f"The encoder {name} is not a folder, and could not be downloaded from huggingface.co "
            f"({type(error).__name__}). Check the name and the network. Offline, give a folder that holds "
            "its config.json, model.safetensors and tokenizer.json."
        ) from error
    return Path(folder), Path(folder).name


def _read_tokenizer(folder: Path) -> Any:
    import tokenizers

    if (folder / "tokenizer.json").is_file():
        return tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    # Older checkpoints have only a list of pieces: a RoBERTa's with its merges, or a BERT's.
    path = folder / "tokenizer_config.json"
    settings = json.loads(path.read_bytes()) if path.is_file() else {}
    if (folder / "vocab.json").is_file():
        files = str(folder / "vocab.json"), str(folder / "merges.txt")
        built = tokenizers.ByteLevelBPETokenizer(*files, add_prefix_space=settings.get("add_prefix_space", False))
        closing, opening = ((piece, built.token_to_id(piece)) for piece in ("</s>", "<s>"))
        built.post_processor = tokenizers.processors.RobertaProcessing(closing, opening)
    else:
        pieces = folder / "vocab.txt"
        cased = "The" in pieces.read_text("utf-8").split()
        built = tokenizers.BertWordPieceTokenizer(str(pieces), lowercase=settings.get("do_lower_case", not cased))
    return tokenizers.Tokenizer.from_str(built.to_str())


def take_dense(weights: dict[str, np.ndarray], *names: str) -> dict[str, np.ndarray]:
    """Removes PyTorch's linear layers of these names, and returns them side by side as one of Flax's."""
    kernel, bias = (np.concatenate([weights.pop(f"{name}.{part}") for name in names]) for part in ("weight", "bias"))
    return {"kernel": np.ascontiguousarray(kernel.T), "bias": bias}


def _take_encoder(weights: dict[str, np.ndarray], settings: dict[str, Any]) -> dict[str, Any]:
    def norm(name: str) -> dict[str, np.ndarray]:
        return {"scale": weights.pop(f"{name}.weight"), "bias": weights.pop(f"{name}.bias")}

    family, parts = settings["model_type"], _PARTS[settings["model_type"]]
    # RoBERTa counts positions from after its padding piece. A single text is all of the first token type.
    positions = weights.pop("embeddings.position_embeddings.weight")
    positions = positions[settings["pad_token_id"] + 1 if family == "roberta" else 0 :]
    if family != "distilbert":
        positions = positions + weights.pop("embeddings.token_type_embeddings.weight")[:1]
    table = weights.pop("embeddings.word_embeddings.weight")
    params: dict[str, Any] = {"pieces": table, "positions": positions, "norm": norm("embeddings.LayerNorm")}
    for number in range(settings.get("num_hidden_layers") or settings["n_layers"]):
        layer = f"{parts['layers']}.{number}."
        params[f"layer_{number}"] = {
            "projections": take_dense(weights, *(layer + name for name in parts["projections"])),
            **{part: take_dense(weights, layer + parts[part]) for part in ("attended", "inner", "outer")},
            **{part: norm(layer + parts[part]) for part in ("attended_norm", "outer_norm")},
        }
    return params


def load_checkpoint(name: str) -> Checkpoint:
    """Reads a checkpoint, given its hub name (perhaps with `@revision`) or its folder. No code of its own is run."""
    folder, revision = locate_checkpoint(name)
    try:
        settings = json.loads((folder / "config.json").read_bytes())
        family = settings.get("model_type")
        usual = settings.get("hidden_act", settings.get("activation")) == "gelu"
        if family not in _PARTS or not usual or settings.get("position_embedding_type", "absolute") != "absolute":
            raise UserError(f"The encoder {name} is a {family} of a kind that we cannot run. Give a BERT or a RoBERTa.")
        weights = {}
        for key, value in safetensors.numpy.load_file(folder / "model.safetensors").items():
            key = key.removeprefix(f"{family}.").replace(".gamma", ".weight").replace(".beta", ".bias")
            weights[key] = value.astype(np.float32, copy=False)
        params = _take_encoder(weights, settings)
    except (OSError, KeyError, UnicodeDecodeError, json.JSONDecodeError, safetensors.SafetensorError) as error:
        raise UserError(f"The encoder {name} is incomplete ({error}). {_NEEDED}") from error
    try:
        tokenizer = _read_tokenizer(folder)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        opening, closing = tokenizer.encode("").ids
    except Exception as error:  # The library raises nothing narrower.
        raise UserError(
            f"The tokenizer of {name} is missing or damaged ({error}). "
            "It needs a whole tokenizer.json, a vocab.txt, or a vocab.json with its merges.txt."
        ) from error
    architecture = Architecture(
        pieces=len(params["pieces"]),
        positions=len(params["positions"]),
        size=params["pieces"].shape[1],
        inner_size=len(params["layer_0"]["inner"]["bias"]),
        layers=sum(key.startswith("layer_") for key in params),
        heads=settings.get("num_attention_heads") or settings["n_heads"],
        epsilon=settings.get("layer_norm_eps", 1e-12),
        opening=opening,
        closing=closing,
    )
    shown = Path(name).resolve().name if Path(name).is_dir() else name.partition("@")[0]
    return Checkpoint(shown, revision, settings, architecture, params, weights, tokenizer.to_str())
