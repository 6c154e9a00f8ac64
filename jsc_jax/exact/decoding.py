"""From a batch's scores to the one cut of each window that is shown."""

import functools
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from jsc_jax.exact import lattice
from jsc_jax.exact.lattice import FORBIDDEN
from jsc_jax.exact.network import Output, UnitScorer, apply, plain_scores
from jsc_jax.exact.windows import PaddedWords
from jsc_jax.exact.words import CLITIC, CONTENT, FILLER, LINKING, NEGATOR, PUNCTUATION, STOP

# Of cuts that mark the same words, these prefer the likelier units, and then the fewer.
_UNIT_REWARD, _UNIT_COST = 0.3, 0.1
_LEAST_SCORE = 1e-3


class Decoded(NamedTuple):
    """What the model makes of each word.

    Attributes:
      evidence: What the word adds to each class's logit.
      begins: Whether a unit of the shown cut starts here.
      signs: -1 or 1 if a key phrase starts here, else 0.
      spare_gains: For each sign, the gain for each word of the best unit that starts here, shown or not.
      spare_sizes: The words in that unit.
      marginals: The probabilities of the units that start here, if asked for.
    """

    evidence: Float[Any, "*words classes"]
    begins: Bool[Any, "*words"]
    signs: Int[Any, "*words"]
    spare_gains: Float[Any, "*words 2"]
    spare_sizes: Int[Any, "*words 2"]
    marginals: Float[Any, "*words lengths 2"] | None


def _has(roles: Int[Array, "words windows"], role: int, offset: int = 0) -> Bool[Array, "words windows"]:
    """Whether the word that stands `offset` places after each has one of these roles."""
    return jnp.pad(roles & role > 0, [(abs(offset), abs(offset)), (0, 0)])[abs(offset) + offset :][: len(roles)]


def _loose(roles: Int[Array, "words windows"]) -> Bool[Array, "words windows"]:
    """Words such as *the* and *is*, unless they are the first half of a contraction."""
    return _has(roles, LINKING) & ~_has(roles, CLITIC, 1)


def showable(roles: Int[Array, "words windows"], lengths: int) -> Bool[Array, "words lengths windows"]:
    """The units that may be key phrases.

    One lies within a sentence, holds a word of content, has no punctuation and no word such as *the* or *is* at either
    end, does not start inside a contraction, and does not leave a negator standing before it.
    """
    has = functools.partial(_has, roles)
    negated = has(NEGATOR, -1) | has(FILLER, -1) & (has(NEGATOR, -2) | has(FILLER, -2) & has(NEGATOR, -3))
    opens = ~(has(PUNCTUATION | CLITIC) | negated | _loose(roles))
    closes = ~lattice.over_units(lambda _, last: last, has(PUNCTUATION | LINKING), lengths)
    # A stop outweighs all the words of content that a unit can hold.
    held = lattice.over_units(lax.add, (has(CONTENT) - lengths * has(STOP)).astype(jnp.float32), lengths)
    return opens[:, None] & closes & (held > 0)


def _gains(
    output: Output, words: PaddedWords, class_signs: Float[Array, "classes"], threshold: float
) -> Float[Array, "words lengths 2 windows"]:
    """What showing each unit as negative, or as positive, is expected to gain: its words' chances above `threshold`."""
    roles, lengths = words.roles.T, output.marginals.shape[1]
    by_word = lattice.summed_over_words(output.marginals) - threshold
    # A word that cannot open a phrase must not draw in the one before it.
    by_word = jnp.where(_loose(roles)[:, None], jnp.minimum(by_word, 0), by_word)
    gains = lattice.over_units(lax.add, by_word, lengths) + _UNIT_REWARD * output.marginals - _UNIT_COST
    usable = showable(roles, lengths) & lattice.over_units(lax.bitwise_and, words.real, lengths)
    usable &= True if words.allowed is None else words.allowed.transpose(1, 2, 0)
    by_class = jnp.unstack(output.evidence * class_signs[None, :, None], axis=1)
    polarity = lattice.over_units(lax.add, functools.reduce(lax.add, by_class), lengths)
    agrees = polarity[:, :, None] * np.array([-1, 1], np.float32)[None, None, :, None] > _LEAST_SCORE
    return jnp.where(usable[:, :, None] & agrees, gains, FORBIDDEN)


def decode(
    network: UnitScorer,
    params: Any,
    words: PaddedWords,
    class_signs: Float[Array, "classes"],
    threshold: float,
    with_marginals: bool = False,
) -> tuple[Decoded, Float[Array, "words windows size"]]:
    """Finds, for each window of a batch, the cut that is expected to mark the most words rightly.

    Args:
      network: The network.
      params: Its weights.
      words: The batch.
      class_signs: -1, 0 or 1 for each class.
      threshold: How probable it must be that a word lies in a signed unit, for it to be shown in one.
      with_marginals: Whether to return every unit's probabilities too.

    Returns:
      Arrays whose first two axes are words and windows: the cut, and the words' vectors for finding targets.
    """
    output = apply(network, params, words)
    gains = _gains(output, words, class_signs, threshold)
    negative, positive = jnp.unstack(gains, axis=2)
    plain, signed = plain_scores(words, network.lengths), jnp.maximum(negative, positive)
    cut = lattice.best_cuts(jnp.maximum(plain, signed), words.real)
    signs = jnp.where(cut & (signed > plain), jnp.where(positive > negative, 1, -1), 0).sum(axis=1)
    sizes = np.arange(1, network.lengths + 1, dtype=np.float32)[None, :, None, None]
    spare_gains, spare_extras = lattice.best_of(jnp.where(gains > FORBIDDEN, gains / sizes, FORBIDDEN))
    decoded = Decoded(
        output.evidence.swapaxes(1, 2),
        cut.any(axis=1),
        signs.astype(jnp.int8),
        spare_gains.swapaxes(1, 2),
        (spare_extras + 1).astype(jnp.int8).swapaxes(1, 2),
        jnp.moveaxis(output.marginals, 3, 1) if with_marginals else None,
    )
    return decoded, output.scores.vectors
