"""What each unit does to the margins, found by deleting it and classifying again."""

import numpy as np
from jaxtyping import Float, Int

from jsc_jax.classify.pipeline import Pipeline
from jsc_jax.features import builtin
from jsc_jax.features.linear import Features
from jsc_jax.segment.beam import Candidates
from phrasewise_core.pretrain.phrase_table import MAX_PHRASE_WORDS
from phrasewise_core.text import ragged
from phrasewise_core.text.token_arrays import Texts

_CONTEXT = 64


def margins_as_cut(
    pipeline: Pipeline, texts: Texts, sizes: Int[np.ndarray, "units"], counts: Int[np.ndarray, "texts"]
) -> Float[np.ndarray, "texts classes"]:
    """The margins of texts that are each cut into `counts` units of these `sizes`."""
    # Only VADER reads whole strings.
    strings = texts.spell() if "vader" in pipeline.classifier_features else []
    lattice = pipeline.knowledge.lattice(strings, texts)
    candidates = Candidates(
        lattice, np.arange(len(counts)), counts, ragged.starts(sizes) * MAX_PHRASE_WORDS + sizes - 1
    )
    (blocks,) = builtin.compute(lattice, pipeline.knowledge, pipeline.classifier_features)
    return pipeline.margins(Features.of(blocks, pipeline.keys, len(counts)), candidates)


def unit_effects(pipeline: Pipeline, best: Candidates) -> Float[np.ndarray, "cells classes"]:
    """The margins with each unit, less those without it. A long text is taken in passages of at most 64 units."""
    _, lengths = ragged.pieces(best.counts, _CONTEXT)
    first, passages = ragged.starts(lengths), ragged.batches(range(len(lengths)), 200_000, lambda n: lengths[n] ** 2)
    found = [_passage_effects(pipeline, best, first[group], lengths[group]) for group in passages]
    return np.concatenate([np.zeros((0, pipeline.weights.shape[1])), *found])


def _passage_effects(
    pipeline: Pipeline, best: Candidates, first: Int[np.ndarray, "passages"], lengths: Int[np.ndarray, "passages"]
) -> Float[np.ndarray, "cells classes"]:
    # A passage's variants each lack one unit, but for the last, which is whole.
    passage, deleted = ragged.owners(lengths + 1), ragged.positions(lengths + 1)
    variant = ragged.owners(lengths[passage])
    kept = ragged.positions(lengths[passage]) != deleted[variant]
    starts, extra = np.divmod(best.cells[ragged.ranges(first[passage], lengths[passage])[kept]], MAX_PHRASE_WORDS)
    tokens, source = ragged.ranges(starts, extra + 1), best.lattice.texts
    word_counts = np.bincount(variant[kept], extra + 1, len(passage)).astype(np.int64)
    texts = Texts(source.words, source.tokens[tokens], source.capitals[tokens], word_counts)
    margins = margins_as_cut(pipeline, texts, extra + 1, np.bincount(variant[kept], minlength=len(passage)))
    whole = deleted == lengths[passage]
    return margins[whole][passage[~whole]] - margins[~whole]
