"""The phrase table of JSC §4.1: word pairs joined by eq. 1, pass after pass."""

import dataclasses
from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasewise_core.io.console import log, track
from phrasewise_core.pretrain.tokenised_corpus import TokenisedCorpus, tally
from phrasewise_core.text.phrase_index import Words, find_sorted
from phrasewise_core.text.tokens import LINK

MAX_PHRASE_WORDS = 5
_PAIR = 1 << 32


def association(
    pair: Int[np.ndarray, "pairs"],
    left: Int[np.ndarray, "pairs"],
    right: Int[np.ndarray, "pairs"],
    total: int,
    discount: float,
) -> Float[np.ndarray, "pairs"]:
    """Eq. 1 on word2phrase's scale: `(n_ab - δ) / (n_a n_b)` times the corpus's tokens."""
    return (pair - discount) / left / right * total


@dataclasses.dataclass
class PhraseTable:
    """A corpus's words and phrases, which are both called units and share one numbering.

    Attributes:
      units: The words of each unit. Single words come first.
      counts: How often each occurs.
      scores: Each phrase's score by eq. 1, and 0 for a word.
      passes: For each pass, the sorted keys of the pairs that it joins, and the unit that each pair becomes.
    """

    units: list[Words]
    counts: list[int]
    scores: list[float]
    passes: list[tuple[Int[np.ndarray, "pairs"], Int[np.ndarray, "pairs"]]]

    def stages(self, tokens: Int[np.ndarray, "tokens"]) -> Iterator[Int[np.ndarray, "units"]]:
        """Yields the tokens as unit numbers: first word by word, then as each pass joins them."""
        yield tokens
        for pairs, joined in self.passes:
            place = find_sorted(pairs, _pair_keys(tokens))
            first = np.flatnonzero(_leftmost(place >= 0))
            tokens = tokens.copy()
            tokens[first] = joined[place[first]]
            tokens = np.delete(tokens, first + 1)
            yield tokens


def _pair_keys(tokens: Int[np.ndarray, "tokens"]) -> Int[np.ndarray, "tokens-1"]:
    return tokens[:-1].astype(np.int64) * _PAIR + tokens[1:]


def _leftmost(joinable: Bool[np.ndarray, "pairs"]) -> Bool[np.ndarray, "pairs"]:
    """Of each run of overlapping pairs, the first, third, fifth and so on."""
    place = np.arange(len(joinable))
    return (place - np.maximum.accumulate(np.where(joinable, -1, place))) % 2 == 1


def learn_phrases(
    corpus: TokenisedCorpus, passes: int, threshold: float, discount: float, min_count: int
) -> PhraseTable:
    """Finds a corpus's phrases by joining pairs of neighbours that occur together unusually often.

    Every pair above the threshold is kept, even one that overlaps another, since the beam needs both.
    Punctuation, emoji, hashtags, handles and links never enter a phrase.

    Args:
      corpus: The tokenised texts.
      passes: How many times to join. A later pass joins the phrases of an earlier one.
      threshold: The `association` that a pair must pass.
      discount: Eq. 1's δ, which holds back rare pairs.
      min_count: How often a pair must occur.
    """
    table = PhraseTable([(word,) for word in corpus.words], corpus.counts.tolist(), [0.0] * len(corpus.words), [])
    wordlike = np.array([word.lstrip("'")[:1].isalnum() and word != LINK for word in corpus.words])
    numbered: dict[Words, int] = {}
    for number in range(1, passes + 1):
        counts = np.zeros(len(table.units), np.int64)
        keys, pair_counts = tally(_last_stage_pairs(corpus, table, counts, f"Phrases, pass {number}"))
        left, right = np.divmod(keys, _PAIR)
        sizes = np.fromiter(map(len, table.units), np.int64)
        usable = np.concatenate([wordlike, np.ones(len(numbered), bool)])
        scores = association(pair_counts, counts[left], counts[right], counts[1:].sum(), discount)
        kept = (scores > threshold) & (pair_counts >= min_count) & usable[left] & usable[right]
        kept &= sizes[left] + sizes[right] <= MAX_PHRASE_WORDS
        joined = []
        for pair in np.flatnonzero(kept):
            phrase = table.units[left[pair]] + table.units[right[pair]]
            unit = numbered.setdefault(phrase, len(table.units))
            if unit == len(table.units):
                table.units.append(phrase)
                table.counts.append(0)
                table.scores.append(0.0)
            table.counts[unit] += int(pair_counts[pair])
            table.scores[unit] = max(table.scores[unit], float(scores[pair]))
            joined.append(unit)
        table.passes.append((keys[kept], np.array(joined, np.int32)))
        log.info(f"Pass {number}: {len(numbered):,} phrases.")
    return table


def _last_stage_pairs(
    corpus: TokenisedCorpus, table: PhraseTable, counts: Int[np.ndarray, "units"], description: str
) -> Iterator[Int[np.ndarray, "pairs"]]:
    """Yields each shard's pairs, and adds its units to `counts` on the way."""
    for shard in track(range(corpus.shard_count), description, corpus.shard_count):
        *_, tokens = table.stages(corpus.tokens(shard))
        counts += np.bincount(tokens, minlength=len(counts))
        yield _pair_keys(tokens)
