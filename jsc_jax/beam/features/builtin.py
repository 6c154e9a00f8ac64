"""The registry of features, with those of the paper's Tables 3 and 4 and a few more.

A feature is a function of a `Lattice` and the model's `FeatureTables` that yields `Dense` or `Sparse` blocks. Its other
arguments, if they have defaults, become config keys. Saved models name their features, so never change what one
computes: add another.
"""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from jsc_jax.beam.features.blocks import Block, Dense, Sparse, checked
from jsc_jax.beam.features.lexicon_features import lexicon_pairs, lexicons, literal_lexicon_scores
from jsc_jax.beam.features.tables import VECTOR_SPREAD, FeatureTables
from jsc_jax.beam.segment.lattice import Lattice, join_keys, string_key
from phrasewise_core.errors import UserError
from phrasewise_core.registry import Registry
from phrasewise_core.text import ragged
from phrasewise_core.text.english import HAPPY_EMOTICON, SAD_EMOTICON, SEEDS, is_negator

_EMOJI = {sign: "".join(seed for seed in SEEDS if len(seed) == 1 and SEEDS[seed] == sign) for sign in (1, -1)}
_HAPPY = re.compile(f"[{_EMOJI[1]}]|{HAPPY_EMOTICON}")
_SAD = re.compile(f"[{_EMOJI[-1]}]|{SAD_EMOTICON}")
_ELONGATED = re.compile(r"([^\W\d_])\1\1")
_MARKS = (re.compile(r"\.{2,}"), re.compile(r"\.*!+"), re.compile(r"\.*\?+"), re.compile(r"[.!?]*(?:!\?|\?!)[.!?]*"))
_LONGEST_SPELLING = 30
_PEAK_WEIGHT, _MEAN_WEIGHT = 0.4, 6.0  # Chosen by cross-validation on SemEval-2013's training split.


def _per_text(lattice: Lattice, *marks: Bool[np.ndarray, "tokens"]) -> Dense:
    """A column for each of `marks`, which counts the marked tokens of each text."""
    texts = lattice.texts
    counts = [np.bincount(texts.owner[marked], minlength=len(texts.lengths)) for marked in marks]
    return Dense("text", np.stack(counts, axis=1, dtype=np.float32))


def _per_unit(*columns: Any) -> np.ndarray:
    return np.stack(columns, axis=1, dtype=np.float32)


