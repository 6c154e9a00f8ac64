import json

import numpy as np
import pytest
import safetensors.numpy
import tokenizers


@pytest.fixture
def tiny():
    """The config changes of a model that needs no resources and trains at once."""
    return {"epochs": 1, "model.size": 4, "words.vectors": "", "words.lexicons": "", "parser": ""}


@pytest.fixture(scope="session")
def small_bert(tmp_path_factory):
    """The folder of a random BERT with two layers that spells words by their letters, and has 32 positions."""
    folder, random = tmp_path_factory.mktemp("small-bert"), np.random.default_rng(0)
    letters = "abcdefghijklmnopqrstuvwxyz"
    pieces = ["[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{letter}" for letter in letters)]
    tokenizers.BertWordPieceTokenizer({piece: n for n, piece in enumerate(pieces)}).save(str(folder / "tokenizer.json"))
    tables = {"word": len(pieces), "position": 32, "token_type": 1}
    weights = {f"embeddings.{name}_embeddings.weight": random.normal(size=(rows, 8)) for name, rows in tables.items()}
    dense = [f"attention.self.{name}" for name in ("query", "key", "value")]
    dense += ["attention.output.dense", "intermediate.dense", "output.dense"]
    for name in (f"encoder.layer.{layer}.{part}" for layer in range(2) for part in dense):
        weights |= {f"{name}.weight": random.normal(0, 0.3, (8, 8)), f"{name}.bias": np.zeros(8)}
    norms = [f"encoder.layer.{layer}.{part}" for layer in range(2) for part in ("attention.output", "output")]
    for name in ["embeddings", *norms]:
        weights |= {f"{name}.LayerNorm.weight": np.ones(8), f"{name}.LayerNorm.bias": np.zeros(8)}
    safetensors.numpy.save_file(
        {key: np.float32(value) for key, value in weights.items()}, folder / "model.safetensors"
    )
    settings = {"model_type": "bert", "hidden_act": "gelu", "num_hidden_layers": 2, "num_attention_heads": 2}
    (folder / "config.json").write_text(json.dumps(settings))
    return folder
