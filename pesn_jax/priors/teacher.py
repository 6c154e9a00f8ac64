"""Priors from a teacher: any trained model scores the phrases of some trees, each phrase on its own."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float

from pesn_jax.syntax.trees import Tree
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import track
from phrasewise_core.io.files import value_hash
from phrasewise_core.predict.model import Model
from phrasewise_core.pretrain.cache import cached
from phrasewise_core.resources.lexicon import Entry
from phrasewise_core.text import labels
from phrasewise_core.text.tokens import normalise

# The treebank's held-out splits, its GLUE form, and the Rotten Tomatoes corpus that its sentences come from.
_SEEN_TREEBANK = re.compile(
    r"sst:(dev|test)|^oracle|(?<![a-z])sst(?![a-z:])|rotten.?tomatoes|rt.?polarity", re.IGNORECASE
)
_CERTAIN = 2.5  # The score of a phrase that is surely positive, where the teacher knows no degrees.


def refuse_treebank_tuning(recorded: Iterable[str], what: str) -> None:
    """Refuses a model if one of the names that it records shows that it learned from the treebank's test sentences."""
    for name in filter(_SEEN_TREEBANK.search, recorded):
        raise UserError(
            f"{what} has learned from {name}, which holds dev or test sentences of the treebank, "
            "so scores there would be flattered. Choose a model that has not."
        )


def class_scores(classes: Sequence[str]) -> Float[np.ndarray, "classes"]:
    """The score of each class, so that a phrase's expected score can fall into each of the paper's five bins."""
    if not set(classes) <= set(labels.FIVE):
        raise UserError(f"A teacher's classes must be degrees of sentiment, not {', '.join(classes)}. Choose another.")
    degrees = np.array([labels.FIVE.index(name) - 2.0 for name in classes])
    return degrees * _CERTAIN / np.abs(degrees).max()


def teacher_entries(teacher: Model, identity: str, trees: Sequence[Tree], lengths: range) -> list[Entry]:
    """Has a teacher score the phrases of some trees. It sees neither their labels nor the words around them.

    Args:
      teacher: Any model whose classes are degrees of sentiment.
      identity: A hash of the teacher, under which the scores are cached for each length.
      trees: Every distinct node of these is a phrase.
      lengths: The numbers of words that are wanted.

    Returns:
      A lexicon's entries: each phrase's expected class score, from -2.5 to 2.5.
    """
    weights = class_scores(teacher.labels)
    entries: list[Entry] = []
    by_length: dict[int, dict[str, str]] = {length: {} for length in lengths}
    for tree in trees:
        normal = [normalise(word) for word in tree.words]
        for start, end in zip(tree.starts, tree.ends, strict=True):
            if end - start in lengths:
                by_length[end - start].setdefault(" ".join(normal[start:end]), " ".join(tree.words[start:end]))
    for length, phrases in by_length.items():
        texts = list(phrases.values())

        def score(texts: list[str] = texts, length: int = length) -> dict[str, np.ndarray]:
            batches = teacher.classify(track(texts, f"Phrases of {length} words", len(texts)))
            return {"scores": np.concatenate([np.zeros(0), *(batch @ weights for batch in batches)])}

        arrays, _ = cached("teacher", [identity, value_hash(texts)], score)
        entries += map(Entry, phrases, arrays["scores"].tolist())
    return entries
