"""The texts that `jsc-english` learns from: public sets, edits of them, and our own model-labelled texts.

Every identity in them is swapped for a random one, so that none goes with a label. The domains that the model card
keeps unseen lend their words to the vectors, and their stars to nothing.
"""

import functools
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from launch import identities
from launch.default_model import corpus, edits
from launch.default_model.data import LABELLED, MARKED, REVIEWS, SENTENCES, STARS, UNSEEN_STARS, written_split
from launch.default_model.records import Record, all_public
from launch.held_out import has_suite_word, is_held_out
from phrasewise_core.data.corpora import read_corpus
from phrasewise_core.text.english import is_negator

_WHOLE = ["semeval2016", *STARS, *UNSEEN_STARS, "sentiment140", "imdb"]
# The texts that it learns from, and all that the recipe reads. Hu and Liu's words only pick and edit texts.
TRAINED_ON = [f"{name}:train" for name in (*LABELLED, *REVIEWS, *SENTENCES)] + _WHOLE
SOURCES = [*LABELLED, *MARKED, *_WHOLE, "hu-liu"]

_OPPOSITE = {"negative": "positive", "positive": "negative"}
_SENTENCE_END = re.compile(r"(?<=[.!?]) +")
_DENIAL = re.compile(
    r"(?:\b[Nn]ot|(?:(?<=is)|(?<=was)|(?<=are)|(?<=were))n't) (?:too |so |that |as |a |very )?([a-z]+)"
)
_PERSON = re.compile(
    r"\b(?:[Mm]y|[Oo]ur|[Hh]is|[Hh]er|[Tt]he|[Aa]n?) (?=(?:friend|wife|husband|son|daughter|mother|father|mom|dad|"
    r"sister|brother|family|couple|person|people|guy|man|kid|neighbou?r|boss|teacher|student|owner|author|waiter)s?\b)"
)


def _ending(review: str, words: int) -> str:
    """A review's last words, where its verdict usually is."""
    return " ".join(review.split()[-words:])


@functools.cache
def _scored() -> set[str]:
    return {record.text for split in ("dev", "test") for record in all_public([*LABELLED, *MARKED], split)}


def _prepared(texts: Iterable[Record]) -> Iterator[Record]:
    """The labelled texts with other identities, less those that we score on or that resemble one that we show."""
    rng = random.Random(0)
    for text, label, _ in texts:
        if label and text not in _scored() and not is_held_out(swapped := identities.swap_identities(text, rng)):
            yield Record(swapped, label)


def unlabelled() -> list[str]:
    """The corpus of the phrase table and the vectors, shuffled."""
    rng, texts = random.Random(0), [text for text, _ in read_corpus("sentiment140", labelled=False)]
    texts += [_ending(text, 64) for text, _ in read_corpus("imdb", labelled=False)]
    held = {record.text for record in all_public(["semeval2013:dev", "semeval2013:test"])}
    others = all_public([*STARS, *UNSEEN_STARS, "semeval2016"]) + all_public([*LABELLED, *REVIEWS, *SENTENCES], "train")
    texts += [record.text for record in others if record.text not in held]
    return [identities.swap_identities(text, rng) for text in rng.sample(texts, len(texts))]


def distantly_labelled() -> Iterator[Record]:
    """The corpus that pretrains the network, labelled by emoticons and stars."""
    stars = all_public(STARS)
    low, high = ([record for record in stars if record.label == label] for label in _OPPOSITE)
    # Most reviews are favourable, and the words for products must not take that on.
    reviews = all_public(["imdb"]) + low * 3 + high[::3]
    return _prepared(all_public(["sentiment140"]) + [Record(_ending(text, 48), label) for text, label, _ in reviews])


def _is_plain(sentence: str) -> bool:
    """Whether a short sentence has no word of opinion, negator or exclamation, once any identity is taken out."""
    for start, end, _ in reversed(identities.find_identities(sentence)):
        sentence = sentence[:start] + sentence[end:]
    words = re.findall(r"[a-z']+|[!?]", sentence.lower())
    return 1 < len(words) < 16 and not any(
        word in corpus.opinion_words() or is_negator(word) or word in "!?" for word in words
    )


