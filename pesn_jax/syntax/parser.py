"""A compact span parser: a recurrent network scores every span, and CKY picks the tree."""

import collections
import dataclasses
import functools
import itertools
import zlib
from collections.abc import Iterator, Sequence
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from pesn_jax.syntax import cky
from pesn_jax.syntax.packing import SentenceBatch, pack_sentences
from pesn_jax.syntax.trees import Tree
from pesn_jax.syntax.word_lookup import look_up_words
from phrasewise_core.io import storage
from phrasewise_core.nn.recurrent import BiGRU
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text import ragged
from phrasewise_core.text.token_arrays import numbering, numbers
from phrasewise_core.text.tokens import normalise

_BUCKETS, _HASH_SIZE, _SIZE, _SPAN_SIZE = 1 << 14, 16, 112, 64
_BATCHES_AHEAD = 4


class SpanScorer(nn.Module):
    """The parser's network: two recurrent layers read the words, and a span is scored from its two edges."""

    @nn.compact
    def __call__(
        self,
        spelling: Int[Array, "time batch hashes"],
        vectors: Float[Array, "time batch size"],
        real: Bool[Array, "time batch"],
        dropout_seed: Array | None = None,
    ) -> Float[Array, "first last batch"]:
        """Scores every span of a batch.

        Args:
          spelling: Hashes of each word's spelling.
          vectors: Each word's pretrained vector.
          real: False at padding. A column may hold several sentences, with padding between them.
          dropout_seed: The seed of dropout, in training.

        Returns:
          The log-odds that the words from `first` to `last`, both included, form a node.
        """

        def drop(values: Array, layer: int, rate: float) -> Array:
            if dropout_seed is None:
                return values
            key = jax.random.fold_in(jax.random.key(dropout_seed), layer)
            return nn.Dropout(rate, deterministic=False)(values, rng=key)

        embedded = nn.Embed(_BUCKETS, _HASH_SIZE, embedding_init=nn.initializers.normal(0.05))(spelling) * 3
        hidden = drop(jnp.concatenate([embedded.reshape(*real.shape, -1), vectors], axis=-1), 0, 0.25)
        for layer in (1, 2):
            hidden = drop(BiGRU(_SIZE, restart=True)(hidden, real), layer, 0.2)
        # A span's edge is told by the words on both sides of it.
        padded = jnp.pad(hidden, ((1, 1), (0, 0), (0, 0)))
        first = nn.Dense(2 * _SPAN_SIZE)(jnp.concatenate([padded[:-2, :, :_SIZE], hidden], axis=-1))
        last = nn.Dense(2 * _SPAN_SIZE)(jnp.concatenate([padded[2:, :, _SIZE:], hidden], axis=-1))
        product = jnp.einsum("ibs,jbs->ijb", first[..., _SPAN_SIZE:], last[..., _SPAN_SIZE:])

        def from_one_word(dense: nn.Dense, lasts: Array, one_first: Array) -> tuple[Array, Array]:
            return lasts, dense(nn.relu(one_first[None] + lasts))[..., 0]

        # One first word at a time, so that the hidden layers of all spans are never in memory together.
        from_each_word = nn.scan(from_one_word, variable_broadcast="params", split_rngs={"params": False})
        _, joint = from_each_word(nn.Dense(1), last[..., :_SPAN_SIZE], first[..., :_SPAN_SIZE])
        return joint + product / _SPAN_SIZE**0.5


@functools.lru_cache(maxsize=1 << 16)
def _spelling_hashes(word: str) -> tuple[int, ...]:
    """Hashes of the word, its endings and its shape."""
    normal = normalise(word)
    shape = (word[0].isupper(), word.isupper(), word[0].isdigit(), "-" in word, word.isalpha())
    spelling = [f"word {normal}", f"three {normal[-3:]}", f"two {normal[-2:]}", f"shape {shape}"]
    return tuple(zlib.crc32(each.encode("utf-8", "replace")) % _BUCKETS for each in spelling)


