import csv
import dataclasses
import datetime
import gzip
import json

import numpy as np
import openpyxl
import pandas
import pyarrow.parquet
import pytest
from openpyxl.utils.escape import unescape

from phrasewise_core import UserError
from phrasewise_core.data.tables import Layout, Table, TableOptions, open_table
from phrasewise_core.explain import formats, output, pages, workbooks
from phrasewise_core.predict.batch import Batch, KeyPhraseColumns
from phrasewise_core.protocols import KeyPhrase, Target

TEXT = "=soup <b>not worth it</b>, nice view"
CLASSES = ("negative", "positive")
EVERY = output.FORMATS
ADDED = "predicted_label p_negative p_positive positive_phrases negative_phrases polarity mixed reason".split()  # noqa: SIM905
KEY_PHRASES = [
    KeyPhrase("not worth it", 9, 21, "negative", -1.7, [Target("soup", 1, 5), Target("view", 32, 36)]),
    KeyPhrase("nice", 27, 31, "positive", 0.5),
]


@dataclasses.dataclass(frozen=True)
class Found(pages.Drawable):
    @property
    def phrases(self):
        return self.key_phrases


BATCH = Batch(
    [TEXT], CLASSES, np.array([[0.75, 0.25]]), KeyPhraseColumns.of([KEY_PHRASES]), lambda _, **fields: Found(**fields)
)
(FOUND,) = BATCH


def write_table(path, table, **options):
    """Writes the same prediction for every text of a table, each in a batch of its own."""
    texts = list(table.texts())
    output.write(
        path, formats.choose(path, EVERY), output.Results(table, CLASSES, [BATCH] * len(texts), texts, **options)
    )
    return path


def convert(source, name, **options):
    with open_table(source, TableOptions(**options), labelled=False) as table:
        return write_table(source.with_name(name), table)


@pytest.fixture
def write(tmp_path):
    def to(name, columns=("id", "review"), cells=("007", TEXT), rows=1, **options):
        table = Table("t", Layout(list(columns), (0,), None, 1), enumerate([list(cells)] * rows))
        return write_table(tmp_path / name, table, **options)

    return to


@pytest.mark.parametrize("name", ["o.csv", "o.TSV", "o.csv.gz"])
def test_a_sheet_has_the_users_columns_and_the_phrases(write, name):
    content = write(name, ["reason", "review"]).read_bytes()
    lines = (gzip.decompress(content) if name.endswith(".gz") else content).decode().splitlines()
    assert list(csv.reader(lines, delimiter="\t" if "TSV" in name else ",")) == [
        ["input_reason", "review", *ADDED],
        ["007", "'" + TEXT, "negative", "0.7500000", "0.2500000", "nice", "not worth it", "-0.5000000", "true", ""],
    ]


def test_only_what_would_run_as_a_formula_is_guarded(tmp_path):
    guarded, plain = (
        ["=1", "+a", "-a", "@a", " =1", "\u00a0=1", "\ta", "'=1", "-1+1"],
        ["-1.5", "+2e3", "a=1", "'a", ""],
    )
    output.write_delimited(tmp_path / "o.csv", [guarded + plain], "csv", for_spreadsheet=True)
    (row,) = csv.reader((tmp_path / "o.csv").read_text("utf-8").removeprefix("\ufeff").splitlines())
    assert row == ["'" + cell for cell in guarded] + plain


@pytest.mark.parametrize(("encoding", "start"), [("utf-8", b"id"), ("utf-8-sig", b"\xef\xbb\xbfid")])
def test_a_csv_that_came_from_a_spreadsheet_goes_back_with_a_byte_order_mark(tmp_path, encoding, start):
    (tmp_path / "in.csv").write_text("id,text\n1,A fine café\n", encoding)
    assert convert(tmp_path / "in.csv", "o.csv").read_bytes().startswith(start)


def test_extra_fields_are_lists_where_the_format_has_them(write):
    extra = {"complaints": [["soup", "wait"], []]}
    assert [json.loads(line)["complaints"] for line in write("o.jsonl", rows=2, extra=extra).open()] == extra[
        "complaints"
    ]
    assert pyarrow.parquet.read_table(write("o.parquet", rows=2, extra=extra)).to_pydict().items() >= extra.items()
    assert [row["complaints"] for row in csv.DictReader(write("o.csv", rows=2, extra=extra).open())] == [
        "soup; wait",
        "",
    ]


def test_each_answer_of_a_survey_names_its_question(tmp_path):
    (tmp_path / "in.csv").write_text("id,Best?,Worst?\n1,the view,the soup\n2,,the bill\n")
    table, records = (
        convert(tmp_path / "in.csv", name, text_column=["Best?", "Worst?"]) for name in ("o.csv", "o.json")
    )
    expected = [("1", "Best?"), ("1", "Worst?"), ("2", "Worst?")]
    assert [(row["id"], row["question"]) for row in csv.DictReader(table.open())] == expected
    assert [(each["columns"]["id"], each["question"]) for each in json.loads(records.read_text())] == expected


