"""Phrases and skip-gram vectors from a corpus that need not fit in memory."""

import dataclasses
import importlib.util
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from jaxtyping import Float

from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log, progress, track
from phrasewise_core.nn.devices import core_count
from phrasewise_core.pretrain.phrase_table import PhraseTable, learn_phrases
from phrasewise_core.pretrain.tokenised_corpus import TokenisedCorpus, tokenised
from phrasewise_core.resources.vectors import Vectors
from phrasewise_core.text.tokens import Style

_LONGEST_LINE = 10_000  # gensim reads no more of a line than this.


@dataclasses.dataclass(frozen=True)
class Pretraining:
    """How phrases and vectors are learned.

    Attributes:
      passes: How many times pairs are joined. Each pass can double a phrase's length.
      threshold: The score by eq. 1 that a phrase must pass.
      discount: Eq. 1's δ.
      min_count: How often a word or a phrase must occur to be kept.
      size: The vectors' length.
      window: How far skip-gram looks to each side.
      epochs: Skip-gram's passes over the corpus.
      seed: The random seed. With several cores, gensim's threads still give other vectors each time.
    """

    passes: int = 3
    threshold: float = 5.0
    discount: float = 10.0
    min_count: int = 5
    size: int = 64
    window: int = 5
    epochs: int = 3
    seed: int = 0


def pretrain(texts: Iterable[str], style: Style, settings: Pretraining) -> Vectors:
    """Learns a phrase table from a stream of texts, and a skip-gram vector for each word and phrase."""
    if not importlib.util.find_spec("gensim"):
        raise UserError(
            "Learning skip-gram vectors needs gensim, which is installed only with Python 3.11 to 3.13. Run "
            "`jsc-jax pretrain` with one of those: the folder that it writes serves as vectors in any version."
        )
    with tokenised(((text, 0) for text in texts), style, {}) as corpus:
        table = learn_phrases(corpus, settings.passes, settings.threshold, settings.discount, settings.min_count)
        counts = np.array(table.counts)
        kept = np.flatnonzero(counts >= max(settings.min_count, 1))
        if len(kept) < 2:
            raise UserError(
                f"Fewer than two words occur {settings.min_count} times. Give a larger corpus, or lower min_count."
            )
        matrix = _skip_gram(corpus, table, settings)[kept]
    log.info(f"{matrix.any(axis=1).sum():,} of {len(kept):,} words and phrases have a vector.")
    return Vectors.build(
        [table.units[unit] for unit in kept], _principal(matrix), counts[kept], np.array(table.scores)[kept]
    )


def _principal(matrix: Float[np.ndarray, "units size"]) -> Float[np.ndarray, "units size"]:
    """Centred and turned onto its principal axes, so that the leading dimensions can stand alone."""
    present = matrix.any(axis=1, keepdims=True)
    centred = (matrix - matrix.sum(axis=0) / present.sum()) * present
    return centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]


def _write_stages(corpus: TokenisedCorpus, table: PhraseTable, settings: Pretraining, path: Path) -> dict[str, int]:
    """Writes every stage of every shard as lines of unit numbers, and counts the units.

    Numbers stand in for words so that no token can forge a phrase.
    """
    frequent = np.array(table.counts) >= settings.min_count
    frequent[0] = True
    names = np.array(["\n", *(f"{unit} " for unit in range(1, len(frequent)))], object)
    counts = np.zeros(len(frequent), np.int64)
    shards = np.random.default_rng(settings.seed).permutation(corpus.shard_count)
    with path.open("w") as stream:
        for shard in track(shards, "Writing the stages", len(shards)):
            for units in table.stages(corpus.tokens(shard)):
                units = units[frequent[units]]
                counts += np.bincount(units, minlength=len(counts))
                units = np.insert(units, np.arange(_LONGEST_LINE, len(units), _LONGEST_LINE), 0)
                stream.write("".join(names[units].tolist()))
    return {str(unit): int(counts[unit]) for unit in np.flatnonzero(counts) if unit}


def _skip_gram(corpus: TokenisedCorpus, table: PhraseTable, settings: Pretraining) -> Float[np.ndarray, "units size"]:
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec

    path = corpus.folder / "stages.txt"
    counts = _write_stages(corpus, table, settings, path)
    total = sum(counts.values())
    model = Word2Vec(
        vector_size=settings.size,
        window=settings.window,
        min_count=1,
        sg=1,
        # Subsampling suited to millions of tokens would leave little of a small corpus.
        sample=1e-4 if total > 1e7 else 1e-3,
        workers=core_count(),
        seed=settings.seed,
    )
    model.build_vocab_from_freq(counts)
    with progress("Skip-gram", settings.epochs) as advance:
        watcher = CallbackAny2Vec()
        watcher.on_epoch_end = lambda _: advance(1)
        model.train(corpus_file=str(path), total_words=total, epochs=settings.epochs, callbacks=[watcher])
    matrix = np.zeros((len(table.units), settings.size), np.float32)
    matrix[[int(name) for name in model.wv.index_to_key]] = model.wv.vectors
    return matrix
