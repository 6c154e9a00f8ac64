"""What each unit does to the margins, found by deleting it and classifying again."""

import numpy as np
from jaxtyping import Float, Int

from jsc_jax.beam.classify.pipeline import Pipeline
from jsc_jax.beam.features import builtin
from jsc_jax.beam.features.linear import Features
from jsc_jax.beam.segment.beam import Candidates
from phrasewise_core.pretrain.phrase_table import MAX_PHRASE_WORDS
from phrasewise_core.text import ragged
from phrasewise_core.text.token_arrays import Texts

# The most units that are classified together. Every deletion costs that many steps, so a text of very many units,
# such as a run of emoji, gets shorter passages.
_CONTEXT, _SHORT_CONTEXT, _MANY_UNITS = 64, 16, 12_000
_BATCH_UNITS = 200_000


def margins_as_cut(
    pipeline: Pipeline, texts: Texts, sizes: Int[np.ndarray, "units"], counts: Int[np.ndarray, "texts"]
) -> Float[np.ndarray, "texts classes"]:
    """Classifies texts under a given cut, with no beam and no vote.

    Args:
      pipeline: The classifier.
      texts: The texts' tokens.
      sizes: The number of words in each unit, through all the texts.
      counts: The number of units in each text.
    """
    lattice = pipeline.tables.lattice([], texts)
    candidates = Candidates(
        lattice, np.arange(len(counts)), counts, ragged.starts(sizes) * MAX_PHRASE_WORDS + sizes - 1
    )
    (blocks,) = builtin.compute(lattice, pipeline.tables, pipeline.classifier_features)
    return pipeline.margins(Features.of(blocks, pipeline.keys, len(counts)), candidates)


def _contexts(best: Candidates) -> Int[np.ndarray, "texts"]:
    return np.where(best.counts > _MANY_UNITS, _SHORT_CONTEXT, _CONTEXT)


def unit_effects(pipeline: Pipeline, best: Candidates) -> Float[np.ndarray, "units classes"]:
    """Finds how far the margins fall when each unit is deleted. A long text is taken in passages.

    Args:
      pipeline: The classifier.
      best: One cut of each text.
    """
    _, lengths = ragged.pieces(best.counts, _contexts(best))
    # A passage's variants each lack one unit, but for the last, which is whole.
    passage, deleted = ragged.owners(lengths + 1), ragged.positions(lengths + 1)
    first = ragged.starts(lengths)[passage]
    margins = _margins_without(pipeline, best, first, lengths[passage], first + deleted, first + deleted + 1)
    whole = deleted == lengths[passage]
    return margins[whole][passage[~whole]] - margins[~whole]


def run_effects(
    pipeline: Pipeline, best: Candidates, low: Int[np.ndarray, "runs"], high: Int[np.ndarray, "runs"]
) -> Float[np.ndarray, "runs classes"]:
    """Finds how far the margins fall when each run of units, from `low` up to `high`, is deleted as one.

    The effects of a negator and of what it negates do not add up, so such a phrase needs its own deletion.
    The units are numbered through all the cuts of `best`.
    """
    text = ragged.owners(best.counts)[low]
    start, reach = ragged.starts(best.counts)[text], _contexts(best)[text] // 2
    first, last = np.maximum(start, low - reach), np.minimum(start + best.counts[text], high + reach)
    whole, less = (_margins_without(pipeline, best, first, last - first, low, end) for end in (low, high))
    return whole - less


def _margins_without(
    pipeline: Pipeline,
    best: Candidates,
    first: Int[np.ndarray, "variants"],
    lengths: Int[np.ndarray, "variants"],
    low: Int[np.ndarray, "variants"],
    high: Int[np.ndarray, "variants"],
) -> Float[np.ndarray, "variants classes"]:
    """The margins of passages of `lengths` units from `first`, each without its units from `low` up to `high`."""
    margins, source = [np.zeros((0, pipeline.weights.shape[1]))], best.lattice.texts
    for group in ragged.batches(range(len(lengths)), _BATCH_UNITS, lengths.__getitem__):
        units, variant = ragged.ranges(first[group], lengths[group]), ragged.owners(lengths[group])
        kept = (units < low[group][variant]) | (units >= high[group][variant])
        starts, extra = np.divmod(best.cells[units[kept]], MAX_PHRASE_WORDS)
        tokens = ragged.ranges(starts, extra + 1)
        word_counts = np.bincount(variant[kept], extra + 1, len(group)).astype(np.int64)
        texts = Texts(source.words, source.tokens[tokens], source.capitals[tokens], word_counts)
        margins.append(margins_as_cut(pipeline, texts, extra + 1, np.bincount(variant[kept], minlength=len(group))))
    return np.concatenate(margins)