def test_a_workbooks_cells_keep_their_types_and_formats(tmp_path):
    values = [2134, "02134", 0.25, datetime.datetime(2024, 3, 5), 123456789012345, True, None, "It came too late"]
    shown = ["00000", "@", "0%", "d mmm yyyy", "0", *["General"] * 3]
    book = openpyxl.Workbook()
    for row in (["Export"], [], [None, *"abcdefg", "text"], [None, *values], [], [None, 7, *values[1:]]):
        book.active.append(row)
    for cell, number_format in zip(book.active[4][1:], shown, strict=True):
        cell.number_format = number_format
    book.save(tmp_path / "in.xlsx")
    header, first, second = openpyxl.load_workbook(convert(tmp_path / "in.xlsx", "o.xlsx")).active.rows
    own = slice(-len(ADDED) - len(values), -len(ADDED))
    assert [(cell.value, cell.number_format) for cell in first[own]] == list(zip(values, shown, strict=True))
    assert (header[own][0].value, second[own][0].value) == ("a", 7)


def test_parquet_keeps_its_types_and_pandas_index(tmp_path):
    columns = {
        "n": pandas.array([1, None, 3], "Int8"),
        "day": pandas.date_range("2024", periods=3),
        "text": ["a b", None, "c"],
    }
    frame = pandas.DataFrame(columns, index=pandas.Index([9, 4, 7], name="ticket"))
    frame.to_parquet(tmp_path / "in.parquet", row_group_size=2)
    scored = pandas.read_parquet(convert(tmp_path / "in.parquet", "o.parquet"))
    pandas.testing.assert_frame_equal(scored[list(frame)], frame)
    assert list(scored) == [*frame, *ADDED] and scored["mixed"].all() and scored["reason"].isna().all()


def test_a_folder_of_unlike_parquet_files_keeps_every_column(tmp_path):
    parts = {"year=2023": {"n": [1], "text": ["a b"]}, "year=2024": {"text": ["c d"], "n": [2.5], "new": [True]}}
    for folder, columns in parts.items():
        (tmp_path / "in" / folder).mkdir(parents=True)
        pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "in" / folder / "part.parquet")
    scored = pyarrow.parquet.read_table(convert(tmp_path / "in", "o.parquet")).drop_columns(ADDED)
    assert scored.to_pydict() == {"n": [1, 2.5], "text": ["a b", "c d"], "year": [2023, 2024], "new": [None, True]}


def test_parquet_takes_half_an_emoji_and_no_rows(write):
    assert pyarrow.parquet.read_table(write("o.parquet", cells=["\ud83d", ""]))["id"].to_pylist() == ["\\ud83d"]
    assert pyarrow.parquet.read_table(write("o.parquet", rows=0)).column_names == ["id", "review", *ADDED]


def test_records_keep_every_column_even_of_the_same_name(write):
    (record,) = json.loads(write("o.json", ["id", "id", "", "id_2"], "abcd").read_text())
    assert record["columns"] == {"id": "a", "id_2_2": "b", "column_3": "c", "id_2": "d"}
    assert record["key_phrases"][0]["target"] == {"text": "soup", "start": 1, "end": 5}
    assert [len(phrase["targets"]) for phrase in record["key_phrases"]] == [2, 0]
    assert (record["polarity"], record["mixed"], record["reason"]) == (-0.5, True, None)
    assert json.loads(write("none.json", rows=0).read_text()) == []
    assert "columns" not in json.loads(write("o.jsonl", explain=False).read_text())


def test_a_line_and_a_page_mark_the_key_phrases_and_targets_without_colour(write):
    line = "negative (75%)  =soup <b>[not worth it → soup, view]-1.70</b>, [nice]+0.50 view  | id: 007\n"
    assert write("o.txt").read_text() == line
    assert "| polarity: -0.50  | mixed: true" in write("o.txt", details=True).read_text()
    page = write("o.html", cells=["<i>", TEXT]).read_text()
    assert (
        "&lt;b&gt;<mark" in page
        and "not worth it <small>→ soup, view</small></mark>" in page
        and "id: &lt;i&gt;" in page
    )
    assert "polarity: -0.50 · mixed: true" in page
    assert write("many.html", rows=100).stat().st_size < 70_000


def test_a_subclass_draws_itself_with_its_units_on_request():
    assert "<mark" in FOUND._repr_html_() and "<small>-1.70" not in FOUND._repr_html_()
    assert "<small>-1.70" in FOUND.details()._repr_html_()
    assert str(FOUND.details()) == "negative (75%)  [not worth it]-1.70 [nice]+0.50"


def test_a_workbook_holds_text_as_text_and_probabilities_as_numbers(write):
    cells = ["=1+1", "#N/A", "007", "bell\x07 \ufffe\ud83d", "a_x000D_b\r\nc", "x" * 32_767]
    _, row = openpyxl.load_workbook(write("o.xlsx", list("abcdef"), cells)).active.rows
    assert [cell.data_type for cell in row[:8]] == [*"sssssss", "n"]
    assert [unescape(cell.value) for cell in row[:6]] == cells
    assert [cell.value for cell in row[6:]] == ["negative", 0.75, 0.25, "nice", "not worth it", -0.5, True, None]


def test_what_a_sheet_cannot_hold_does_not_cost_the_job(write, monkeypatch):
    monkeypatch.setattr(workbooks, "MAX_ROWS", 3)
    book = openpyxl.load_workbook(write("o.xlsx", ["text"], ["😀" * 16_384], rows=5))
    assert [sheet.max_row for sheet in book] == [3, 3, 2]
    cell = book["Predictions 3"]["A2"].value
    assert cell.endswith("😀 [cut short from 16,384 characters]") and len(cell.encode("utf-16-le")) <= 2 * 32_767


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
