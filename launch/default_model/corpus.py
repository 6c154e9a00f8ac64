"""The unlabelled texts that the teacher labels, chosen so that its limited time covers much of the language."""

import functools
import random
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import islice

from phrasewise_core.data import catalogue
from phrasewise_core.data.corpora import read_corpus
from phrasewise_core.resources.published_lexicons import read_published

_WORD = re.compile(r"[a-z]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_FORMS = (
    r"^(?:is|are|was|were|do|does|did|would)n'?t\b[^.!?]*\?",  # Negative questions.
    r"\b(?:wish|if only|hoped|hoping|expected)\b",
    r"\b(?:please|should|needs? to)\b",
    r"\b(?:no longer|any ?more|no more|rid of|stopped|without)\b",
    r"\b(?:minutes|hours|days|weeks|months|forever|ages)\b",
    r"\b(?:can'?t|cannot|couldn'?t|never|nobody|nothing)\b",
)


@functools.cache
def opinion_words() -> dict[str, int]:
    """Hu and Liu's words with their signs."""
    entries = read_published("hu-liu", catalogue.paths("hu-liu"))
    return {entry.phrase: int(entry.score) for entry in entries if _WORD.fullmatch(entry.phrase)}


@functools.cache
def shuffled(name: str) -> list[tuple[str, int]]:
    """A public corpus's texts with their signs, in a fixed random order."""
    rows = [(" ".join(text.split()), sign or 0) for text, sign in read_corpus(name)]
    random.Random(0).shuffle(rows)
    return rows


def sentences(texts: Iterable[str]) -> list[str]:
    """The sentences of ordinary length in some texts."""
    return [each for text in texts for each in _SENTENCE_END.split(text) if 8 < len(each) < 140]


def _covering(texts: Iterable[str], wanted: Collection[str], each: int, most: int) -> list[str]:
    """The first texts that hold a wanted word which fewer than `each` of the earlier ones hold."""
    seen: Counter[str] = Counter()
    kept = []
    for text in texts:
        words = {word for word in _WORD.findall(text.lower()) if word in wanted}
        if any(seen[word] < each for word in words):
            seen.update(words)
            kept.append(text)
            if len(kept) == most:
                break
    return kept


def _common_words(texts: Sequence[str], count: int) -> list[str]:
    counts = Counter(word for text in texts for word in _WORD.findall(text.lower()) if len(word) > 2)
    return [word for word, _ in counts.most_common(count)]


def _indirect(texts: Sequence[str], most: int) -> list[str]:
    """Texts whose form may turn their words round, or give a verdict without one: the first `most` of each form."""
    return [text for form in _FORMS for text in islice(filter(re.compile(form, re.IGNORECASE).search, texts), most)]


def choose(customers: Sequence[str], complaints: Collection[str]) -> list[str]:
    """Words by themselves, and then tweets and sentences of reviews in a random order.

    Args:
      customers: Whole reviews of products.
      complaints: Words that customers' complaints use. Tweets and sentences that have one are preferred.
    """
    draw = random.Random(0)
    tweets = [text for text, _ in shuffled("sentiment140")[:220_000]]
    films, products = sentences(text for text, _ in shuffled("imdb")[:50_000]), sentences(customers)
    draw.shuffle(products)
    texts = [
        *_covering(products, complaints, 25, 30_000),
        *_covering(tweets, complaints, 25, 25_000),
        *_covering(reversed(tweets), opinion_words(), 12, 15_000),
        *tweets[:15_000],
        *_covering(films, opinion_words(), 8, 20_000),
        *(text for source in (products, tweets, films) for text in _indirect(source, 700)),
    ]
    draw.shuffle(texts)
    return [*_common_words(tweets + films[:200_000] + products * 3, 16_000), *texts]
