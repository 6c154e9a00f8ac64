"""A compact span parser: a recurrent network scores every span, and CKY picks the tree."""

import dataclasses
import functools
import itertools
import zlib
from collections.abc import Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from pesn_jax.syntax import cky
from pesn_jax.syntax.trees import Tree
from pesn_jax.syntax.word_lookup import look_up_words
from phrasewise_core.io import storage
from phrasewise_core.nn import noise
from phrasewise_core.nn.recurrent import BiGRU
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text import ragged
from phrasewise_core.text.token_arrays import numbering, numbers
from phrasewise_core.text.tokens import normalise

_BUCKETS, _CLUE_SIZE, _SIZE, _SPAN_SIZE = 1 << 14, 16, 112, 64
_CELLS = 2048


class SpanScorer(nn.Module):
    """The log-odds that the words from `first` to `last` form a node."""

    @nn.compact
    def __call__(
        self,
        clues: Int[Array, "time batch clues"],
        vectors: Float[Array, "time batch size"],
        real: Bool[Array, "time batch"],
        salt: Array | None = None,
    ) -> Float[Array, "first last batch"]:
        def drop(values: Array, layer: int, rate: float) -> Array:
            return (
                values
                if salt is None
                else noise.dropout(values, jnp.arange(real.size).reshape(real.shape), rate, salt + layer)
            )

        embedded = nn.Embed(_BUCKETS, _CLUE_SIZE, embedding_init=nn.initializers.normal(0.05))(clues) * 3
        hidden = drop(jnp.concatenate([embedded.reshape(*real.shape, -1), vectors], axis=-1), 0, 0.25)
        for layer in (1, 2):
            hidden = drop(BiGRU(_SIZE)(hidden, real), layer, 0.2)
        # A span's edge is told by the words on both sides of it.
        hidden *= real[..., None]
        padded = jnp.pad(hidden, ((1, 1), (0, 0), (0, 0)))
        first = nn.Dense(2 * _SPAN_SIZE)(jnp.concatenate([padded[:-2, :, :_SIZE], hidden], axis=-1))
        last = nn.Dense(2 * _SPAN_SIZE)(jnp.concatenate([padded[2:, :, _SIZE:], hidden], axis=-1))
        joint = nn.relu(first[:, None, :, :_SPAN_SIZE] + last[None, :, :, :_SPAN_SIZE])
        product = jnp.einsum("ibs,jbs->ijb", first[..., _SPAN_SIZE:], last[..., _SPAN_SIZE:])
        return nn.Dense(1)(joint)[..., 0] + product / _SPAN_SIZE**0.5


@functools.lru_cache(maxsize=1 << 16)
def _clues(word: str) -> tuple[int, ...]:
    """Hashes of the word, its endings and its shape."""
    normal = normalise(word)
    shape = (word[0].isupper(), word.isupper(), word[0].isdigit(), "-" in word, word.isalpha())
    clues = [f"word {normal}", f"three {normal[-3:]}", f"two {normal[-2:]}", f"shape {shape}"]
    return tuple(zlib.crc32(clue.encode("utf-8", "replace")) % _BUCKETS for clue in clues)


@dataclasses.dataclass(frozen=True)
class Sentences:
    """The scorer's inputs for each distinct word, and the sentences as numbers of those."""

    clues: Int[np.ndarray, "words clues"]
    vectors: Float[np.ndarray, "words size"]
    tokens: Int[np.ndarray, "tokens"]
    lengths: Int[np.ndarray, "sentences"]

    @classmethod
    def encode(cls, sentences: Sequence[Sequence[str]], vectors: Vectors) -> "Sentences":
        distinct = numbering()
        tokens = numbers(distinct, itertools.chain.from_iterable(sentences))
        features = look_up_words(vectors.index, vectors.at, [normalise(word) for word in distinct])
        return cls(
            np.array([_clues(word) for word in distinct], np.int32),
            features,
            tokens,
            np.array([len(words) for words in sentences]),
        )

    def batch(self, rows: Int[np.ndarray, "batch"], height: int, width: int) -> tuple[np.ndarray, ...]:
        words = ragged.pad_ragged(self.tokens, ragged.starts(self.lengths)[rows], self.lengths[rows], height, width).T
        return (
            self.clues[words],
            self.vectors[words],
            np.arange(width)[:, None] < ragged.pad_rows(self.lengths[rows], height),
        )


@jax.jit
def _splits(params: Any, *batch: Array) -> Int[Array, "width first batch"]:
    return cky.best_splits(SpanScorer().apply({"params": params}, *batch))  # type: ignore[arg-type]


@dataclasses.dataclass(frozen=True)
class Parser:
    params: Any
    vectors: Vectors

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """An unlabelled tree for each non-empty list of words."""
        if not sentences:
            return []
        encoded = Sentences.encode(sentences, self.vectors)
        trees: dict[int, Tree] = {}
        groups = ragged.length_batches(encoded.lengths, _CELLS)
        # All batches are sent off first, so that the device works while trees are read back.
        for (rows, _, _), found in zip(
            groups, [_splits(self.params, *encoded.batch(*group)) for group in groups], strict=True
        ):
            splits = np.asarray(found)
            for column, row in enumerate(rows.tolist()):
                trees[row] = Tree.from_spans(sentences[row], cky.read_spans(splits[:, :, column], len(sentences[row])))
        return [trees[row] for row in range(len(sentences))]

    def to_arrays(self) -> storage.Arrays:
        return {"params": jax.tree.map(np.float16, self.params), "vectors": self.vectors.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: storage.Arrays) -> "Parser":
        return cls(jax.device_put(jax.tree.map(np.float32, arrays["params"])), Vectors.from_arrays(arrays["vectors"]))


def load_parser(name: str) -> tuple[Parser, Credit]:
    """The parser of the bundled model, for `english`, or of any folder that has one."""
    folder = storage.BUNDLED / "pesn-english" if name == "english" else storage.locate(name)
    manifest = storage.read_manifest(folder)
    parser = Parser.from_arrays(storage.read_part(folder, manifest, "parser"))
    return parser, Credit("parser", manifest["parts"]["parser"], "Trained on treebank brackets; see the model card.")