def embedding(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """PF: the maximum, minimum and mean of the units' vectors. A minimum is held as the maximum of the opposite."""
    vectors = tables.embed(lattice)
    peaks = Dense.rounded("max", _PEAK_WEIGHT * vectors, _PEAK_WEIGHT * VECTOR_SPREAD / 16)
    yield peaks._replace(values=np.concatenate([peaks.values, -peaks.values], axis=1))
    yield Dense("mean", vectors, _MEAN_WEIGHT)


def segmentation(lattice: Lattice, tables: FeatureTables) -> Iterator[Dense]:
    """SF, Table 3: the count of units, words less units, the units of three or more words, and units per word."""
    ones = np.ones(len(lattice.sizes))
    yield Dense("sum", _per_unit(ones / 10, lattice.sizes - 1, lattice.sizes > 2))
    yield Dense("per word", _per_unit(ones))


def literal_embedding(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """Eq. 4 as printed: `embedding` with its three parts weighted alike, and not rounded."""
    vectors = tables.embed(lattice)
    yield Dense("max", np.concatenate([vectors, -vectors], axis=1))
    yield Dense("mean", vectors)


def literal_segmentation(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """Table 3 as printed: `segmentation` with the count of units at its full size."""
    counts, ratio = segmentation(lattice, tables)
    yield from (counts._replace(values=counts.values * np.array([10, 1, 1], np.float32)), ratio)


def literal_emoticons(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """`emoticons` as plain indicators, where that triples them."""
    yield from (block._replace(step=1.0) for block in emoticons(lattice, tables))


def capitals(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """How many of the text's words are in capitals."""
    yield _per_text(lattice, lattice.texts.capitals)


def emoticons(lattice: Lattice, tables: FeatureTables) -> Iterator[Dense]:
    """Whether a happy, or a sad, emoticon or emoji is present, and whether it is the last unit."""
    marks = [lattice.mark(_HAPPY.fullmatch), lattice.mark(_SAD.fullmatch)]
    counts = _per_text(lattice, *marks, *(marked & (lattice.texts.room == 1) for marked in marks))
    yield Dense("text", np.sign(counts.values), 3.0)


def hashtags(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """How many hashtags the text has."""
    yield _per_text(lattice, lattice.mark(lambda word: word[0] == "#" != word))


def elongated(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """How many units hold a stretched word, such as *sooo*."""
    yield Dense("sum", _per_unit(lattice.of_members(lattice.mark(_ELONGATED.search)).any(axis=0)))


def negators(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """The negations that stand as units of their own."""
    yield Dense("sum", _per_unit(lattice.mark(is_negator)[lattice.first] & (lattice.sizes == 1)))


def punctuation(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """Runs of dots, of exclamation marks, of question marks, and of both."""
    words = lattice.texts.words
    runs = [number for number, word in enumerate(words) if word[0] in ".!?"]
    marked = np.zeros((len(_MARKS), len(words)), bool)
    marked[:, runs] = [[bool(pattern.fullmatch(words[number])) for number in runs] for pattern in _MARKS]
    yield _per_text(lattice, *marked[:, lattice.texts.tokens])


def units(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """The bag of units: how often the candidate has each word or phrase."""
    keys = lattice.negated[lattice.first].astype(np.uint64)
    for offset, words in enumerate(lattice.of_members(lattice.word_keys[lattice.texts.tokens])):
        keys = np.where(offset < lattice.sizes, join_keys(keys, words), keys)
    yield Sparse(keys)


def clusters(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """The presence of each cluster of related words."""
    texts = lattice.texts
    for table in tables.clusters:
        numbers = np.nan_to_num(table.scores[table.index.word_rows(texts.words)], nan=-1).astype(np.int64)[texts.tokens]
        keys = join_keys(np.arange(numbers.max(initial=0) + 1, dtype=np.uint64), string_key("cluster"))
        yield Sparse(keys, texts.owner[numbers >= 0], numbers[numbers >= 0])


def unit_clusters(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """The presence of each cluster among the candidate's units, as Table 4 has it. A phrase is in no cluster."""
    for table in tables.clusters:
        numbers = table.scores[lattice.look_up(table.index)[1]]
        yield Dense("max", (numbers[:, None] == np.arange(np.nanmax(table.scores) + 1)).astype(np.int8))


def ngrams(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """The presence of each run of up to `features.ngrams` words, however the text is cut."""
    texts, first = lattice.texts, np.arange(len(lattice.negated))
    words = lattice.word_keys[texts.tokens]
    keys = join_keys(lattice.negated.astype(np.uint64), string_key("ngram"))
    for offset in range(tables.ngrams):
        fits = texts.room[first] > offset
        first = first[fits]
        keys = join_keys(keys[fits], words[first + offset])
        distinct, picks = np.unique(keys, return_inverse=True)
        yield Sparse(distinct, texts.owner[first], picks)


def characters(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """The presence of each run of three to five characters within a word, its edges included."""
    texts = lattice.texts
    spellings = [f" {word[:_LONGEST_SPELLING]} " for word in texts.words]
    lengths = np.fromiter(map(len, spellings), np.int64)
    codes = np.frombuffer("".join(spellings).encode("utf-32-le", "surrogatepass"), np.uint32)
    owner, first = ragged.owners(lengths), np.arange(len(codes))
    room, keys = lengths[owner] - ragged.positions(lengths), np.full(len(codes), string_key("characters"), np.uint64)
    for offset in range(5):
        fits = room[first] > offset
        first = first[fits]
        keys = join_keys(keys[fits], codes[first + offset])
        if offset >= 2:
            counts: Int[np.ndarray, "words"] = np.bincount(owner[first], minlength=len(lengths))
            picks = ragged.ranges(ragged.starts(counts)[texts.tokens], counts[texts.tokens])
            yield Sparse(keys, np.repeat(texts.owner, counts[texts.tokens]), picks)


@functools.cache
def _vader() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()


def vader(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """The compound score of VADER itself, rules and all."""
    scores = [_vader().polarity_scores(text)["compound"] for text in lattice.strings]
    yield Dense("text", np.array(scores, np.float32)[:, None])


Feature = Callable[..., Iterable[Block]]
FEATURES: Registry[Feature] = Registry("feature")
_TABLE_4 = [capitals, emoticons, hashtags, elongated, lexicons, negators, units, punctuation, clusters]
_LITERAL = [literal_embedding, literal_segmentation, literal_emoticons, literal_lexicon_scores, unit_clusters]
for _feature in [embedding, segmentation, *_TABLE_4, *_LITERAL, lexicon_pairs, ngrams, characters, vader]:
    FEATURES.register(_feature.__name__)(_feature)
# The paper's names for its sets of features.
GROUPS = {"PF": ["embedding"], "SF": ["segmentation"], "CF": [feature.__name__ for feature in _TABLE_4]}


def expand(names: Iterable[str]) -> list[str]:
    """The distinct features that `names` stand for, with groups such as `CF` spelled out."""
    return list(dict.fromkeys(feature for name in names for feature in GROUPS.get(name, [name])))


def compute(lattice: Lattice, tables: FeatureTables, *choices: Sequence[str]) -> list[list[Block]]:
    """Computes features for a batch of texts.

    Args:
      lattice: The texts' units.
      tables: The model's vectors and lexicons, and its features' own options.
      *choices: Lists of names, such as the ranker's and the classifier's. A feature in several is computed once.

    Returns:
      The blocks for each list, in its order.
    """
    blocks = {}
    for name in expand(itertools.chain(*choices)):
        given = FEATURES.find(name)(lattice, tables, **tables.feature_options.get(name, {}))
        blocks[name] = [checked(block, name, lattice) for block in ([given] if isinstance(given, Block) else given)]
    return [[block for name in expand(names) for block in blocks[name]] for names in choices]


def check_for_ranker(names: Sequence[str], tables: FeatureTables) -> None:
    """Refuses a feature that cannot tell the candidates of one text apart, or that the ranker cannot take."""
    for name in expand(names):
        (blocks,) = compute(tables.lattice(["a text"]), tables, [name])
        if any(isinstance(block, Sparse) or block.pool == "text" for block in blocks):
            raise UserError(
                f"config.ranker.features: {name} is sparse, or the same for every cut of a text. Give dense features "
                "of units, such as PF, SF, lexicons, negators or elongated."
            )
