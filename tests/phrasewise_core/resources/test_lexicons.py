import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasewise_core.errors import UserError
from phrasewise_core.pretrain import pmi
from phrasewise_core.resources.lexicon import Entry, Lexicon, read_lexicon, write_lexicon
from phrasewise_core.text.seeds import SEEDS, seed_polarity, strip_seeds

ENTRIES = [Entry("must see", 2.5, 7), Entry("=dull", -1.0, 0)]


def test_a_written_lexicon_reads_back(tmp_path):
    write_lexicon(ENTRIES, tmp_path / "a.tsv")
    assert read_lexicon(tmp_path / "a.tsv") == ENTRIES
    assert "\n=" not in (tmp_path / "a.tsv").read_text()


@pytest.mark.parametrize(
    "content",
    ["must see,2.5,7\n=dull,-1\n", "My list\n\nScore;Phrase;Count\n2,5;must see;7\n;;\n-1;=dull;\n"],
)
def test_typed_lexicons(tmp_path, content):
    (tmp_path / "a.csv").write_text(content)
    assert read_lexicon(tmp_path / "a.csv") == ENTRIES


def test_a_spreadsheet_s_thousands_are_read_and_its_totals_refused(tmp_path):
    (tmp_path / "a.tsv").write_text("good\t2\t1,200\nbad\t-0.5\t3.000\n")
    assert [entry.occurrences for entry in read_lexicon(tmp_path / "a.tsv")] == [1200, 3000]
    (tmp_path / "a.tsv").write_text("good\t2\nbad\t-0.5\nTotal\t1.5\n")
    with pytest.raises(UserError, match="line 3.*totals"):
        read_lexicon(tmp_path / "a.tsv")


@given(st.lists(st.sampled_from(["a", " ", "\t", ",", "\n", '"', "1", "-2.5", "nan", "1e99", "score", "²", "\r"])))
def test_any_lexicon_loads_or_is_refused(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "fuzzed.tsv"
    path.write_text("".join(pieces))
    try:
        lexicon = Lexicon.from_entries(read_lexicon(path), "tweet")
    except UserError as error:
        assert str(path) in str(error)
    else:
        assert all(math.isfinite(entry.score) for entry in lexicon.entries())


def test_pmi_takes_labels_from_seeds_and_drops_the_seeds():
    rows = [("must see #happy", None)] * 30 + [("must see #sad", None)] * 10 + [("so dull :(", None)] * 20
    found = {entry.phrase: entry for entry in pmi.learn_lexicon(rows, "treebank", SEEDS, 2, 6).entries()}
    assert set(found) == {"must", "see", "must see", "so", "dull", "so dull"}
    assert found["must see"].score == pytest.approx(math.log(3), abs=0.1)
    assert found["must see"].occurrences == 40
    assert found["so dull"].score < -2


def test_seeds_in_running_text():
    assert [seed_polarity(text) for text in ("ok :)", "#Fail", "a😍 :(", "#goodbye")] == [1, -1, 0, 0]
    assert strip_seeds("fine😍 #happy #goodbye").split() == ["fine", "#goodbye"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("quit\tnegative\t1\nquit\tpositive\t0\nglee\tpositive\t1\n", [("quit", -1, 0), ("glee", 1, 0)]),
        ("word,sentiment,flag\nquit,fear,1\nquit,negative,1\nquit,positive,0\n", [("quit", -1, 0)]),
        ("glee\t1.5\t30\t4\nquit\t-2\t0\t9\n", [("glee", 1.5, 34), ("quit", -2, 9)]),
        ("glee\t1.5\t1.0\t[1, 2]\nquit\t-2\t0.5\t[-2, -2]\n", [("glee", 1.5, 0), ("quit", -2, 0)]),
        ("glee|pos\nquit|NEG\n", [("glee", 1, 0), ("quit", -1, 0)]),
    ],
)
def test_published_layouts_are_read_as_their_makers_meant(tmp_path, content, expected):
    (tmp_path / "a.txt").write_text(content)
    assert read_lexicon(tmp_path / "a.txt") == expected


@pytest.mark.parametrize(
    "content",
    [
        "!|0\nso good|22935\nso bad|18235\n",
        "phrase ids|sentiment values\n0|0.5\n1|0.44\n",
        "the\t5000\nof\t300\nto\t300\n",
        "quit\tpositive\t0\n",
        "glee\t1.5\t0.250\n",
        "glee\t1.5\t3\t4\t5\n",
    ],
)
def test_other_columns_are_refused_with_those_expected(tmp_path, content):
    (tmp_path / "a.txt").write_text(content)
    with pytest.raises(UserError, match="columns are a phrase, a score"):
        read_lexicon(tmp_path / "a.txt")
