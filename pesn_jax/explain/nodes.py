"""A tree's nodes as phrases of the text, and the key phrases among them."""

import bisect
import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float

from pesn_jax.syntax.documents import Document
from phrasewise_core.explain import key_phrases
from phrasewise_core.protocols import KeyPhrase
from phrasewise_core.text import labels

# A node's polarity is its probability of being positive less that of being negative. These are the least that a key
# phrase needs, without and with a negator. They were chosen on the dev splits of the marked phrases.
POLAR, POLAR_WHEN_NEGATED = 0.5, 0.3
_LONGEST = 3


@dataclasses.dataclass(frozen=True)
class Phrase:
    """One node of a sentence's tree.

    Attributes:
      text: The words under it, which are `text[start:end]` of the whole text.
      label: Its most probable class.
      probabilities: Each class's probability.
      parent: Its parent's index among the prediction's phrases, or None for a sentence's root.
      sentence: Its sentence's number, from 0.
      prior: The lexicon's score for it, where one was merged in.
    """

    text: str
    start: int
    end: int
    label: str
    probabilities: dict[str, float]
    parent: int | None
    sentence: int
    prior: float | None


def _places(document: Document) -> Iterator[tuple[int, int, int | None, int, int]]:
    """Each node's start, end, parent, sentence and number of words, in preorder."""
    root = 0
    for sentence, (tree, tokens) in enumerate(zip(document.trees, document.sentence_tokens(), strict=True)):
        for first, last, parent in zip(tree.starts, tree.ends, tree.parents(), strict=True):
            above = None if parent is None else root + parent
            yield tokens[first].start, tokens[last - 1].end, above, sentence, last - first
        root += len(tree.starts)


def node_phrases(
    document: Document,
    classes: Sequence[str],
    probabilities: Float[np.ndarray, "nodes classes"],
    priors: Float[np.ndarray, "nodes"],
) -> list[Phrase]:
    """Every node in preorder, sentence after sentence. `priors` is NaN where a node has none."""
    phrases = []
    for place, shares, prior in zip(_places(document), probabilities.tolist(), priors.tolist(), strict=True):
        start, end, parent, sentence, _ = place
        label, named = classes[shares.index(max(shares))], dict(zip(classes, shares, strict=True))
        known = None if math.isnan(prior) else prior
        phrases.append(Phrase(document.text[start:end], start, end, label, named, parent, sentence, known))
    return phrases


def key_nodes(
    document: Document, classes: Sequence[str], probabilities: Float[np.ndarray, "nodes classes"], label: str
) -> list[KeyPhrase]:
    """Finds the key phrases where sentiment enters the tree: the short polar nodes with no polar node below them.

    A negated one takes the polarity of the lowest node that holds its negator too. A text whose `label` is neutral
    has key phrases only where it is mixed, with some of each sign.
    """
    signs = np.array([labels.sign(name) for name in classes])
    if not (document.trees and {-1, 1} <= set(signs)):
        return []
    starts, ends, parents, _, sizes = zip(*_places(document), strict=True)
    polarity = (probabilities @ signs).tolist()
    spans, covered = [], set()
    for node in reversed(range(len(starts))):  # Children come after their parent.
        if node not in covered and sizes[node] <= _LONGEST and abs(polarity[node]) > POLAR:
            spans.append((starts[node], ends[node], polarity[node]))
            covered.add(node)
        if node in covered:
            covered.add(parents[node])

    def lowest_over(start: int, end: int) -> float:
        node = bisect.bisect_right(starts, start) - 1
        while ends[node] < end and parents[node] is not None:
            node = parents[node]
        return polarity[node]

    phrases = key_phrases.select(document.text, spans, POLAR, rescore=lowest_over, negated_threshold=POLAR_WHEN_NEGATED)
    return phrases if label != "neutral" or len({phrase.label for phrase in phrases}) > 1 else []
