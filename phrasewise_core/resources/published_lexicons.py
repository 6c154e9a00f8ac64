"""Readers for the published lexicons and the word clusters, each in its makers' format."""

import importlib.util
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from phrasewise_core.errors import UserError
from phrasewise_core.io.files import read_lines
from phrasewise_core.resources.lexicon import Entry
from phrasewise_core.text.tokens import phrase_words

VADER_TERMS = "VADER's lexicon, rated by crowd workers (Hutto and Gilbert 2014). MIT licence."


def _hu_liu(paths: Sequence[Path]) -> Iterator[Entry]:
    """Two lists of words, negative and positive, published in Latin-1 under a header of `;` comments."""
    for path, score in zip(paths, (-1.0, 1.0), strict=True):
        lines = read_lines(path, "latin-1")
        yield from (Entry(line, score) for _, line in lines if line.strip() and not line.startswith(";"))


def _mpqa(paths: Sequence[Path]) -> Iterator[Entry]:
    """Lines of `key=value` fields. Strong clues score ±2 and weak ones ±1."""
    signs = {"positive": 1, "negative": -1, "weakneg": -1}
    for _, line in read_lines(paths[0]):
        fields = dict(field.split("=", 1) for field in line.split() if "=" in field)
        if sign := signs.get(fields.get("priorpolarity", "")):
            yield Entry(fields["word1"], sign * (2.0 if fields["type"] == "strongsubj" else 1.0))


def _nrc_emotion(paths: Sequence[Path]) -> Iterator[Entry]:
    """Lines of word, category and 0 or 1. Of the categories only positive and negative are used."""
    signs = {("positive", "1"): 1.0, ("negative", "1"): -1.0}
    for _, line in read_lines(paths[0]):
        word, *rest = line.strip().split("\t")
        if tuple(rest) in signs:
            yield Entry(word, signs[rest[0], rest[1]])


def _nrc_pmi(paths: Sequence[Path]) -> Iterator[Entry]:
    """Lines of phrase, score and two counts. Entries marked as standing in a negated context are left out."""
    for path in paths:
        for _, line in read_lines(path):
            if line.strip() and "_NEG" not in line:
                phrase, score, positive, negative = line.split("\t")
                yield Entry(phrase, float(score), int(positive) + int(negative))


def _vader(paths: Sequence[Path]) -> Iterator[Entry]:
    for _, line in read_lines(paths[0]):
        phrase, score, *_ = line.split("\t")
        yield Entry(phrase, float(score))


def _clusters(paths: Sequence[Path]) -> Iterator[Entry]:
    """A word's score is the number of its cluster. Spellings that normalise alike go with the commonest."""
    rows = [line.split("\t") for _, line in read_lines(paths[0])]
    numbers = {cluster: number for number, cluster in enumerate(sorted({row[0] for row in rows}))}
    rows.sort(key=lambda row: int(row[2]))
    commonest = {phrase_words(word, "tweet"): Entry(word, numbers[cluster]) for cluster, word, _ in rows}
    return (entry for words, entry in commonest.items() if len(words) == 1)


_READERS: dict[str, Callable[[Sequence[Path]], Iterator[Entry]]] = {
    "hu-liu": _hu_liu,
    "mpqa": _mpqa,
    "nrc-emotion": _nrc_emotion,
    "nrc-hashtag": _nrc_pmi,
    "nrc-sentiment140": _nrc_pmi,
    "vader": _vader,
    "clusters": _clusters,
}
PUBLISHED = tuple(_READERS)


def vader_path() -> Path:
    """The lexicon that comes with the vaderSentiment package."""
    spec = importlib.util.find_spec("vaderSentiment")
    assert spec and spec.origin, "vaderSentiment is a dependency"
    return Path(spec.origin).with_name("vader_lexicon.txt")


def read_published(name: str, paths: Sequence[Path]) -> list[Entry]:
    """Reads a published lexicon.

    Args:
      name: One of `PUBLISHED`.
      paths: Its files, in the catalogue's order.
    """
    try:
        return list(_READERS[name](paths))
    except UserError:
        raise
    except (ValueError, LookupError) as error:
        raise UserError(f"{paths[0].parent} does not hold {name} as published. Run `download {name}`.") from error