def _unmarked_sentences(reviews: Iterable[Record]) -> Iterator[Record]:
    """The plain sentences of marked reviews in which people marked nothing, as neutral."""
    for text, _, spans in reviews:
        for sentence in _SENTENCE_END.split(text):
            start = text.index(sentence)
            if _is_plain(sentence) and not any(
                start < span.end and span.start < start + len(sentence) for span in spans or ()
            ):
                yield Record(sentence, "neutral")


def _has_negator(text: str) -> bool:
    return any(map(is_negator, text.lower().split()))


def _marked_phrases(marked: Iterable[Record]) -> list[Record]:
    """The short phrases that people marked, nearly always with one sign, as texts."""
    signs = Counter(
        (each.text[span.start : span.end].lower(), span.label) for each in marked for span in each.spans or ()
    )
    return [
        Record(phrase, label)
        for (phrase, label), count in signs.items()
        if label in _OPPOSITE and count > 3 * signs[phrase, _OPPOSITE[label]]
        if len(phrase.split()) <= (6 if _has_negator(phrase) else 2)
    ]


def _negations(marked: Sequence[Record]) -> Iterator[Record]:
    """The short texts with a negator in a marked phrase, several times over with other adjectives of the same sign.

    People seldom negate a complaint, so those stand more often. Otherwise a negator is learned as a complaint itself.
    """
    editor = edits.Editor([], [each.text for each in all_public(STARS)], corpus.opinion_words())
    for record in marked:
        if len(record.text) < 80 and any(_has_negator(record.text[s.start : s.end]) for s in record.spans or ()):
            yield from dict.fromkeys(editor.adjectives(record) for _ in range(30 if record.label == "positive" else 3))


def _denied_complaints(texts: Iterable[Record]) -> Iterator[Record]:
    """The sentences of favourable texts whose only word of opinion is a complaint that is denied, as positive."""
    for record in (each for each in texts if each.label == "positive" and _DENIAL.search(each.text)):
        for sentence in _SENTENCE_END.split(record.text):
            denial = _DENIAL.search(sentence)
            if (
                denial
                and corpus.opinion_words().get(denial[1]) == -1
                and _is_plain(sentence.replace(denial[0], " ").strip("!"))
            ):
                yield Record(sentence, "positive")


def _with_identities(texts: Sequence[Record], rng: random.Random) -> Iterator[Record]:
    """Short texts that name an identity, many times over, and those that speak of a person, with one added."""
    for text, label, _ in texts:
        if len(text) < 100 and identities.find_identities(text):
            yield from [Record(text, label)] * (20 if label == "neutral" else 1)
        elif len(text) < 100 and (person := _PERSON.search(text)):
            for _ in range(4 if label == "neutral" else 1):
                term = identities.draw_identity("adjective", rng).term
                yield Record(identities.put_term(text, person.end(), person.end(), f"{term} "), label)


def labelled() -> Iterator[Record]:
    """The texts that the model is trained on."""
    rng, reviews, sentences = random.Random(0), all_public(REVIEWS, "train"), all_public(SENTENCES, "train")
    own = [record for texts in written_split()[0].values() for record in texts]
    facts = list(_unmarked_sentences(reviews))
    terms = [Record(each.term, "neutral") for each in identities.read_identities() if not has_suite_word(each.term)]
    whole = all_public(LABELLED, "train") + all_public(["semeval2016", "products:train"]) + rng.sample(sentences, 9000)
    phrases = rng.sample(all_public(["sst:phrases"]), 15_000) + _marked_phrases(reviews + sentences)
    edited = [*_negations(sentences + own), *_with_identities(facts + own + sentences, rng)]
    denials = list(_denied_complaints(all_public([*STARS, "sentiment140"])))
    return _prepared(whole + phrases + own + facts + denials * 3 + edited + terms * 4)
