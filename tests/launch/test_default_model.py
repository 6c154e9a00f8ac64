"""The default model's own texts: they are well formed, and hold nothing that we show or test on."""

import csv
import re
from pathlib import Path

import pytest

from launch.default_model import counterfactuals, held_out, written

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def texts():
    lines = list(written.lines())
    generated = counterfactuals.Generator(lines, {}, seed=0).generate(3000)
    return [[written.parse(line)["text"] for line in each] for each in (lines, generated)]


def test_a_line_becomes_a_record_with_offsets():
    assert written.parse("? The {lid} [-never shuts]1, [+nice] though") == {
        "text": "The lid never shuts, nice though",
        "label": "",
        "spans": [
            {"start": 8, "end": 19, "label": "negative", "target": {"start": 4, "end": 7}},
            {"start": 21, "end": 25, "label": "positive"},
        ],
    }
    with pytest.raises(ValueError, match="Malformed"):
        written.parse("+ [+good]2 {thing}")


def test_no_text_frame_or_slot_uses_the_suite_s_words_or_a_shown_sentence(texts):
    assert held_out.has_suite_word("A splendid gazebo.") and held_out.is_shown("My cousin is tall.")
    own = [
        *texts[0],
        *counterfactuals.frames(),
        *(word for words in counterfactuals.slots().values() for word in words),
    ]
    assert [text for text in own if held_out.has_suite_word(text) or held_out.is_shown(text)] == []


def test_the_docs_and_the_example_file_show_no_training_text(texts):
    pages = "\n".join(path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
    with open(ROOT / "examples" / "customers.csv", encoding="utf-8") as stream:
        shown = {cell for row in csv.reader(stream) for cell in row} | set(
            re.findall(r'"([^"\n]+ [^"\n]+ [^"\n]+)"', pages)
        )
    assert {text.lower().strip(".") for text in shown} & {
        text.lower().strip(".") for each in texts for text in each
    } == set()
