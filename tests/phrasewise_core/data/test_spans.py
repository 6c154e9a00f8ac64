import json

import pytest

from phrasewise_core.data.datasets import load_examples, split_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.errors import UserError
from phrasewise_core.io.files import value_hash
from phrasewise_core.protocols import Span
from phrasewise_core.text.labels import choose_classes

COLD = {"start": 9, "end": 13, "label": "NEG", "target": {"start": 0, "end": 4}}
ROWS = [
    {"text": "soup was cold", "spans": [COLD]},
    {"text": "😀 nice", "label": "positive", "spans": [{"start": 2.0, "end": "6", "label": "positive"}]},
    {"text": "a room", "label": "neutral", "spans": []},
    {"text": "awful", "label": "negative"},
]


@pytest.fixture
def load(tmp_path):
    def call(rows, marked=True):
        (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return load_examples(str(tmp_path / "a.jsonl"), TableOptions(), marked)

    return call


def test_spans_stand_beside_their_texts(load):
    found = load(ROWS)
    assert found.spans == [(Span(9, 13, "negative", (0, 4)),), (Span(2, 6, "positive"),), (), None]
    assert choose_classes(found.labels, 0) == ("negative", "neutral", "positive")
    assert found.within(["negative", "positive"]).numbers(["negative", "positive"]).tolist() == [-1, 1, 0]


def test_spans_follow_their_texts_through_a_split(load):
    found = load([row | {"text": row["text"] + "!" * n} for n in range(5) for row in ROWS])
    own = dict(zip(found.texts, found.spans, strict=True))
    splits = split_examples(found + found, {"test": found.keep([True] * 2)}, ["negative", "positive"], 0.2)
    assert len(splits["train"]) + len(splits["dev"]) == 2 * (15 - 2)
    for split in splits.values():
        assert split.spans == [own[text] for text in split.texts]


def test_rows_without_a_label_are_kept_only_on_request(load):
    found = load(ROWS, marked=False)
    assert (len(found), dict(found.skipped)) == (3, {"without a label": 1})
    assert load(ROWS[:1]).labels == [""]
    with pytest.raises(UserError, match="spans but no label"):
        load(ROWS[:1], marked=False)


def test_a_label_that_first_appears_late_is_read(load):
    assert load([ROWS[0]] * 1500 + [ROWS[3]]).labels[-1] == "negative"


def test_only_marks_of_polarity_change_the_hash(load):
    names = [ROWS[3] | {"spans": [{"start": 0, "end": 5, "label": "PERSON"}]}, ROWS[2]]
    assert load(names, marked=False).hash == value_hash([["awful", "a room"], ["negative", "neutral"]])
    assert load(ROWS[:1]).hash != load([ROWS[0] | {"spans": [COLD | {"start": 5}]}]).hash


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"end": 14}, "span from 9 to 14 lies outside"),
        ({"start": -1}, "lies outside"),
        ({"end": 9}, "is empty"),
        ({"start": 9.5}, "whole numbers"),
        ({"label": "cold"}, "has the label 'cold'"),
        ({"target": {"start": 0, "end": 99}}, "target from 0 to 99 lies outside"),
    ],
)
def test_a_bad_span_names_its_line(load, change, message):
    with pytest.raises(UserError, match=f"line 2: .*{message}"):
        load([ROWS[1], ROWS[0] | {"spans": [COLD | change]}])
