"""The registry of features, with those of the paper's Tables 3 and 4 and a few more.

A feature is a function of a `Lattice` and the model's `Knowledge` that yields `Dense` or `Sparse` blocks. Its other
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
from jsc_jax.beam.features.lexicon_features import lexicon_pairs, lexicons
from jsc_jax.beam.features.resources import VECTOR_SPREAD, Knowledge
from jsc_jax.beam.segment.lattice import Lattice, join_keys, string_key
from phrasewise_core.errors import UserError
from phrasewise_core.registry import Registry
from phrasewise_core.text import ragged
from phrasewise_core.text.english import SEEDS, is_negator

_EMOJI = {sign: "".join(seed for seed in SEEDS if len(seed) == 1 and SEEDS[seed] == sign) for sign in (1, -1)}
_HAPPY = re.compile(rf"[{_EMOJI[1]}]|[:;=]['^-]?(?:\)+|d+|[\]p*3])|\(-?[:;=]|<3+|xd+|\^[_.-]*\^")
_SAD = re.compile(rf"[{_EMOJI[-1]}]|>?[:;=]['^-]?(?:\(+|[\[/\\|s])|\)-?:|d:|</3+|-[_.]+-|>[_.]<|t_t")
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


def embedding(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """PF: the maximum, minimum and mean of the units' vectors. A minimum is held as the maximum of the opposite."""
    vectors = knowledge.embed(lattice)
    peaks = Dense.rounded("max", _PEAK_WEIGHT * vectors, _PEAK_WEIGHT * VECTOR_SPREAD / 16)
    yield peaks._replace(values=np.concatenate([peaks.values, -peaks.values], axis=1))
    yield Dense("mean", vectors, _MEAN_WEIGHT)


def segmentation(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """SF, Table 3: the count of units, words less units, the units of three or more words, and units per word."""
    ones = np.ones(len(lattice.sizes))
    yield Dense("sum", _per_unit(ones / 10, lattice.sizes - 1, lattice.sizes > 2))
    yield Dense("per word", _per_unit(ones))


def capitals(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """How many of the text's words are in capitals."""
    yield _per_text(lattice, lattice.texts.capitals)


def emoticons(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """Whether a happy, or a sad, emoticon or emoji is present, and whether it is the last unit."""
    marks = [lattice.mark(_HAPPY.fullmatch), lattice.mark(_SAD.fullmatch)]
    counts = _per_text(lattice, *marks, *(marked & (lattice.texts.room == 1) for marked in marks))
    yield Dense("text", np.sign(counts.values), 3.0)


def hashtags(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """How many hashtags the text has."""
    yield _per_text(lattice, lattice.mark(lambda word: word[0] == "#" != word))


def elongated(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """How many units hold a stretched word, such as *sooo*."""
    yield Dense("sum", _per_unit(lattice.of_members(lattice.mark(_ELONGATED.search)).any(axis=0)))


def negators(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """The negations that stand as units of their own."""
    yield Dense("sum", _per_unit(lattice.mark(is_negator)[lattice.first] & (lattice.sizes == 1)))


def punctuation(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """Runs of dots, of exclamation marks, of question marks, and of both."""
    words = lattice.texts.words
    runs = [number for number, word in enumerate(words) if word[0] in ".!?"]
    marked = np.zeros((len(_MARKS), len(words)), bool)
    marked[:, runs] = [[bool(pattern.fullmatch(words[number])) for number in runs] for pattern in _MARKS]
    yield _per_text(lattice, *marked[:, lattice.texts.tokens])


def units(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """The bag of units: how often the candidate has each word or phrase."""
    keys = lattice.negated[lattice.first].astype(np.uint64)
    for offset, words in enumerate(lattice.of_members(lattice.word_keys[lattice.texts.tokens])):
        keys = np.where(offset < lattice.sizes, join_keys(keys, words), keys)
    yield Sparse(keys)


def clusters(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """The presence of each cluster of related words."""
    texts = lattice.texts
    for table in knowledge.clusters:
        found = np.nan_to_num(table.scores[table.index.word_rows(texts.words)], nan=-1).astype(np.int64)[texts.tokens]
        keys = join_keys(np.arange(found.max(initial=0) + 1, dtype=np.uint64), string_key("cluster"))
        yield Sparse(keys, texts.owner[found >= 0], found[found >= 0])


def ngrams(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """The presence of each run of up to `features.ngrams` words, however the text is cut."""
    texts, first = lattice.texts, np.arange(len(lattice.negated))
    words = lattice.word_keys[texts.tokens]
    keys = join_keys(lattice.negated.astype(np.uint64), string_key("ngram"))
    for offset in range(knowledge.ngrams):
        fits = texts.room[first] > offset
        first = first[fits]
        keys = join_keys(keys[fits], words[first + offset])
        distinct, picks = np.unique(keys, return_inverse=True)
        yield Sparse(distinct, texts.owner[first], picks)


def characters(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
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


def vader(lattice: Lattice, knowledge: Knowledge) -> Iterator[Block]:
    """The compound score of VADER itself, rules and all."""
    scores = [_vader().polarity_scores(text)["compound"] for text in lattice.strings]
    yield Dense("text", np.array(scores, np.float32)[:, None])


Feature = Callable[..., Iterable[Block]]
FEATURES: Registry[Feature] = Registry("feature")
_TABLE_4 = [capitals, emoticons, hashtags, elongated, lexicons, negators, units, punctuation, clusters]
for _feature in [embedding, segmentation, *_TABLE_4, lexicon_pairs, ngrams, characters, vader]:
    FEATURES.register(_feature.__name__)(_feature)
# The paper's names for its sets of features.
GROUPS = {"PF": ["embedding"], "SF": ["segmentation"], "CF": [feature.__name__ for feature in _TABLE_4]}


def expand(names: Iterable[str]) -> list[str]:
    """The distinct features that `names` stand for, with groups such as `CF` spelled out."""
    return list(dict.fromkeys(feature for name in names for feature in GROUPS.get(name, [name])))


def compute(lattice: Lattice, knowledge: Knowledge, *choices: Sequence[str]) -> list[list[Block]]:
    """Computes features for a batch of texts.

    Args:
      lattice: The texts' units.
      knowledge: The model's vectors and lexicons, and its features' own options.
      *choices: Lists of names, such as the ranker's and the classifier's. A feature in several is computed once.

    Returns:
      The blocks for each list, in its order.
    """
    blocks = {}
    for name in expand(itertools.chain(*choices)):
        found = FEATURES.find(name)(lattice, knowledge, **knowledge.feature_options.get(name, {}))
        blocks[name] = [checked(block, name, lattice) for block in ([found] if isinstance(found, Block) else found)]
    return [[block for name in expand(names) for block in blocks[name]] for names in choices]


def check_for_ranker(names: Sequence[str], knowledge: Knowledge) -> None:
    """Refuses a feature that cannot tell the candidates of one text apart, or that the ranker cannot take."""
    for name in expand(names):
        (blocks,) = compute(knowledge.lattice(["a text"]), knowledge, [name])
        if any(isinstance(block, Sparse) or block.pool == "text" for block in blocks):
            raise UserError(
                f"config.ranker.features: {name} is sparse, or the same for every cut of a text. Give dense features "
                "of units, such as PF, SF, lexicons, negators or elongated."
            )
