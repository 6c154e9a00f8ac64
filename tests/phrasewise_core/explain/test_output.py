import csv
import dataclasses
import gzip
import json

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from phrasewise_core import UserError
from phrasewise_core.explain import formats, output, pages, workbooks
from phrasewise_core.protocols import KeyPhrase, Target

TEXT = "=soup <b>not worth it</b>, nice view"
EVERY = ("text", "jsonl", "json", "csv", "tsv", "xlsx", "html")


@dataclasses.dataclass(frozen=True)
class Found(pages.Drawable):
    @property
    def phrases(self):
        return self.key_phrases


FOUND = Found(
    TEXT,
    "negative",
    {"negative": 0.75, "positive": 0.25},
    key_phrases=[
        KeyPhrase("not worth it", 9, 21, "negative", -1.7, [Target("soup", 1, 5)]),
        KeyPhrase("nice", 27, 31, "positive", 0.5),
    ],
)


@pytest.fixture
def write(tmp_path):
    def to(name, columns=("id", "review"), cells=("007", TEXT), rows=1, **options):
        results = output.Results(columns, ("negative", "positive"), [(list(cells), FOUND)] * rows, **options)
        output.write(tmp_path / name, formats.choose(name, EVERY), results)
        return tmp_path / name

    return to


@pytest.mark.parametrize("name", ["o.csv", "o.TSV", "o.csv.gz"])
def test_a_sheet_has_the_users_columns_and_the_phrases(write, name):
    content = write(name).read_bytes()
    lines = (gzip.decompress(content) if name.endswith(".gz") else content).decode().splitlines()
    assert list(csv.reader(lines, delimiter="\t" if "TSV" in name else ",")) == [
        ["id", "review", "predicted_label", "p_negative", "p_positive", "positive_phrases", "negative_phrases"],
        ["007", "'" + TEXT, "negative", "0.7500000", "0.2500000", "nice", "not worth it"],
    ]


def test_records_keep_every_column_even_of_the_same_name(write):
    (record,) = json.loads(write("o.json", ["id", "id", "", "id_2"], "abcd").read_text())
    assert record["columns"] == {"id": "a", "id_2_2": "b", "column_3": "c", "id_2": "d"}
    assert record["key_phrases"][0]["target"] == {"text": "soup", "start": 1, "end": 5}
    assert json.loads(write("none.json", rows=0).read_text()) == []
    assert "columns" not in json.loads(write("o.jsonl", explain=False).read_text())


def test_a_line_and_a_page_mark_the_key_phrases_and_targets_without_colour(write):
    line = "negative (75%)  =soup <b>[not worth it → soup]-1.70</b>, [nice]+0.50 view  | id: 007\n"
    assert write("o.txt").read_text() == line
    page = write("o.html", cells=["<i>", TEXT]).read_text()
    assert "&lt;b&gt;<mark" in page and "not worth it <small>→ soup</small></mark>" in page and "id: &lt;i&gt;" in page
    assert write("many.html", rows=100).stat().st_size < 60_000


def test_a_subclass_draws_itself_with_its_units_on_request():
    assert "<mark" in FOUND._repr_html_() and "<small>-1.70" not in FOUND._repr_html_()
    assert "<small>-1.70" in FOUND.details()._repr_html_()
    assert str(FOUND.details()) == "negative (75%)  [not worth it]-1.70 [nice]+0.50"


def test_a_workbook_holds_text_as_text_and_probabilities_as_numbers(write):
    cells = ["=1+1", "#N/A", "007", "bell\x07 \ufffe\ud83d", "a_x000D_b\r\nc", "x" * 32_767]
    _, row = openpyxl.load_workbook(write("o.xlsx", list("abcdef"), cells)).active.rows
    assert [cell.data_type for cell in row[:8]] == [*"sssssss", "n"]
    assert [unescape(cell.value) for cell in row[:6]] == cells
    assert [cell.value for cell in row[6:]] == ["negative", 0.75, 0.25, "nice", "not worth it"]


@pytest.mark.parametrize(("cell", "rows", "message"), [("😀" * 16_384, 1, "row 2.*32,767"), ("a", 3, "row 4.*3 rows")])
def test_what_a_workbook_cannot_hold_is_refused_and_nothing_is_left(write, tmp_path, monkeypatch, cell, rows, message):
    monkeypatch.setattr(workbooks, "MAX_ROWS", 3)
    with pytest.raises(UserError, match=message):
        write("o.xlsx", ["text"], [cell], rows)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "stated", "expected"),
    [
        ("", "", "text"),
        ("/dev/stdout", "csv", "csv"),
        ("o.txt", "csv", "csv"),
        ("o.2024", "", "text"),
        ("o.ndjson.gz", "", "jsonl"),
        ("o.json", "jsonl", "jsonl"),
        ("o.scores", "csv", "csv"),
    ],
)
def test_the_extension_or_the_flag_gives_the_format(name, stated, expected):
    assert formats.choose(name, EVERY, stated) == expected


@pytest.mark.parametrize(
    ("name", "stated"),
    [("o.xls", ""), ("o.cvs", ""), ("o.pdf", "html"), ("o.xlsx", "csv"), ("o.xlsx.gz", ""), ("", "xlsx"), ("o", "xml")],
)
def test_a_name_that_promises_another_format_is_refused(name, stated):
    with pytest.raises(UserError):
        formats.choose(name, EVERY, stated)
