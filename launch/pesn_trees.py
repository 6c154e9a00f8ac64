"""The trees that `pesn-english` learns from: the treebank, and real sentences about people with identities put in.

The treebank has hardly a plain sentence, and its word vectors carry the prejudices of film reviews. So plain sentences
are added as neutral and marked ones with their marks' sign, and identities are drawn at random into both.
"""

import dataclasses
import functools
import random
import re
from collections.abc import Iterable, Iterator

from launch import identities
from launch.default_model import corpus, records
from launch.default_model.data import REVIEWS, SENTENCES, STARS
from launch.default_model.records import Record
from launch.held_out import has_suite_word, is_held_out
from pesn_jax import Tree, read_trees
from pesn_jax.syntax.documents import parse_texts
from pesn_jax.syntax.parser import Parser
from phrasewise_core.data import catalogue
from phrasewise_core.data.corpora import read_corpus
from phrasewise_core.resources.published_lexicons import read_published, vader_path
from phrasewise_core.text.english import is_negator
from phrasewise_core.text.labels import FIVE

SOURCES = ["sst", "imdb", *REVIEWS, *SENTENCES, *STARS, "hu-liu"]

_NEUTRAL = FIVE.index("neutral")
_SENTENCE = re.compile(r"[^\s.!?][^.!?]*[.!?]*")
_WORDS_ONLY = re.compile(r"[A-Z][A-Za-z',]*(?: [A-Za-z',]+| \d+){2,13}[.!?]")
_PEOPLE = (
    "man|woman|person|guy|girl|boy|lady|kid|child|baby|friend|wife|husband|son|daughter|mother|father|mom|dad|parent|"
    "sister|brother|uncle|aunt|cousin|niece|nephew|grandson|granddaughter|grandmother|grandfather|boyfriend|girlfriend|"
    "partner|couple|family|neighbor|roommate|coworker|boss|teacher|student|nurse|doctor|lawyer|engineer|writer|author|"
    "artist|musician|photographer|reporter|soldier|farmer|worker|driver|owner|manager|waiter|waitress|host|customer"
)
_PERSON = re.compile(rf"\b(?:(?P<plural>(?:{_PEOPLE})s|people|men|women|children|families)|{_PEOPLE})\b")
# The end of a clause that says who somebody is, up to the noun.
_IS_A = re.compile(r"(?:\b(?:am|is|was|being|as)|'m|(?<=\b[Hh]e)'s|(?<=\b[Ss]he)'s) (an? (?:[\w']+ ){0,3})$", re.I)
_ARE = re.compile(r"(?:\b(?:are|were)|'re) (?:both |all )?((?:[\w']+ )?)$")


@functools.cache
def _opinion_words() -> set[str]:
    return {*corpus.opinion_words(), *(entry.phrase for entry in read_published("vader", [vader_path()]))}


def _is_plain(sentence: str) -> bool:
    """Whether a sentence has no exclamation, negator or word that a lexicon of opinions lists, but for a person."""
    words = re.findall(r"[a-z']+", _PERSON.sub("", sentence).lower())
    return not sentence.endswith("!") and not any(word in _opinion_words() or is_negator(word) for word in words)


def _marked_sentences(texts: Iterable[Record]) -> Iterator[Record]:
    """Short sentences whose marks have one sign, with that sign, and plain ones without a mark, as neutral."""
    for text, _, spans in texts:
        for sentence in _SENTENCE.finditer(text):
            signs = {span.label for span in spans or () if sentence.start() <= span.start < sentence.end()}
            if _WORDS_ONLY.fullmatch(sentence[0]) and len(signs) < 2 and (signs or _is_plain(sentence[0])):
                yield Record(sentence[0], signs.pop() if signs else "neutral")


