"""Turning the published files of marked phrases into our JSON Lines."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from phrasewise_core.io.files import read_lines
from phrasewise_core.text.labels import standard_name

# Some of the published ids were rounded, so they match only without their last digits.
_UNSURE_DIGITS = 3


def _offsets(text: str, first: int, last: int) -> dict[str, int]:
    """The code points from one white-space word to another, both included. IndexError if the text lacks either."""
    words = list(re.finditer(r"\S+", text))
    return {"start": words[first].start(), "end": words[last].end()}


def _json_lines(records: Iterable[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def marked_tweets(paths: Sequence[Path]) -> bytes:
    """Joins SemEval-2013's task 2 A (id, user, first word, last word, label) to the tweets of task 2 B.

    A tweet is left out if its words cannot be counted for sure: it has a run of spaces, or a mark lies past its end.
    Of a repeated tweet, the last label is kept.
    """
    marks: defaultdict[str, dict[tuple[int, int, str], None]] = defaultdict(dict)
    for _, line in read_lines(paths[0]):
        tweet, _, first, last, label = line.split("\t")[:5]
        marks[tweet[:-_UNSURE_DIGITS]][int(first), int(last), label] = None
    rows = (line.split("\t", 3) for _, line in read_lines(paths[1]))
    tweets = {tweet[:-_UNSURE_DIGITS]: (label, text.strip()) for tweet, _, label, text in rows}
    records = []
    for tweet, own in marks.items():
        label, text = tweets.get(tweet, ("", ""))
        if "  " not in text and all(end < len(text.split()) for _, end, _ in own):
            spans = [_offsets(text, start, end) | {"label": sign} for start, end, sign in own]
            records.append({"text": text, "label": label, "spans": spans})
    return _json_lines(records)


def opinion_triplets(paths: Sequence[Path]) -> bytes:
    """Converts lines such as `The soup was cold####[([1], [3], 'NEG')]`: a target's words, an opinion's, a label."""
    records = []
    for _, line in read_lines(paths[0]):
        text, triplets = line.split("####")
        spans = [
            _offsets(text, words[0], words[-1])
            | {"label": standard_name(label), "target": _offsets(text, target[0], target[-1])}
            for target, words, label in ast.literal_eval(triplets)
        ]
        records.append({"text": text, "spans": spans})
    return _json_lines(records)


CONVERSIONS: dict[str, Callable[[Sequence[Path]], bytes]] = {
    "marked_tweets": marked_tweets,
    "opinion_triplets": opinion_triplets,
}
