"""A corpus as word numbers on disk, so that passes over it need neither memory nor the tokeniser."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np
from jaxtyping import Int

from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log, progress
from phrasewise_core.text import ragged
from phrasewise_core.text.token_arrays import Texts, numbering, numbers
from phrasewise_core.text.tokens import Style

_SHARD_CHARACTERS = 2_000_000
_MAX_TALLY = 30_000_000


@dataclasses.dataclass(frozen=True)
class TokenisedCorpus:
    """A corpus in files, called shards, that each fit in memory.

    Attributes:
      words: The word of each number. Number 0 ends a text.
      counts: How often each word occurs.
      folder: Where the shards lie.
      shard_count: How many there are.
    """

    words: list[str]
    counts: Int[np.ndarray, "words"]
    folder: Path
    shard_count: int

    def tokens(self, shard: int) -> Int[np.ndarray, "tokens"]:
        return np.load(self.folder / f"tokens{shard}.npy")

    def polarity(self, shard: int) -> Int[np.ndarray, "tokens"]:
        """For each token of a shard, its text's polarity: -1, 0 or 1."""
        return np.load(self.folder / f"polarity{shard}.npy")


@contextlib.contextmanager
def tokenised(
    rows: Iterable[tuple[str, int | None]], style: Style, seeds: Mapping[str, int]
) -> Iterator[TokenisedCorpus]:
    """Tokenises texts into a scratch folder, leaving out the `seeds`.

    A text whose polarity is None takes that of its seeds, if they agree.
    """
    vocabulary = numbering(first=1)
    counts = np.zeros(1, np.int64)
    shard_count = 0
    with tempfile.TemporaryDirectory(prefix="phrasewise-") as folder:
        with progress("Tokenising") as advance:
            for batch in ragged.batches(rows, _SHARD_CHARACTERS, lambda row: len(row[0]) + 1):
                texts = Texts.tokenise([text for text, _ in batch], style)
                ends = np.cumsum(texts.lengths)
                signs = np.array([seeds.get(word, 0) for word in texts.words], np.int8)[texts.tokens]
                has_seed = [np.bincount(texts.owner, signs == sign, len(batch)) > 0 for sign in (1, -1)]
                by_seed = has_seed[0].astype(np.int8) - has_seed[1]
                labels = [seeded if given is None else given for (_, given), seeded in zip(batch, by_seed, strict=True)]
                kept = np.insert(signs == 0, ends, True)
                tokens = np.insert(numbers(vocabulary, texts.words)[texts.tokens], ends, 0)[kept]
                polarity = np.repeat(np.array(labels, np.int8), texts.lengths + 1)[kept]
                np.save(Path(folder, f"tokens{shard_count}.npy"), tokens)
                np.save(Path(folder, f"polarity{shard_count}.npy"), polarity)
                size = len(vocabulary) + 1
                counts = ragged.pad_rows(counts, size) + np.bincount(tokens, minlength=size)
                shard_count += 1
                advance(len(batch))
        if not counts[1:].any():
            raise UserError("The corpus holds no usable text. Check the file and its columns.")
        log.info(f"The corpus has {counts[0]:,} texts and {counts[1:].sum():,} tokens.")
        counts[0] = 0
        yield TokenisedCorpus(["", *vocabulary], counts, Path(folder), shard_count)


def tally(shards: Iterable[Int[np.ndarray, "keys"]]) -> tuple[Int[np.ndarray, "distinct"], Int[np.ndarray, "distinct"]]:
    """Counts the keys of a stream of arrays, and returns the sorted distinct keys with their counts.

    Past 30 million distinct keys the rarer half is dropped, with a warning.
    """
    keys, counts = np.zeros(0, np.int64), np.zeros(0, np.int64)
    for group in ragged.batches(shards, 8_000_000, len):
        new_keys, new_counts = np.unique(np.concatenate(group), return_counts=True)
        keys, place = np.unique(np.concatenate([keys, new_keys]), return_inverse=True)
        counts = np.bincount(place, np.concatenate([counts, new_counts])).astype(np.int64)
        if len(keys) > _MAX_TALLY:
            floor = np.median(counts)
            log.warning(f"Dropping n-grams seen at most {floor:.0f} times so far, to bound memory.")
            keys, counts = keys[counts > floor], counts[counts > floor]
    return keys, counts
