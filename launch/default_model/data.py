"""The files that the teacher and the student learn from, and how often a pass reads each."""

import random
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from launch import identities
from launch.default_model import corpus, edits, records
from launch.default_model.records import Record, all_public
from launch.held_out import has_suite_word, is_held_out
from phrasewise_core.data import datasets
from phrasewise_core.protocols import Span
from phrasewise_core.text import english

REVIEWS = [f"dmaste-{domain}" for domain in ("beauty", "electronics", "fashion", "home")]
SENTENCES = [f"memd-{domain}" for domain in ("books", "clothing", "hotel", "laptop", "restaurant")]
SENTENCES += ["oats-food", "oats-hotels", "phrases-restaurants"]
MARKED = [*REVIEWS, *SENTENCES, "phrases-tweets"]
STARS = ["stars-electronics", "stars-fashion", "stars-home"]
# Nothing of these two domains is trained on, so that they can stand for a user's.
UNSEEN_MARKED, UNSEEN_STARS = ["dmaste-book", "dmaste-grocery"], ["stars-book", "stars-grocery"]
LABELLED = ["semeval2013", "sst", "products"]
SOURCES = [*MARKED, *STARS, *UNSEEN_MARKED, *UNSEEN_STARS, *LABELLED, "semeval2016", "sentiment140", "imdb", "hu-liu"]

# The files of each run, with how often a pass reads them.
TEACHER = {"marked-sample": 1, "marked-tweets": 1, "written": 1, "labelled-sample": 1, "identities-sample": 1}
STUDENT = {"marked-reviews": 2, "marked-tweets": 3, "written": 2, "labelled": 1, "stars": 1, "low-stars": 3}
STUDENT |= {"films": 1, "edits": 1, "identities": 1, "opinion-words": 1, "numbers": 1}
FINAL = STUDENT | {"rewrites": 1, "marked-tweets": 5, "negative-tweets": 2}

# In these files a phrase's sign depends on what it is about, so the target must stay.
_BY_TARGET = re.compile("amounts|events|implied|literal|opposites|relief|identity")
_DEV_EVERY = 25  # One in so many of our own texts is held out.


def training_names(folder: Path, files: Mapping[str, int]) -> str:
    """`data.train` for `TEACHER`, `STUDENT` or `FINAL`."""
    return "+".join(str(folder / f"{name}.jsonl") for name, times in files.items() for _ in range(times))


def starred(name: str) -> list[Record]:
    """A domain's reviews of one or two stars as negative, and those of four or five as positive."""
    return [record for record in records.public(name) if record.label != "neutral"]


def unseen_stars(split: str) -> dict[str, list[Record]]:
    """The unseen domains' whole reviews. Every other one is `dev`, and the rest are `test`."""
    return {name: starred(name)[split == "test" :: 2] for name in UNSEEN_STARS}


def written_split() -> tuple[dict[str, list[Record]], dict[str, list[Record]]]:
    """Our own texts by file: those to train on, and those held out."""
    own = records.written()
    train = {name: [each for place, each in enumerate(texts) if place % _DEV_EVERY] for name, texts in own.items()}
    return train, {name: texts[::_DEV_EVERY] for name, texts in own.items()}


def _identity_edits(editor: edits.Editor, own: Sequence[Record], real: Sequence[Record]) -> list[Record]:
    """Every identity in plain statements and beside opinions of both signs, and each by itself."""
    terms = sorted({each.term for each in identities.read_identities() if not has_suite_word(each.term)})
    own, real = ([each for each in side if identities.find_identities(each.text)] for side in (own, real))
    swapped = [editor.identities(record) for record in own * 30 + real]
    return swapped + [Record(term, "neutral", ()) for term in terms] * 3


def _edits(editor: edits.Editor, own: Mapping[str, list[Record]], real: Sequence[Record]) -> list[Record]:
    """Marked sentences with other targets, adjectives and names, and joined to plain facts or to one another."""
    draw, edited = random.Random(0), []
    for name, texts in [*own.items(), ("real", real)]:
        for record in [*texts] * (1 if name == "real" else 3):
            other = editor.names(record)
            other = editor.adjectives(other) if draw.random() < 0.7 else other
            other = editor.targets(other) if not _BY_TARGET.match(name) and draw.random() < 0.7 else other
            edited += [other] if other.text != record.text else []
    everything = [record for texts in own.values() for record in texts]
    facts = [record for record in everything if record.label == "neutral"]
    signed = [record for record in [*everything, *real] if record.label in ("negative", "positive")]
    for verdicts, most_facts, count in ((0, 10, 5000), (1, 2, 5000), (1, 10, 1500), (2, 1, 8000)):
        for _ in range(count):
            parts = draw.sample(signed, verdicts) + draw.sample(facts, draw.randint(verdicts < 2, most_facts))
            edited.append(edits.joined(draw.sample(parts, len(parts))))
    return list(dict.fromkeys(edited))


