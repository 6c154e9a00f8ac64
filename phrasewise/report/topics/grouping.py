"""Gathering a file's terms into topics, and giving each key phrase its topics."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from phrasewise.report.topics import vectors
from phrasewise.report.topics.terms import BESIDE, INSIDE, NEARBY, TARGET, Terms

# The likeness from which two topics are one, and that from which a topic joins one that is `_RARER` times as common.
SAME, RARE = 0.55, 0.4
# The same for two common topics of which neither has a closer one: the first time, and then for the merged ones.
CLOSEST, CLOSE = 0.36, 0.47
_COMMON, _RARER = 3, 10
# The likeness from which a term belongs to a topic that the user named.
NAMED = 0.36
# So many of the commonest terms may start a topic that others join.
_LEADERS = 1000
# A topic counts as a thing, as *price* does and *friendly* does not, if this share of its mentions name one.
_THING_SHARE = 0.2
# The weights of what is said of a term and of what it is said of, beside its own meaning. Half counts at `_FEW` uses.
CONTEXT, _FEW = (0.8, 0.5), 4


def _in_context(terms: Terms) -> Float[np.ndarray, "terms size"]:
    """Draws each target and its phrases' words together, so *waiter* nears *staff* in a file that calls both rude."""
    links, size = terms.links[terms.specific[terms.links["term"]]], len(terms.names)
    targets, inside = links[links["place"] == TARGET], links[links["place"] == INSIDE]
    aims, directions = np.full(links["phrase"].max(initial=0) + 1, -1), terms.directions.copy()
    aims[targets["phrase"]] = targets["term"]
    pairs = aims[inside["phrase"]] * size + inside["term"]
    pairs, uses = np.unique(pairs[pairs >= 0], return_counts=True)
    for own, other, weight in zip(np.divmod(pairs, size), np.divmod(pairs, size)[::-1], CONTEXT, strict=True):
        pulls = weight * uses / (np.bincount(own, uses)[own] + _FEW)
        np.add.at(directions, own, pulls.astype(np.float32)[:, None] * terms.directions[other])
    return vectors.unit(directions)


def gather(directions: Float[np.ndarray, "terms 2 size"], counts: Int[np.ndarray, "terms"]) -> Int[np.ndarray, "terms"]:
    """Gives each term its topic, as the number of one of that topic's terms.

    Topics start as single terms, and have the mean of their mentions' vectors. From the commonest down, each joins
    the nearest earlier one that is near enough. That is done twice, since the means then stand clearer. Then mutual
    neighbours merge, by the second of a term's `directions`, which is without its context: *tea* is not *taste*.
    """
    topics, order = np.arange(len(counts)), np.argsort(-counts, kind="stable")
    leaders, rest = np.split(order, [min(_LEADERS, int(np.count_nonzero(counts)))])
    sums, sizes = directions[leaders] * counts[leaders, None, None].astype(np.float32), counts[leaders]
    for closest in (0, 0, CLOSEST, CLOSE, CLOSE) if len(leaders) else ():
        means, places = vectors.unit(sums[:, int(closest > 0)]), np.arange(len(leaders))
        likeness, rare = means @ means.T, sizes[None] >= _RARER * sizes[:, None]
        if closest:
            # Synonyms that the vectors keep further apart are still each other's nearest among topics of like size.
            likeness *= ~(rare | rare.T | np.eye(len(places), dtype=bool)) & (np.minimum.outer(sizes, sizes) >= _COMMON)
            nearest = likeness.argmax(axis=1)
            near = (nearest[:, None] == places) & (nearest == places[:, None]) & (likeness >= closest)
        else:
            near = likeness >= np.where(rare, RARE, SAME)
        likeness, heads, joined = np.tril(likeness * near, -1), places.copy(), np.arange(len(topics))
        for number in np.flatnonzero(likeness.any(axis=1)):
            if (own := likeness[number] * (heads == places)).any():
                heads[number] = own.argmax()
                sums[heads[number]] += sums[number]
        joined[leaders], sizes = leaders[heads], np.bincount(heads, sizes, len(heads))
        kept = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
        topics, leaders, sums, sizes = joined[topics], leaders[kept], sums[kept], sizes[kept]
    if len(leaders) and len(rest):
        likeness = directions[rest, 0] @ vectors.unit(sums[:300, 0]).T
        topics[rest] = np.where(likeness.max(axis=1) >= SAME, leaders[likeness.argmax(axis=1)], rest)
    return topics