@dataclasses.dataclass(frozen=True)
class Sentences:
    """Sentences made ready for the `SpanScorer`.

    Attributes:
      spelling: Hashes of each distinct word's spelling.
      vectors: Each distinct word's pretrained vector.
      tokens: The words of all sentences, end to end, as rows of those two tables.
      lengths: Each sentence's number of words.
    """

    spelling: Int[np.ndarray, "words hashes"]
    vectors: Float[np.ndarray, "words size"]
    tokens: Int[np.ndarray, "tokens"]
    lengths: Int[np.ndarray, "sentences"]

    @classmethod
    def encode(cls, sentences: Sequence[Sequence[str]], vectors: Vectors) -> "Sentences":
        distinct = numbering()
        tokens = numbers(distinct, itertools.chain.from_iterable(sentences))
        features = look_up_words(vectors.index, vectors.at, [normalise(word) for word in distinct])
        return cls(
            np.array([_spelling_hashes(word) for word in distinct], np.int32),
            features,
            tokens,
            np.array([len(words) for words in sentences]),
        )

    def inputs(self, batch: SentenceBatch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The scorer's `spelling`, `vectors` and `real` for the sentences of a batch."""
        lengths = self.lengths[batch.sentences]
        cells = ragged.ranges(batch.firsts, lengths), np.repeat(batch.columns, lengths)
        words, real = np.zeros(batch.shape, np.int64), np.zeros(batch.shape, bool)
        words[cells] = self.tokens[ragged.ranges(self._firsts[batch.sentences], lengths)]
        real[cells] = True
        return self.spelling.take(words, axis=0), self.vectors.take(words, axis=0), real

    @functools.cached_property
    def _firsts(self) -> Int[np.ndarray, "sentences"]:
        return ragged.starts(self.lengths)


@jax.jit
def chart_step(
    params: Any, inputs: tuple[ArrayLike, ...], longest: Int[ArrayLike, ""]
) -> Float[Array, "width first batch"]:
    """The device's share of parsing a batch: it scores the spans and fills the CKY chart."""
    return cky.fill_chart(SpanScorer().apply({"params": params}, *inputs), longest)  # type: ignore[arg-type]


@dataclasses.dataclass(frozen=True)
class Parser:
    """A trained parser: the weights of a `SpanScorer`, and the word vectors that it reads."""

    params: Any
    vectors: Vectors

    def parse(self, sentences: Sequence[Sequence[str]]) -> list[Tree]:
        """Finds each sentence's most likely binary tree.

        Args:
          sentences: The words of each sentence. None is empty.

        Returns:
          An unlabelled tree for each sentence, in order.
        """
        if not sentences:
            return []
        encoded = Sentences.encode(sentences, self.vectors)
        trees: dict[int, Tree] = {}
        for batch, chart in self._charts(encoded):
            lengths = encoded.lengths[batch.sentences]
            spans = cky.best_trees(np.asarray(chart), batch.columns, batch.firsts, lengths)
            starts, ends = (tuple(edges.tolist()) for edges in spans)
            bounds = itertools.pairwise([0, *np.cumsum(2 * lengths - 1).tolist()])
            for row, (first, last) in zip(batch.sentences.tolist(), bounds, strict=True):
                trees[row] = Tree.unlabelled(sentences[row], starts[first:last], ends[first:last])
        return [trees[row] for row in range(len(sentences))]

    def _charts(self, encoded: Sentences) -> Iterator[tuple[SentenceBatch, Float[Array, "width first batch"]]]:
        """Sends a few batches ahead, so that the device works while the host reads trees."""
        pending: collections.deque[tuple[SentenceBatch, Array]] = collections.deque()
        for batch in pack_sentences(encoded.lengths.tolist()):
            longest = np.int32(encoded.lengths[batch.sentences].max())
            pending.append((batch, chart_step(self.params, encoded.inputs(batch), longest)))
            if len(pending) > _BATCHES_AHEAD:
                yield pending.popleft()
        yield from pending

    def to_arrays(self) -> storage.Arrays:
        """The parser as a part of a model folder, with its weights rounded to 16 bits."""
        return {"params": jax.tree.map(np.float16, self.params), "vectors": self.vectors.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: storage.Arrays) -> "Parser":
        return cls(jax.device_put(jax.tree.map(np.float32, arrays["params"])), Vectors.from_arrays(arrays["vectors"]))


def load_parser(name: str) -> tuple[Parser, Credit]:
    """Opens the parser of a stored model.

    Args:
      name: `english` for the bundled parser, or a model folder or workdir that holds one.

    Returns:
      The parser, and the credit that a model which embeds it records.
    """
    folder = storage.BUNDLED / "pesn-english" if name == "english" else storage.locate(name)
    manifest = storage.read_manifest(folder)
    parser = Parser.from_arrays(storage.read_part(folder, manifest, "parser"))
    return parser, Credit("parser", manifest["parts"]["parser"], "Trained on treebank brackets; see the model card.")