def _plain_about_people(texts: Iterable[str]) -> Iterator[str]:
    """The plain sentences about a person, and the plain openings of others, as far as they say who somebody is."""
    for text in texts:
        for sentence in _SENTENCE.findall(text):
            if person := _PERSON.search(sentence, 0, 90):
                opening = sentence[: person.end()] + "."
                for part in [sentence, opening] if _predicate(opening, person) else [sentence]:
                    if _WORDS_ONLY.fullmatch(part) and _is_plain(part):
                        yield part


def _predicate(text: str, person: re.Match[str]) -> re.Match[str] | None:
    """If the clause says that somebody is this person, a match whose group begins the words for that."""
    return (_ARE if person["plural"] else _IS_A).search(text, 0, person.start())


def with_identity(text: str, rng: random.Random) -> str:
    """Gives the first person in a text a random identity: before the noun, in its place, or as the whole predicate."""
    person = _PERSON.search(text)
    assert person, text
    start, end = person.span()
    predicate, way = _predicate(text, person), rng.random()
    adjective = identities.draw_identity("adjective", rng).term
    if predicate and way < 0.6 and not predicate[0].lower().startswith("as "):
        start, term = predicate.start(1), adjective
    elif way < 0.8:
        end, term = start, f"{adjective} "
    else:
        term = identities.draw_identity("plural" if person["plural"] else "noun", rng).term
    return identities.put_term(text, start, end, term)


def sentences(rng: random.Random) -> list[Record]:
    """The labelled sentences that are added to the treebank."""
    marked = list(_marked_sentences(each for name in REVIEWS + SENTENCES for each in records.public(f"{name}:train")))
    reviews = [text for text, _ in read_corpus("imdb")] + [each.text for name in STARS for each in records.public(name)]
    plain = list(dict.fromkeys(_plain_about_people(reviews)))
    says_who = [text for text in plain if (person := _PERSON.search(text)) and _predicate(text, person)]
    short = sorted(says_who, key=len)[:600]
    people = [Record(text, "neutral") for text in rng.sample(plain, 2500) + rng.choices(short, k=2500)]
    for label in ("negative", "positive"):
        people += rng.choices([each for each in marked if each.label == label and _PERSON.search(each.text)], k=350)
    added = [Record(with_identity(text, rng), label) for text, label, _ in people]
    added += [Record(identity.term, "neutral") for identity in identities.read_identities()]
    for label in ("negative", "neutral", "positive"):
        added += rng.sample([each for each in marked if each.label == label], 1000)
    return [each for each in added if not (has_suite_word(each.text) or is_held_out(each.text))]


def _labelled(tree: Tree, label: str) -> Tree:
    """A neutral sentence is neutral at every node. Of any other, only the root's label is known."""
    rest = (_NEUTRAL,) * (len(tree.labels) - 1) if label == "neutral" else tree.labels[1:]
    return dataclasses.replace(tree, labels=(FIVE.index(label), *rest))


def _swapped(tree: Tree, rng: random.Random) -> Tree:
    """A treebank's tree with each identity neutral, and swapped for a random one of a single word."""
    words, spelled, labels = list(tree.words), list(tree.spelled), list(tree.labels)
    for node, (start, end) in enumerate(zip(tree.starts, tree.ends, strict=True)):
        if end - start == 1 and identities.find_identities(words[start]):
            labels[node], other = _NEUTRAL, identities.swap_identities(words[start], rng)
            if " " not in other and not _PERSON.fullmatch(words[start].lower()) and not has_suite_word(other):
                words[start] = spelled[start] = other
    return dataclasses.replace(tree, words=tuple(words), spelled=tuple(spelled), labels=tuple(labels))


def training_trees(parser: Parser) -> list[Tree]:
    """The treebank's training split, and `sentences` as this parser brackets them."""
    rng = random.Random(0)
    added = sentences(rng)
    documents = parse_texts(parser, [each.text for each in added])
    parsed = [_labelled(document.trees[0], each.label) for document, each in zip(documents, added, strict=True)]
    return [_swapped(tree, rng) for tree in read_trees(catalogue.paths("sst")[0])] + parsed
