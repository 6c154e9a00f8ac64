"""Turning the published files of marked phrases and starred reviews into ours."""

import ast
import gzip
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from phrasewise_core.io.files import read_lines
from phrasewise_core.text.english import CLITIC
from phrasewise_core.text.labels import standard_name

# Some of the published ids were rounded, so they match only without their last digits.
_UNSURE_DIGITS = 3
# The spaces that a tokeniser added: before closing punctuation and clitics, and after ( and $.
_ADDED_SPACE = re.compile(
    rf" (?=(?:[.,!?:;)%]+|n't|' ?(?:t|{CLITIC}))(?!\S))|(?<= ') (?=(?:t|{CLITIC})(?!\S))|(?<=(?<!\S)[($]) ",
    re.IGNORECASE,
)

# A phrase's words, its target's, its label and its category. Words are given by their places.
MarkedWords = tuple[range, range, str, str]


def _offsets(text: str, first: int, last: int) -> dict[str, int]:
    """The code points from one white-space word to another, both included. IndexError if the text lacks either."""
    words = list(re.finditer(r"\S+", text))
    return {"start": words[first].start(), "end": words[last].end()}


def _json_lines(records: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def marked_tweets(marks_file: Path, tweets_file: Path) -> bytes:
    """Joins SemEval-2013's task 2 A (id, user, first word, last word, label) to the tweets of task 2 B.

    A tweet is left out if its words cannot be counted for sure: it has a run of spaces, or a mark lies past its end.
    Of a repeated tweet, the last label is kept.
    """
    marks: defaultdict[str, dict[tuple[int, int, str], None]] = defaultdict(dict)
    for _, line in read_lines(marks_file):
        tweet, _, first, last, label = line.split("\t")[:5]
        marks[tweet[:-_UNSURE_DIGITS]][int(first), int(last), label] = None
    rows = (line.split("\t", 3) for _, line in read_lines(tweets_file))
    tweets = {tweet[:-_UNSURE_DIGITS]: (label, text.strip()) for tweet, _, label, text in rows}
    records = []
    for tweet, own in marks.items():
        label, text = tweets.get(tweet, ("", ""))
        if "  " not in text and all(end < len(text.split()) for _, end, _ in own):
            spans = [_offsets(text, start, end) | {"label": sign} for start, end, sign in own]
            records.append({"text": text, "label": label, "spans": spans})
    return _json_lines(records)


def opinion_triplets(path: Path) -> bytes:
    """Converts lines such as `The soup was cold####[([1], [3], 'NEG')]`: a target's words, an opinion's, a label."""
    records = []
    for _, line in read_lines(path):
        text, triplets = line.split("####")
        spans = [
            _offsets(text, words[0], words[-1])
            | {"label": standard_name(label), "target": _offsets(text, target[0], target[-1])}
            for target, words, label in ast.literal_eval(triplets)
        ]
        records.append({"text": text, "spans": spans})
    return _json_lines(records)


def _as_typed(words: Sequence[str]) -> str:
    """Joins tokenised words as a person would type them."""
    return _ADDED_SPACE.sub("", " ".join(words))


def _marked_review(words: Sequence[str], marks: Iterable[MarkedWords]) -> dict[str, Any]:
    """A record with the text as typed, and with each mark's words turned into offsets in it."""
    text, starts, stop = _as_typed(words), [], 0
    for word in words:
        starts.append(text.index(word, stop))
        stop = starts[-1] + len(word)

    def offsets(places: range) -> dict[str, int]:
        return {"start": starts[places[0]], "end": starts[places[-1]] + len(words[places[-1]])}

    spans = [
        offsets(phrase)
        | {"label": standard_name(label)}
        | ({"target": offsets(target)} if target else {})
        | ({"category": category.lower()} if category else {})
        for phrase, target, label, category in sorted(dict.fromkeys(marks), key=lambda mark: (mark[0][0], mark[0][-1]))
    ]
    return {"text": text, "spans": spans}


def dmaste(path: Path) -> bytes:
    """Converts lines such as `Very dull knife####[([2], [0, 1], 'NEG')]`, with first and last words. -1 is none."""

    def places(ends: Sequence[int]) -> range:
        return range(ends[0], ends[-1] + 1) if ends[0] >= 0 else range(0)

    records = []
    for _, line in read_lines(path):
        text, triplets = line.split("####")[:2]
        marks = [(places(phrase), places(target), label, "") for target, phrase, label in ast.literal_eval(triplets)]
        records.append(_marked_review(text.split(), marks))
    return _json_lines(records)


def memd(path: Path) -> bytes:
    """Converts MEMD's JSON. A sentence is left out if one of its opinions has no words."""

    def places(part: dict[str, int]) -> range:
        return range(part["from"], part["to"]) if part["from"] >= 0 else range(0)

    records = []
    for sentence in json.loads(path.read_bytes()):
        marks = [
            (places(each["opinion"]), places(each["aspect"]), each["sentiment"], each["category"])
            for each in sentence["quadruples"]
        ]
        if all(phrase for phrase, *_ in marks):
            records.append(_marked_review(sentence["raw_words"].split(), marks))
    return _json_lines(records)


def oats(path: Path) -> bytes:
    """Converts lines such as `Stale nuts####[['nuts', 'food quality', 'negative', 'Stale']]`. NULL is no target.

    A sentence is left out if it was never marked, or if one of its strings does not stand in it exactly once.
    """
    records = []
    for _, line in read_lines(path):
        text, quadruples = line.split("####")
        words, marks = text.split(), []
        for target, category, label, phrase in ast.literal_eval(quadruples):
            mark = _only_place(phrase, words), _only_place(target, words), label, category.replace(" ", "#")
            marks.append(mark if mark[0] and (mark[1] or target == "NULL") and standard_name(label) else None)
        if marks and all(marks):
            records.append(_marked_review(words, filter(None, marks)))
    return _json_lines(records)


def _only_place(string: str, words: list[str]) -> range:
    """The places of a string's words. It is empty unless they stand among `words` exactly once."""
    wanted = string.split()
    starts = [start for start in range(len(words)) if words[start : start + len(wanted)] == wanted]
    return range(starts[0], starts[0] + len(wanted)) if len(starts) == 1 else range(0)


def stars(path: Path, *marked_files: Path) -> bytes:
    """Converts lines such as `2 #### It leaks .` to a gzipped table, less the reviews that a marked set has."""
    marked = {json.loads(line)["text"].replace(" ", "") for file in marked_files for _, line in read_lines(file)}
    rows = (line.split("####", 1) for _, line in read_lines(path))
    reviews = ((rating.strip(), _as_typed(text.split())) for rating, text in rows)
    kept = (f"{rating}\t{text}\n" for rating, text in reviews if text and text.replace(" ", "") not in marked)
    return gzip.compress("".join(["stars\ttext\n", *kept]).encode(), mtime=0)


CONVERSIONS: dict[str, Callable[..., bytes]] = {
    each.__name__: each for each in (marked_tweets, opinion_triplets, dmaste, memd, oats, stars)
}
