"""The unlabelled texts that the teacher labels, chosen so that its limited time covers much of the language."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from launch.default_model.held_out import is_shown
from phrasewise_core.data import catalogue
from phrasewise_core.data.corpora import read_corpus
from phrasewise_core.data.datasets import load_examples
from phrasewise_core.data.examples import Examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.resources.published_lexicons import read_published

_SCORED = ("semeval2013", "phrases-tweets", "phrases-restaurants", "products", "sst")
_REPACKED = {"sentiment140": "corpora/tweets/sentiment140.tsv.gz", "imdb": "corpora/reviews/imdb.tsv.gz"}
_WORD = re.compile(r"[a-z]+")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_CUSTOMERS = frozenset(
    """service customer support phone iphone laptop computer battery screen app update software internet wifi order
    ordered delivery shipping store shop price bought buy refund bank flight airport airline train bus hotel restaurant
    food pizza coffee staff camera printer car repair works working broken product quality website delayed""".split()  # noqa: SIM905
)


def texts_of(name: str) -> list[str]:
    return load_examples(name, TableOptions(), marked=True).texts


def opinion_words() -> dict[str, list[str]]:
    """Hu and Liu's `positive` and `negative` words."""
    entries = [entry for entry in read_published("hu-liu", catalogue.paths("hu-liu")) if _WORD.fullmatch(entry.phrase)]
    return {
        name: [each.phrase for each in entries if each.score == sign]
        for name, sign in (("negative", -1), ("positive", 1))
    }


def missing_downloads() -> list[str]:
    """The corpora of which the data directory has no repacked copy."""
    return [name for name, copy in _REPACKED.items() if not (catalogue.data_dir() / copy).is_file()]


def _public_corpus(name: str) -> list[str]:
    source = name if name in missing_downloads() else str(catalogue.data_dir() / _REPACKED[name])
    return [text for text, _ in read_corpus(source, labelled=False)]


def plain_words(marked: Iterable[str]) -> dict[str, list[str]]:
    """Thousands of rare words that carry no opinion, by the frames' slots.

    Names are the words that film reviews only ever capitalise. The others are those that follow an article there,
    and that neither resemble an opinion word nor stand in one of the `marked` phrases.
    """
    reviews = _public_corpus("imdb")[:20_000]
    counts = Counter(word for text in reviews for word in re.findall(r"(?<=[a-z] )[A-Za-z]{4,}", text))
    opinions = {word for words in opinion_words().values() for word in words}
    opinions |= {word for phrase in marked for word in _WORD.findall(phrase.lower())}
    names = [word for word, count in counts.items() if word.istitle() and count > 1 and word.lower() not in counts]
    names = [word for word in names if word.lower() not in opinions]
    peoples = [word for word in names if word.endswith(("an", "ese", "ish", "ist", "ic", "ite", "i"))]
    stems = {word[:5] for word in opinions}
    after_article = Counter(word for text in reviews for word in re.findall(r"\b(?:a|an|the) ([a-z]{4,})\b", text))
    common = [word for word, count in after_article.items() if count > 1 and word[:5] not in stems]
    common = [word for word in common if not re.search(r"^un|(ful|less|ous|ly|est|ing|y)$", word)]
    slots = {"identity": peoples, "name": names, "place": names, "plain": peoples + common}
    return slots | dict.fromkeys(["thing", "object", "human", "part", "site"], common)


def _covering(texts: Iterable[str], wanted: frozenset[str], each: int, most: int) -> list[str]:
    """The first texts that hold a wanted word which fewer than `each` of the earlier ones hold."""
    seen: Counter[str] = Counter()
    kept = []
    for text in texts:
        words = wanted.intersection(_WORD.findall(text.lower()))
        if any(seen[word] < each for word in words):
            seen.update(words)
            kept.append(text)
            if len(kept) == most:
                break
    return kept


def _common_words(texts: Sequence[str], count: int) -> list[str]:
    counts = Counter(word for text in texts for word in _WORD.findall(text.lower()) if len(word) > 2)
    return [word for word, _ in counts.most_common(count)]


def choose(count: int) -> list[str]:
    """`count` texts in random order: tweets, sentences of reviews, and words by themselves."""
    draw = random.Random(0)
    tweets = _public_corpus("sentiment140")
    reviews = _public_corpus("imdb")
    sentences = [each for text in reviews for each in _SENTENCE_END.split(text) if 12 < len(each) < 120]
    draw.shuffle(tweets)
    draw.shuffle(sentences)
    opinions = frozenset(word for words in opinion_words().values() for word in words)
    marked = set(texts_of("phrases-tweets:train"))
    chosen = [
        *(text for text in texts_of("semeval2013:train") if text not in marked),
        *draw.sample(texts_of("semeval2016"), 14_000),
        *texts_of("products:train"),
        *_covering(tweets, _CUSTOMERS, 600, 12_000),
        *_covering(reversed(tweets), opinions, 10, 14_000),
        *tweets[:16_000],
        *_covering(sentences, opinions, 6, 18_000),
        *sentences[-8_000:],
        *_common_words(tweets + sentences[:200_000], 14_000),
    ]
    chosen = [text for text in dict.fromkeys(" ".join(text.split()) for text in chosen) if text and not is_shown(text)]
    draw.shuffle(chosen)
    scored = [
        load_examples(f"{name}:{split}", TableOptions(), marked=True) for name in _SCORED for split in ("dev", "test")
    ]
    return Examples("The corpus", chosen, [""] * len(chosen), [0] * len(chosen)).without(scored).texts[:count]
