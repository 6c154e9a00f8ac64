import csv
import gzip
import io
import json

import openpyxl
import pytest

from phrasewise_core.data.examples import read_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.errors import UserError

ROWS = [["Café was good, really", "positive"], ['a "dull" one; sad', "negative"], ["just a room", "neutral"]]


def table(rows, separator=",", end="\n"):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator=end).writerows(rows)
    return stream.getvalue()


def workbook(rows):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(stream)
    return stream.getvalue()


WHOLE = [["text", "label"], *ROWS]
VARIANTS = {
    "clean.csv": table(WHOLE).encode(),
    "semicolons.csv": table(WHOLE, ";").encode(),
    "quoted.tsv": table(WHOLE, "\t").encode(),
    "bom.csv": table(WHOLE, end="\r\n").encode("utf-8-sig"),
    "windows.csv": table(WHOLE).encode("cp1252"),
    "unicode.txt": table(WHOLE, "\t", "\r\n").encode("utf-16"),
    "case.csv": table([[" TEXT", "Label "], *([text, label.upper()] for text, label in ROWS)]).encode(),
    "typed.csv": table(WHOLE).replace("negative", "negative.").replace("neutral", "ｎｅｕｔｒａｌ").encode(),
    "title.csv": table([["Reviews of 2024"], [], WHOLE[0], ROWS[0], ["", ""], *ROWS[1:], []]).encode(),
    "packed.csv.gz": gzip.compress(table(WHOLE).encode(), mtime=0),
    "lines.jsonl": "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in ROWS).encode(),
    "sheet.xlsx": workbook([["Reviews"], [], *WHOLE]),
    "semeval.tsv": "".join(f"1\t2\t{label}\t{text}\n" for text, label in ROWS).encode(),
}


@pytest.fixture
def read(tmp_path):
    def call(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_examples(tmp_path / name, TableOptions(**options))

    return call


@pytest.mark.parametrize("name", VARIANTS)
def test_every_variant_reads_as_the_clean_file(read, name):
    found = read(VARIANTS[name], name)
    assert [list(row) for row in zip(found.texts, found.labels, strict=True)] == ROWS


def test_a_lone_quote_swallows_no_row(read):
    assert read('1\tpositive\t"so good\n2\tnegative\tso bad\n', "a.tsv").texts == ['"so good', "so bad"]


def test_a_tab_inside_a_semeval_text_stays_in_it(read):
    content = "1\tpositive\tso good\t\n2\tnegative\tso bad\tMon 3\n3\tneutral\tso so\n"
    assert read(content, "a.txt").texts == ["so good", "so bad\tMon 3", "so so"]


def test_a_line_break_inside_quotes_stays_in_its_row(read):
    assert read('text,label\n"one\ntwo",positive\n').texts == ["one\ntwo"]


def test_not_available_is_skipped_and_counted(read):
    found = read("7\tpositive\tNot Available\n8\tnegative\tso bad\n", "a.tsv")
    assert (found.texts, found.skipped.total()) == (["so bad"], 1)


@pytest.mark.parametrize(
    ("numbers", "names"),
    [
        ("0 1", ["negative", "positive"]),
        ("0 4", ["negative", "positive"]),
        ("-1 0 1", ["negative", "neutral", "positive"]),
        ("1 3 5", ["very negative", "neutral", "very positive"]),
    ],
)
def test_numeric_labels_follow_the_rules(read, numbers, names):
    assert read("text,label\n" + "".join(f"a b,{number}\n" for number in numbers.split())).labels == names


def test_other_numbers_need_a_map(read):
    content = "text,label\na b,1\nc d,2\n"
    with pytest.raises(UserError, match="line 2.*--label_map"):
        read(content)
    assert read(content, label_map="1:neg,2:pos").labels == ["negative", "positive"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("review,comment,label\na,b,positive\n", "--text_column"),
        ("text,label\na, b,positive\n", "line 2: 3 cells"),
        ('text,label\n"never closed,positive\nmore,negative\n', "line 2"),
        ("text,label\n" + "a" * 50_001 + ",positive\n", "line 2.*limit"),
        ("a" * 1_100_000, "line 1.*limit"),
        (gzip.compress(table(WHOLE).encode(), mtime=0)[:-9], "cut off"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_name_their_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)
