"""The lexicon features of Table 4: counts, totals, the strongest score and the last."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float

from jsc_jax.beam.features.blocks import Block, Dense
from jsc_jax.beam.features.tables import FeatureTables
from jsc_jax.beam.segment.lattice import Lattice
from phrasewise_core.resources.lexicon import Lexicon

_STEP = 1 / 16


def member_scores(lattice: Lattice, lexicon: Lexicon, literal: bool) -> Float[np.ndarray, "5 units"]:
    """Looks up each distinct unit in a lexicon.

    Args:
      lattice: The units.
      lexicon: The scores of words and phrases.
      literal: Whether a phrase that the lexicon lacks scores 0. Otherwise each of its words has its own score.

    Returns:
      A score for each word of each unit. A phrase with an entry has that score at its first word, and 0 at the others.
    """
    tokens, rows = lattice.look_up(lexicon.index)
    own, scores = lexicon.scores[rows], lattice.of_members(np.nan_to_num(lexicon.scores[tokens]))
    whole = np.flatnonzero((lattice.sizes > 1) & (literal | ~np.isnan(own)))
    scores[:, whole] = 0
    scores[0, whole] = np.nan_to_num(own[whole])
    return scores


def lexicons(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """For each lexicon: the count, total and peak of the positive and of the negative scores, and the last score.

    With `features.negation`, the words in a negator's scope have a second set of these columns.
    """
    negated = lattice.of_members(lattice.negated)
    sums, peaks, lasts = [], [], []
    for lexicon in tables.lexicons:
        members = member_scores(lattice, lexicon, tables.literal_lexicons)
        for scores in [members * ~negated, members * negated] if tables.negation else [members]:
            for strength in (np.maximum(scores, 0), np.maximum(-scores, 0)):
                sums += [np.sign(strength).sum(axis=0) / 2, strength.sum(axis=0) / 2]
                peaks.append(strength.max(axis=0))
            last = scores[0]
            for later in scores[1:]:
                last = np.where(later != 0, later, last)
            lasts.append(last)
    if sums:
        yield Dense("sum", np.stack(sums, axis=1))
        yield Dense.rounded("max", np.stack(peaks, axis=1), _STEP)
        yield Dense.rounded("last", np.stack(lasts, axis=1), _STEP)


def literal_lexicon_scores(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """Table 4's four numbers for each lexicon, over whole units: their count, total, maximum and last score."""
    if tables.lexicons:
        scores = np.stack([member_scores(lattice, lexicon, True)[0] for lexicon in tables.lexicons], axis=1)
        yield Dense("sum", np.concatenate([scores != 0, scores], axis=1))
        yield from (Dense("max", scores), Dense("last", scores))


def lexicon_pairs(lattice: Lattice, tables: FeatureTables) -> Iterator[Block]:
    """For each lexicon and polarity, the total and peak score of all pairs of neighbours, however the text is cut."""
    texts = lattice.texts
    first = np.flatnonzero(texts.room > 1)
    for lexicon in tables.lexicons:
        columns = np.zeros((4, len(texts.lengths)), np.float32)
        if len(lexicon.index.keys):
            tokens = lattice.token_rows(lexicon.index)
            scores = lexicon.scores[lexicon.index.extend(tokens[first], tokens[first + 1])]
            for side, on_side in enumerate((scores > 0, scores < 0)):
                owners, strength = texts.owner[first[on_side]], np.abs(scores[on_side])
                np.add.at(columns[side], owners, strength / 2)
                np.maximum.at(columns[2 + side], owners, strength)
        yield Dense("text", columns.T)