def _named(terms: Terms, directions: Float[np.ndarray, "terms size"], sizes: Sequence[int]) -> Int[np.ndarray, "terms"]:
    """The user's topic that each term belongs to, or -1. `sizes` has the number of examples of each."""
    if not sizes:
        return np.full(len(terms.names), -1)
    owners, firsts = np.repeat(range(len(sizes)), sizes), np.cumsum([0, *sizes[:-1]])
    examples = directions[terms.examples]
    nearest = np.maximum.reduceat(directions @ examples.T, firsts, axis=1)
    likeness = (nearest + directions @ vectors.unit(np.add.reduceat(examples, firsts)).T) / 2
    near = np.maximum(nearest, likeness).max(axis=1) >= np.where(terms.specific, NAMED, 0.8)
    named = np.where(near & ~terms.whole, likeness.argmax(axis=1), -1)
    listed = {terms.names[term]: owner for term, owner in zip(terms.examples[::-1], owners[::-1], strict=True)}
    for term, name in enumerate(terms.names):
        named[term] = listed.get(name, listed.get(name.rpartition(" ")[2], named[term]))
    return named


def assign(terms: Terms, sizes: Sequence[int]) -> tuple[np.ndarray, Int[np.ndarray, "kept"]]:
    """Chooses the links that say what their phrases are about.

    A phrase is about its targets or, without any, the thing beside it. If that is the thing itself or there is none,
    its own specific words serve, as *crashing* does, and failing those the nearest thing in its clause. A word in it
    that belongs to a thing, as *expensive* does to *price*, always counts.

    Args:
      terms: The file's terms.
      sizes: How many of `terms.examples` belong to each topic that the user named.

    Returns:
      The links, and each one's topic. It is -1 for the thing itself, and a term's number or, for the user's topics,
      the number of terms plus theirs.
    """
    links = terms.links[np.lexsort((terms.links["gap"], terms.links["place"], terms.links["phrase"]))]
    phrase, term, place = links["phrase"], links["term"], links["place"]
    named = _named(terms, directions := _in_context(terms), sizes)
    specific, thing, whole = (terms.specific | (named >= 0))[term], terms.thing[term], terms.whole[term]

    def has(chosen: Bool[np.ndarray, "links"]) -> Bool[np.ndarray, "links"]:
        """For each link, whether its phrase has one of the chosen links."""
        return np.bincount(phrase, chosen)[phrase] > 0

    def first(chosen: Bool[np.ndarray, "links"]) -> Bool[np.ndarray, "links"]:
        places = np.flatnonzero(chosen)
        return np.bincount(places[np.diff(phrase[places], prepend=-1) > 0], minlength=len(chosen)) > 0

    aimless = ~has((place == TARGET) | ((place == INSIDE) & thing & specific))
    stated = (place == TARGET) | first((place == BESIDE) & thing & aimless)
    chosen = stated & specific
    chosen |= (place == INSIDE) & specific & ~has(chosen)
    chosen |= first((place == NEARBY) & thing & specific & aimless & ~has(chosen | stated))

    counts = np.bincount(term[chosen], minlength=len(named)) * (named < 0)
    topics = gather(np.stack([directions, terms.directions], axis=1), counts)
    topics = np.where(named >= 0, len(named) + named, topics)[term]
    things = np.bincount(topics, chosen & (thing | stated))
    is_thing = things > _THING_SHARE * np.bincount(topics, chosen)
    chosen |= (place == INSIDE) & specific & is_thing[topics]
    # The user asks for all that is said of a topic, so its word anywhere in the phrase's clause is enough.
    chosen |= (named[term] >= 0) & ((place == INSIDE) | thing | np.isin(term, terms.examples))
    kept = chosen | (whole & (stated | (place == INSIDE)))
    return links[kept], np.where(chosen, topics, -1)[kept]
