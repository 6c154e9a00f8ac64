"""The default model's own texts and edits: they are well formed, and hold nothing that we show or test on."""

import re
from pathlib import Path

import pytest

from launch import held_out
from launch.default_model import edits, records
from phrasewise_core.protocols import Span

ROOT = Path(__file__).parents[2]
SIGNS = {"sturdy": 1, "flimsy": -1}


def marks(record):
    return [
        (record.text[span.start : span.end], span.label, span.target and record.text[slice(*span.target)])
        for span in record.spans
    ]


def test_a_line_becomes_a_record_with_offsets():
    spans = Span(8, 19, "negative", (4, 7)), Span(21, 25, "positive")
    assert records.parse("? The {lid} [-never shuts]1, [+nice] though") == (
        "The lid never shuts, nice though",
        "",
        spans,
    )
    with pytest.raises(ValueError, match="Malformed"):
        records.parse("+ [+good]2 {thing}")


def test_edits_move_the_marks_with_their_words():
    record = records.parse("- The {lid} and the {base} [-both wobble]12")
    assert marks(edits.replaced(record, 4, 7, "glass door")) == [
        ("both wobble", "negative", "glass door"),
        ("both wobble", "negative", "base"),
    ]
    longer = edits.joined([records.parse("0 It came on Monday"), record])
    assert (longer.label, marks(longer)) == ("negative", marks(record))
    assert edits.joined([record, records.parse("+ [+Lovely]")]).label == ""


@pytest.mark.parametrize(
    ("text", "near"),
    [
        ("We ate there. The soup was not worth the wait!", True),
        ("The stew wasn't worth the wait.", True),
        ("I really wish these seats were more comfortable", True),
        ("The seats fold flat.", False),
    ],
)
def test_near_copies_are_held_out(text, near):
    assert held_out.is_held_out(text) == near


def test_no_text_of_ours_is_near_a_shown_sentence_or_uses_the_suite_s_words():
    own = [record.text for texts in records.written().values() for record in texts]
    own += (ROOT / "jsc_jax" / "exact" / "train" / "rehearsal.txt").read_text("utf-8").splitlines()
    assert held_out.has_suite_word("A splendid gazebo.")
    assert [text for text in own if held_out.has_suite_word(text) or held_out.is_held_out(text)] == []


def test_the_docs_show_no_training_text():
    pages = "\n".join(path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    shown = {text.lower().strip(".") for text in re.findall(r'"([^"\n]+ [^"\n]+ [^"\n]+)"', pages)}
    assert shown and not shown & {
        each.text.lower().strip(".") for texts in records.written().values() for each in texts
    }


def test_a_statement_is_rewritten_with_its_marks():
    record = records.parse("+ The {lid} is [+sturdy]1.")
    editor = edits.Editor([records.parse("+ a [+fine]1 {hinge}")], ["very sturdy, very flimsy"] * 6, SIGNS)
    question, negated, listed, apart = (
        edit(record) for edit in (edits.as_question, editor.negated, editor.listed, editor.with_pronoun)
    )
    assert question.text == "Isn't the lid sturdy?" and apart.text.endswith(" the lid. It is sturdy.")
    assert marks(question) == marks(apart) == marks(record)
    ((phrase, label, target),) = marks(negated)
    assert re.fullmatch(r".*(not|n't|never)\b.* flimsy", phrase) and (label, target) == ("positive", "lid")
    assert marks(listed) == [("sturdy", "positive", "lid"), ("sturdy", "positive", "hinge")] and " are " in listed.text
    reported = [editor.reported(record) for _ in range(20)]
    assert {(each.label, len(each.spans), marks(each)[-1]) for each in reported} == {
        ("positive", 1, ("sturdy", "positive", "lid")),
        ("negative", 2, ("sturdy", "negative", "lid")),
    }
