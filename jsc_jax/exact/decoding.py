"""From a window's scores to the one cut that is shown, its key phrases and their targets."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jsc_jax.exact import lattice
from jsc_jax.exact import network as nets
from jsc_jax.exact.lattice import FORBIDDEN
from jsc_jax.exact.network import Network, Scores
from jsc_jax.exact.windows import PaddedWords
from jsc_jax.exact.words import CLITIC, CONTENT, FILLER, GOVERNS, LINKING, NEGATOR, PUNCTUATION, STOP

# Of cuts that mark the same words, these prefer the likelier units, and then the fewer.
_UNIT_REWARD, _UNIT_COST = 0.3, 0.1
_LEAST_SCORE = 1e-3


class Reading(NamedTuple):
    """What the model makes of each word. All but `evidence` matter only where a unit starts.

    Attributes:
      evidence: What the word adds to each class's logit.
      sizes: The words in the unit that starts here, or 0 inside a unit.
      signs: -1 or 1 if that unit is a key phrase, else 0.
      target_offsets: How many words further on its target starts.
      target_sizes: The words in its target, or 0 if it has none.
      marginals: As `signed_marginals` gives them, if asked for.
    """

    evidence: Float[Any, "*words classes"]
    sizes: Int[Any, "*words"]
    signs: Int[Any, "*words"]
    target_offsets: Int[Any, "*words"]
    target_sizes: Int[Any, "*words"]
    marginals: Float[Any, "*words lengths 2"] | None


def _has(roles: Int[Array, "words"], role: int, offset: int = 0) -> Bool[Array, "words"]:
    """Whether the word that stands `offset` places after each has one of these roles."""
    return jnp.pad(roles & role > 0, abs(offset))[abs(offset) + offset :][: len(roles)]


def _loose(roles: Int[Array, "words"]) -> Bool[Array, "words"]:
    """Words such as *the* and *is*, unless they are the first half of a contraction."""
    return _has(roles, LINKING) & ~_has(roles, CLITIC, 1)


def showable(roles: Int[Array, "words"], lengths: int) -> Bool[Array, "words lengths"]:
    """The units that may be key phrases.

    One lies within a sentence, holds a word of content, has no punctuation and no word such as *the* or *is* at either
    end, does not start inside a contraction, and does not leave a negator standing before it. In *worth the ...* it
    takes the noun too, which is part of the verdict and not what the verdict is about.
    """
    has = functools.partial(_has, roles)
    negated = has(NEGATOR, -1) | has(FILLER, -1) & (has(NEGATOR, -2) | has(FILLER, -2) & has(NEGATOR, -3))
    opens = ~(has(PUNCTUATION | CLITIC) | negated | _loose(roles))
    unfinished = has(GOVERNS) & has(FILLER, 1) & has(LINKING, 1) & has(CONTENT, 2)
    closes = ~lattice.over_units(has(PUNCTUATION | LINKING) | unfinished, lengths)
    held = lattice.summed_over_units(jnp.stack([has(CONTENT), has(STOP)], axis=1).astype(jnp.float32), lengths) > 0
    return opens[:, None] & closes & held[..., 0] & ~held[..., 1]


def _gains(
    marginals: Float[Array, "words lengths 2"],
    polarity: Float[Array, "words"],
    verdict: Float[Array, ""],
    words: PaddedWords,
    threshold: float,
) -> Float[Array, "words lengths 2"]:
    """What showing each unit as negative, or as positive, is expected to gain: its words' chances above `threshold`.

    A window whose label has a sign, `verdict`, shows at least its best unit of that sign.
    """
    lengths, kinds = marginals.shape[1], np.array([-1, 1], np.float32)[None, None]
    by_word = lattice.summed_over_words(marginals) - threshold
    # A word that cannot open a phrase must not draw in the one before it.
    by_word = jnp.where(_loose(words.roles)[:, None], jnp.minimum(by_word, 0), by_word)
    gains = lattice.summed_over_units(by_word, lengths)
    gains += _UNIT_REWARD * marginals - _UNIT_COST
    first, extra = jnp.indices(marginals.shape[:2], sparse=True)
    usable = showable(words.roles, lengths) & (first + extra < words.length)
    usable &= True if words.allowed is None else words.allowed[..., 1]
    agrees = lattice.summed_over_units(polarity, lengths)[..., None] * kinds > _LEAST_SCORE
    gains = jnp.where(usable[..., None] & agrees, gains, FORBIDDEN)
    # Raising all by the same amount would favour long units, so the best is found by its probability.
    chances = jnp.where((kinds == verdict) & (gains > FORBIDDEN), gains / (extra + 1)[..., None], FORBIDDEN)
    lacking = (chances.max() > FORBIDDEN) & (chances.max() <= 0)
    return jnp.where(lacking & (chances == chances.max()), 1e-3, gains)


def _read_window(
    network: Network, bias: Array, axis: Array, scores: Scores, words: PaddedWords, threshold: float
) -> Reading:
    _, marginals = nets.signed_marginals(scores.ranks, words)
    evidence = nets.word_evidence(marginals, scores.strengths, network.support)
    verdict = jnp.sign(axis[jnp.argmax(bias + evidence.sum(axis=0))])
    gains = _gains(marginals, (evidence * axis[None]).sum(axis=1), verdict, words, threshold)
    plain, signed = nets.plain_scores(words, network.lengths), gains.max(axis=-1)
    cut = lattice.best_segmentation(jnp.maximum(plain, signed), words.length)
    signs = jnp.where(signed > plain, jnp.where(gains[..., 1] > gains[..., 0], 1, -1), 0)
    sizes = (cut * jnp.arange(1, network.lengths + 1)[None]).sum(axis=1)

    places = np.arange(len(sizes))
    offsets = places[None] - places[:, None]
    possible = (words.roles & CONTENT > 0)[None] & ((offsets < 0) | (offsets >= sizes[:, None]))
    start = nets.target_logits(scores.pointers, sizes - 1, possible).argmax(axis=1)
    # A target ends on a word of content, and before its phrase.
    ends_well = lattice.over_units(words.roles & CONTENT > 0, nets.TARGET_WORDS)
    size = jnp.append(jnp.where(ends_well, scores.pointers.lengths, FORBIDDEN).argmax(axis=1) + 1, 0)[start]
    size = jnp.where(start < places, jnp.minimum(size, places - start), size)
    found = sizes, (cut * signs).sum(axis=1), start - places, size
    return Reading._make([evidence, *(each.astype(jnp.int16) for each in found), marginals])


@functools.partial(jax.jit, static_argnums=(0, 5))
def read_windows(
    network: Network,
    params: Any,
    words: PaddedWords,
    axis: Float[Array, "classes"],
    threshold: float,
    with_marginals: bool = False,
) -> Reading:
    """Reads a batch of windows.

    Args:
      network: The network.
      params: Its weights.
      words: The batch.
      axis: Turns a score for each class into one signed number.
      threshold: How probable it must be that a word lies in a signed unit, for it to be shown in one.
      with_marginals: Whether to return every unit's probabilities too.
    """
    scores: Any = network.apply({"params": params}, words)
    found = jax.vmap(functools.partial(_read_window, network, params["bias"], axis, threshold=threshold))(scores, words)
    return found if with_marginals else found._replace(marginals=None)
