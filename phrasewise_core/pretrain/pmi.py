"""The polarity of n-grams from distantly labelled text: PESN's eq. 15."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from jaxtyping import Float, Int

from phrasewise_core.data.corpora import CorpusRow
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import track
from phrasewise_core.pretrain.tokenised_corpus import TokenisedCorpus, tally, tokenised
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.text.phrase_index import PhraseIndex, find_sorted
from phrasewise_core.text.tokens import Style

MIN_COUNT = 6  # The paper keeps what occurs more than five times.
_SMOOTHING = 0.5


def pmi_gap(
    positive: Int[np.ndarray, "n"], negative: Int[np.ndarray, "n"], totals: tuple[int, int]
) -> Float[np.ndarray, "n"]:
    """Eq. 15, `PMI(w, positive) - PMI(w, negative)`, in natural logarithms, with half added to each count."""
    return np.log((positive + _SMOOTHING) / totals[0]) - np.log((negative + _SMOOTHING) / totals[1])


def learn_lexicon(
    rows: Iterable[CorpusRow], style: Style, seeds: Mapping[str, int], max_words: int, min_count: int = MIN_COUNT
) -> Lexicon:
    """Learns a lexicon from how much more often each n-gram occurs in positive than in negative texts.

    Args:
      rows: Texts with their polarity. Where that is None, the text's seeds give it.
      style: How to tokenise them.
      seeds: Hashtags and emoticons with their sign. They are removed from the texts.
      max_words: The longest n-gram.
      min_count: How often an n-gram must occur in labelled texts.
    """
    with tokenised((row for row in rows if row[1] != 0), style, seeds) as corpus:
        frequent = np.flatnonzero(corpus.counts >= max(min_count, 1))
        index = PhraseIndex(["", *(corpus.words[word] for word in frequent)], np.zeros(0, np.int64))
        word_rows = index.word_rows(corpus.words)
        counts = np.zeros((len(index), 2), np.int64)
        for length in range(1, max_words + 1):
            keys, seen = tally(_signed_keys(corpus, index, word_rows, length))
            distinct = np.unique(keys // 2) if length > 1 else np.arange(len(index))
            level = np.zeros((len(distinct), 2), np.int64)
            level[find_sorted(distinct, keys // 2), keys % 2] = seen
            if length == 1:
                counts = level
            else:
                kept = level.sum(axis=1) >= min_count
                index = PhraseIndex(index.words, np.concatenate([index.keys, distinct[kept]]))
                counts = np.concatenate([counts, level[kept]])
    negative, positive = counts[: len(index.words)].sum(axis=0)
    if not (positive and negative):
        raise UserError(
            f"The corpus needs both positive and negative texts, with words seen {min_count} times. "
            "Give it a label column, or seed hashtags or emoticons in the text."
        )
    counts[0] = 0
    total = counts.sum(axis=1)
    scores = np.where(total >= max(min_count, 1), pmi_gap(counts[:, 1], counts[:, 0], (positive, negative)), np.nan)
    return Lexicon(index, scores.astype(np.float32), total.astype(np.int32))


def _signed_keys(
    corpus: TokenisedCorpus, index: PhraseIndex, word_rows: Int[np.ndarray, "words"], length: int
) -> Iterator[Int[np.ndarray, "ngrams"]]:
    """Twice the index key of each n-gram whose prefix is indexed, plus 1 in a positive text."""
    for shard in track(range(corpus.shard_count), f"Counting {length}-grams", corpus.shard_count):
        words, polarity = corpus.tokens(shard), corpus.polarity(shard)
        tokens = word_rows[words]
        first = np.flatnonzero(((words > 0) & (polarity != 0))[: max(0, len(tokens) - length + 1)])
        keys = tokens[first + length - 1]
        if length > 1:
            prefixes = index.span_rows(tokens, first, np.full(len(first), length - 1))
            known = (prefixes > 0) & (keys > 0)
            first, keys = first[known], prefixes[known] * len(index.words) + keys[known]
        yield keys * 2 + (polarity[first] > 0)
