"""The labelled texts, people's and our own, in the proportions in which the teacher and the student read them."""

import json
import random
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from launch.default_model import corpus, written
from launch.default_model.counterfactuals import Generator, phrases_alone
from launch.default_model.held_out import has_suite_word, is_shown
from phrasewise_core.data.datasets import load_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.io.files import write_text

Record = dict[str, Any]

_REWORDINGS = 16
_ADJECTIVE = re.compile(r".{3,}(?:ful|ous|ive|able|ible|less|ic|ish|ing|ed|al|[^l]y)")


def write_records(path: Path, records: Iterable[Record]) -> str:
    write_text(path, "".join(json.dumps(record) + "\n" for record in records))
    return str(path)


def _public(name: str) -> list[Record]:
    """A public set's texts, with their labels folded to three classes."""
    examples = load_examples(name, TableOptions(), marked=True)
    rows = zip(examples.texts, examples.labels, strict=True)
    return [{"text": text, "label": label.removeprefix("very ")} for text, label in rows]


def _unmarked_tweets() -> list[Record]:
    """SemEval-2013's training tweets that have no marked phrase. Most are neutral, where the marked are positive."""
    marked = set(corpus.texts_of("phrases-tweets:train"))
    return [record for record in _public("semeval2013:train") if record["text"] not in marked]


def for_teacher(folder: Path) -> str:
    """Writes the teacher's files, and returns its `data.train`."""
    draw = random.Random(0).sample
    plain = draw(_unmarked_tweets(), 1500) + draw(_public("sst:train"), 1500) + draw(_public("sst:phrases"), 3000)
    plain += draw(_public("products:train"), 1800)
    own = write_records(folder / "written-both.jsonl", map(written.parse, written.lines("both")))
    public = write_records(folder / "semeval2013-sst-products-train.jsonl", plain)
    return "+".join(["phrases-tweets:train", *["phrases-restaurants:train"] * 2, own, public])


def _allowed(lines: Iterable[str]) -> list[Record]:
    records = map(written.parse, lines)
    return [record for record in records if not (is_shown(record["text"]) or has_suite_word(record["text"]))]


def counterfactuals(count: int, seed: int) -> list[Record]:
    """Rare words fill plain slots as well as signed ones. Otherwise any rare word would look like an opinion."""
    own, words = list(written.lines()), corpus.opinion_words()
    reviews = load_examples("phrases-restaurants:train", TableOptions(), marked=True)
    marked = list(filter(None, map(written.to_line, reviews.texts, [spans or () for spans in reviews.spans])))
    adjectives = {name: [word for word in words[name] if _ADJECTIVE.fullmatch(word)] for name in words}
    generator = Generator(own, adjectives | corpus.plain_words(phrases_alone(own + marked)), seed)
    # People marked shorter phrases in the restaurants' reviews than we did in ours. Rewording keeps their habit.
    reworded = dict.fromkeys(each for line in marked * _REWORDINGS for each in generator.reworded(line))
    return _allowed([*generator.generate(count), *reworded])


def _short_texts() -> list[Record]:
    """Opinion words and marked phrases by themselves, which the teacher often takes for neutral."""
    words = corpus.opinion_words()
    lines = [f"{sign} [{sign}{word}]" for sign, name in (("+", "positive"), ("-", "negative")) for word in words[name]]
    return _allowed(lines + phrases_alone(list(written.lines())))


def for_student(folder: Path, polishing: bool = False) -> str:
    """Writes the student's files, and returns its `data.train`. A source that is named twice is read twice a pass.

    Args:
      folder: Where the files go.
      polishing: Whether they are for the second run, which has other counterfactuals and more, and short texts.
    """
    draw, phrases = random.Random(int(polishing)).sample, _public("sst:phrases")
    plain = _public("products:train") * 2 + draw([each for each in phrases if each["label"] != "neutral"], 8_000)
    # The treebank's neutral sentences are mostly mixed reviews, which is not what our neutral means.
    plain += [record for record in _public("sst:train") if record["label"] != "neutral"]
    plain += draw(_public("semeval2016"), 10_000)
    generated = counterfactuals(110_000 if polishing else 40_000, int(polishing))
    if polishing:
        plain += draw(phrases, 16_000)
        generated += _short_texts()
    files = {
        "written": map(written.parse, written.lines()),
        "counterfactuals": generated,
        "semeval2016-sst-products-train": [record for record in plain if not is_shown(record["text"])],
    }
    paths = [write_records(folder / f"{name}.jsonl", records) for name, records in files.items()]
    tweets, reviews = (3, 8) if polishing else (2, 3)
    return "+".join([*["phrases-tweets:train"] * tweets, *["phrases-restaurants:train"] * reviews, *paths])
