"""The model that a run starts from: random weights, a pretrained encoder's, or an earlier model's."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from jsc_jax.exact.model import Model
from jsc_jax.exact.spec import ModelSpec
from jsc_jax.exact.vocabulary import Vocabulary
from jsc_jax.exact.windows import PaddedWords
from jsc_jax.exact.words import chunk_words
from phrasewise_core.encoders.checkpoints import Checkpoint
from phrasewise_core.encoders.pieces import Pieces
from phrasewise_core.errors import UserError
from phrasewise_core.text import labels, ragged

_MOST_NEW_WORDS = 30_000
_ROWS_MULTIPLE = 2048  # Runs whose vocabularies differ a little then share their compiled programs.
_TABLE_SPREAD = 0.5


def _frequent_words(texts: Sequence[str], known: Vocabulary, min_count: int) -> list[str]:
    """The words that `known` lacks, commonest first."""
    counts: Counter[str] = Counter()
    for chunk, count in Counter(chunk for text in texts for chunk in text.split()).items():
        for word, _, _ in chunk_words(chunk, known):
            counts[word.lower()] += count
    # A common word keeps a row of its own even if it looks like a misspelling, as "lol" or "ugh" may.
    wanted = (word for word, count in counts.most_common() if count >= min_count and word not in known.whole)
    return [word for word in wanted if known.row(word) is None or counts[word] >= 20 * min_count][:_MOST_NEW_WORDS]


def _pretrained_table(checkpoint: Checkpoint, vocabulary: Vocabulary, size: int) -> Float[np.ndarray, "rows size"]:
    """The leading principal components of the checkpoint's table. A new word starts as the mean of its pieces."""
    assert vocabulary.pieces
    table = checkpoint.params["pieces"][: vocabulary.size - len(vocabulary.words)]
    if size > table.shape[1]:
        raise UserError(f"config.encoder.word_size={size}: {checkpoint.name} has only {table.shape[1]} numbers a word.")
    table = table - table.mean(axis=0)
    table /= np.maximum(np.linalg.norm(table, axis=1, keepdims=True), 1e-6)
    table = table @ np.linalg.eigh(table.T @ table).eigenvectors[:, : -size - 1 : -1]
    added = [table[vocabulary.pieces.spell(word)].mean(axis=0) for word in vocabulary.words]
    return np.concatenate([table, np.reshape(added, (-1, size))], dtype=np.float32) * (_TABLE_SPREAD / table.std())


def _random_weights(spec: ModelSpec, classes: Sequence[str], most: int, seed: int) -> Any:
    words = PaddedWords(np.zeros((1, 8, most), np.int32), np.zeros((1, 8), np.uint16), np.zeros(1, np.int32))

    def start(key: jax.Array) -> Any:
        params = spec.network(classes).init(key, words)["params"]
        return params | {"encoder": {}} if spec.transformer else params  # What is not returned is not computed.

    return jax.tree.map(np.array, jax.jit(start)(jax.random.key(seed)))


def blank_model(
    spec: ModelSpec,
    classes: tuple[str, ...],
    checkpoint: Checkpoint | None,
    texts: Sequence[str],
    min_count: int,
    seed: int,
) -> Model:
    """An untrained model.

    Args:
      spec: Its shape, less the sizes that the checkpoint and the texts decide.
      classes: Its labels.
      checkpoint: A pretrained encoder, of which a transformer takes all and any other encoder the word table.
      texts: The training texts. A word that they have `min_count` times gets a row of its own in a table.
      min_count: See `texts`.
      seed: For the random weights.
    """
    pieces = Pieces(checkpoint.tokenizer) if checkpoint else None
    vocabulary = Vocabulary(pieces, [], "word_size" in spec.encoder_options)
    if vocabulary.mends:
        if checkpoint and pieces:
            pieces.check_rows(vocabulary.whole, checkpoint.name)
        vocabulary = dataclasses.replace(vocabulary, words=_frequent_words(texts, vocabulary, min_count))
        sizes: dict[str, Any] = {"rows": ragged.round_up(vocabulary.size, _ROWS_MULTIPLE)}
    elif checkpoint:
        sizes = {"architecture": dataclasses.asdict(checkpoint.architecture)}
    else:
        raise UserError(f"config.encoder.kind={spec.encoder} needs encoder.pretrained: a hub name or a folder.")
    spec = dataclasses.replace(spec, encoder_options=spec.encoder_options | sizes)
    params = _random_weights(spec, classes, vocabulary.most, seed)
    if checkpoint and spec.transformer:
        params["encoder"] = {"transformer": checkpoint.params}
    elif checkpoint:
        table = params["encoder"]["table"]
        table[: vocabulary.size] = _pretrained_table(checkpoint, vocabulary, table.shape[1])
    credit = checkpoint and {
        "name": checkpoint.name,
        "hash": checkpoint.revision,
        "terms": "See its makers' model card.",
    }
    return Model(classes, spec, vocabulary, params, 0.5, (credit,) if credit else ())


def with_classes(model: Model, classes: tuple[str, ...]) -> Model:
    """The same model under other labels. A class starts from its namesake, or else from nothing."""
    shares = labels.inheritance(model.labels, classes)
    # A class finer than the model's, such as "very negative", starts from the one that it falls in.
    shares = np.where(shares.any(axis=1, keepdims=True), shares, labels.inheritance(classes, model.labels).T > 0)
    params = model.params | {"bias": (shares @ model.params["bias"]).astype(np.float32)}
    params["strengths"] = jax.tree.map(lambda each: (each @ shares.T).astype(np.float32), model.params["strengths"])
    return dataclasses.replace(model, labels=classes, params=params)