def _rewrites(editor: edits.Editor, marked: Sequence[Record]) -> list[Record]:
    """Marked sentences in forms that real text has too few of: negation, questions, pronouns and lists of targets."""
    short = [record for record in marked if len(record.text) < 110]
    statements = list(filter(edits.statement, short))
    changed: list[Record] = []
    for edit, times in ((edits.as_question, 2), (editor.reported, 8), (editor.with_pronoun, 1)):
        varied = (editor.targets(editor.adjectives(record)) for record in statements * times)
        changed += map(edit, [*statements, *varied])
    for edit, times in ((editor.negated, 4), (editor.listed, 1), (editor.strangers, 6)):
        changed += [other for record in short * times if (other := edit(record)) != record]
    # An edit may have taken a target's only word.
    whole = (each for each in changed if all(len(set(span.target or (0, 1))) == 2 for span in each.spans or ()))
    return list(dict.fromkeys(whole))


def _complaint_words(marked: Iterable[Record]) -> set[str]:
    """The words of content in negative phrases and their targets."""
    counts: Counter[str] = Counter()
    for record in marked:
        for span in (span for span in record.spans or () if span.label == "negative"):
            words = f"{record.text[span.start : span.end]} {record.text[slice(*span.target or (0, 0))]}"
            counts.update(re.findall("[a-z]{3,}", words.lower()))
    return {word for word, count in counts.items() if count > 1} - english.STOP_WORDS


def bare_numbers(texts: Iterable[str]) -> list[Record]:
    """The numbers, prices, times and dates of some texts, each by itself: a cell that holds one gives no verdict."""
    numbers = (number for text in texts for number in re.findall(r"(?<!\S)[$#]?\d+(?:[-,.:]\d+)*(?!\S)", text))
    return [Record(number, "neutral", ()) for number in dict.fromkeys(numbers)]


def _files() -> dict[str, list[Record]]:
    draw = random.Random(0).sample
    reviews, sentences, tweets = (all_public(names, "train") for names in (REVIEWS, SENTENCES, ["phrases-tweets"]))
    by_file = written_split()[0]
    own = [record for texts in by_file.values() for record in texts]
    marked_tweets = {record.text for record in tweets}
    plain_tweets = [record for record in all_public(["semeval2013"], "train") if record.text not in marked_tweets]
    later_tweets, products = all_public(["semeval2016"]), all_public(["products"], "train")
    # The treebank's neutral sentences are mostly mixed reviews, which is not what our neutral means.
    films, phrases = (
        [each for each in all_public(["sst"], part) if each.label != "neutral"] for part in ("train", "phrases")
    )
    stars = [record for name in STARS for record in starred(name)]
    low, high = ([each for each in stars if each.label == label] for label in ("negative", "positive"))
    every_review = [text for name in STARS for text, _ in datasets.read_stars(name)]
    imdb = [Record(text, "positive" if sign > 0 else "negative") for text, sign in corpus.shuffled("imdb") if sign]

    signs = corpus.opinion_words()
    editor = edits.Editor([*reviews, *sentences, *own], [each.text for each in imdb + stars], signs)
    with_identities = _identity_edits(editor, own, [*reviews, *sentences, *tweets, *plain_tweets, *later_tweets])
    words = {word: "positive" if sign > 0 else "negative" for word, sign in signs.items() if not has_suite_word(word)}
    unlabelled = map(Record, corpus.choose(every_review, _complaint_words([*reviews, *sentences, *own])))
    labelled_sample = products + draw(plain_tweets + later_tweets, 6000) + draw(films, 1500) + draw(phrases, 1500)
    return {
        "marked-reviews": reviews + sentences,
        "marked-sample": draw(reviews, 1200) + draw(sentences, 9000),
        "marked-tweets": tweets,
        "written": own,
        "labelled-sample": labelled_sample + draw(low, 300) + draw(high, 300),
        "identities-sample": draw(with_identities, 1200),
        "labelled": plain_tweets + later_tweets + products * 2 + films + draw(phrases, 15_000),
        "stars": stars,
        "low-stars": low,
        "films": [record for record in imdb if len(record.text) < 620],
        "edits": _edits(editor, by_file, sentences),
        "identities": with_identities,
        "opinion-words": [Record(word, name, (Span(0, len(word), name),)) for word, name in words.items()],
        "numbers": bare_numbers(every_review),
        "corpus": list(dict.fromkeys(map(editor.identities, unlabelled))),
        "rewrites": _rewrites(editor, [*sentences, *own]),
        "negative-tweets": [record for record in plain_tweets + later_tweets if record.label == "negative"],
    }


def write_files(folder: Path) -> None:
    """Writes every file, less the texts that are held out or scored on. `dev.jsonl` comes last."""
    scored = [record for split in ("dev", "test") for record in all_public([*MARKED, *UNSEEN_MARKED, *LABELLED], split)]
    scored += [record for texts in written_split()[1].values() for record in texts]
    excluded = {record.text.casefold() for record in scored if " " in record.text}
    for name, texts in _files().items():
        kept = (each for each in texts if each.text.casefold() not in excluded and not is_held_out(each.text))
        records.write(folder / f"{name}.jsonl", kept)
    whole = [record for texts in unseen_stars("dev").values() for record in texts[:1000]]
    dev = all_public([*MARKED, *UNSEEN_MARKED, "products"], "dev")
    records.write(folder / "dev-sample.jsonl", dev[::20])  # Enough for the teacher, which reads slowly.
    records.write(folder / "dev.jsonl", dev + whole)
