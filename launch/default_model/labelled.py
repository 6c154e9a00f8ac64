"""The labelled texts, people's and our own, in the proportions in which the teacher and the student read them."""

import json
import random
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from launch.default_model import corpus, written
from launch.default_model.counterfactuals import Generator
from launch.default_model.held_out import has_suite_word, is_shown
from phrasewise_core.data.datasets import load_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.io.files import write_text

Record = dict[str, Any]

_COUNTERFACTUALS, _REWORDINGS = 40_000, 16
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


def counterfactuals(count: int) -> list[Record]:
    words = corpus.opinion_words()
    adjectives = {name: [word for word in words[name] if _ADJECTIVE.fullmatch(word)] for name in words}
    generator = Generator(list(written.lines()), adjectives, seed=0)
    # People marked shorter phrases in the restaurants' reviews than we did in ours. Rewording keeps their habit.
    reviews = load_examples("phrases-restaurants:train", TableOptions(), marked=True)
    marked = list(filter(None, map(written.to_line, reviews.texts, [spans or () for spans in reviews.spans])))
    reworded = dict.fromkeys(each for line in marked * _REWORDINGS for each in generator.reworded(line))
    records = map(written.parse, [*generator.generate(count), *reworded])
    return [record for record in records if not (is_shown(record["text"]) or has_suite_word(record["text"]))]


def for_student(folder: Path) -> str:
    """Writes the student's files, and returns its `data.train`. A source that is named twice is read twice a pass."""
    draw = random.Random(0).sample
    polar = [record for record in _public("sst:phrases") if record["label"] != "neutral"]
    plain = _public("products:train") * 2 + draw(polar, 8_000)
    # The treebank's neutral sentences are mostly mixed reviews, which is not what our neutral means.
    plain += [record for record in _public("sst:train") if record["label"] != "neutral"]
    plain += draw(_public("semeval2016"), 10_000)
    plain = [record for record in plain if not is_shown(record["text"])]
    own = write_records(folder / "written.jsonl", map(written.parse, written.lines()))
    generated = write_records(folder / "counterfactuals.jsonl", counterfactuals(_COUNTERFACTUALS))
    public = write_records(folder / "semeval2016-sst-products-train.jsonl", plain)
    return "+".join([*["phrases-tweets:train"] * 2, *["phrases-restaurants:train"] * 3, own, generated, public])
