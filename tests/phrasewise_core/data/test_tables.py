import csv
import gzip
import io
import json
import re

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phrasewise_core.data.examples import read_examples
from phrasewise_core.data.tables import TableOptions, open_table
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
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
VARIANTS = {
    "clean.csv": table(WHOLE).encode(),
    "semicolons.csv": table(WHOLE, ";").encode(),
    "quoted.tsv": table(WHOLE, "\t").encode(),
    "bom.csv": table(WHOLE, end="\r\n").encode("utf-8-sig"),
    "windows.csv": table(WHOLE, end="\r\r\n").encode(),
    "excel.csv": ("sep=;\n" + table(WHOLE, ";")).encode(),
    "spaced.csv": 'label, text\npos, "Café was good, really"\nneg, "a ""dull"" one; sad"\nneu, just a room'.encode(),
    "tabs.csv": table(WHOLE, "\t").encode(),
    "wide.txt": table(WHOLE, "|").encode("utf-32"),
    "pandas.csv": table([["", *WHOLE[0]], *([n, *row] for n, row in enumerate(ROWS))]).encode(),
    "pandas_unnamed.csv": table([["", 0, 1], *([n, *row] for n, row in enumerate(ROWS))]).encode(),
    "r.tsv": table([WHOLE[0], *([n, *row] for n, row in enumerate(ROWS, 1))], "\t").encode(),
    "other_names.csv": table([["Survey"], ["verbatim", "gold"], *ROWS]).encode(),
    "groups.csv": table(
        [["Who", "", "What", ""], ["id", "day", "verbatim", "gold"], *([7, 1, *row] for row in ROWS)]
    ).encode(),
    "array.json": json.dumps(RECORDS).encode(),
    "indented.json": json.dumps(RECORDS, indent=2).encode("utf-8-sig"),
    "wrapped.json": json.dumps({"count": 3, "data": RECORDS}, indent=1).encode(),
    "columns.json": json.dumps({key: {n: each[key] for n, each in enumerate(RECORDS)} for key in WHOLE[0]}).encode(),
    "lists.json": json.dumps({key: [each[key] for each in RECORDS] for key in WHOLE[0]}).encode(),
    "split.json": json.dumps({"columns": WHOLE[0], "index": [0, 1, 2], "data": ROWS}).encode(),
    "piped": json.dumps(RECORDS).encode(),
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
    content = "1\tpositive\tso good\t\n2\tnegative\tso bad\treally\n3\tneutral\tso so\n"
    assert read(content, "a.txt").texts == ["so good", "so bad\treally", "so so"]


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
        ("\n \n", "is empty"),
        (b"text,label\ncafe,positive\nna\xefve,negative\n", "line 3.*'na'.*--encoding"),
        ("text,label\ngood,positive\né".encode()[:-1], "line 3.*cut off.*--encoding"),
        ("text,label\ngood,positive\n".encode("utf-16") + b"a", "line 3.*--encoding"),
        ("text,label\n".encode("utf-16-le"), "line 1.*--encoding=utf-16-le"),
        (b"\xd0\xcf\x11\xe0\xa1", "old Excel"),
        ("Sales rose a little .@positive\nSales , in all , fell .@negative\n", "--separator=@"),
        ("264183816548130816\t15140428\tpositive\n263405084770172928\t591166521\tnegative\n", "no text"),
        ("264183816548130816\tchapel hill\tpositive\n263405084770172928\twalcott\tnegative\n", "no text"),
        ("id,feedback,label\n7,1,positive\n9,0,negative\n", "no text"),
        ("id,city,label\n1,Rome,positive\n", "--text_column"),
        ("text,city\ngood food,Rome\n", "no column of labels(?!.*text_column).*--label_column"),
        ("text,predicted_label\ngood food,positive\n", "no column of labels"),
        ("text,first,second\ngood food,positive,negative\n", "first .* or second .*--label_column"),
        ('[{"text": "good", "label": "positive"},\n{"text": "ba', "line 2: not valid JSON"),
        ('[{"text": "good", "label": "positive"},\n', "cut off"),
        ('{"text": "good", "label": "pos"}\n{"text": "bad" "label": "neg"}\n', "line 2: not valid JSON"),
        ('{"text": "good", "label": "pos"}\n' * 4 + "\n[]\n", "line 6: not a JSON object"),
        ('{"text": ["bad"], "label": "neg"}\n', "no text"),
        ("review,comment,label\na,b,positive\n", "--text_column"),
        ("text,label\na, b,positive\n", "line 2: 3 cells"),
        ('text,label\n"never closed,positive\nmore,negative\n', "line 2"),
        (gzip.compress(table(WHOLE).encode(), mtime=0)[:-9], "cut off"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_name_their_cause(read, content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.fixture
def texts(tmp_path):
    """The texts that `predict` would score."""

    def call(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_table(tmp_path / name, TableOptions(**options), labelled=False) as found:
            return [cells[found.layout.text] for _, cells in found.rows]

    return call


GOOD, BAD = "I love it, and so does my aunt", "It broke on the second day"
# The shapes of published data sets, with texts of our own.
PUBLISHED = {
    "sentiment140.csv": (
        f'"4","13","Mon May 11 03:17:40 UTC 2009","big shop","ann","{GOOD}"\n'
        f'"0","2","Mon May 11 03:18:03 UTC 2009","review","tweet","{BAD}"\n'
    ),
    "airline.csv": (
        "tweet_id,airline_sentiment,airline_sentiment_confidence,negativereason,airline_sentiment_gold,text\n"
        f'57,positive,1.0,,,"{GOOD}"\n58,negative,0.7,Late Flight,,{BAD}\n'
    ),
    "alexa.tsv": (
        "rating\tdate\tvariation\tverified_reviews\tfeedback\n"
        f"5\t31-Jul-18\tDark Fabric \t{GOOD}\t1\n1\t30-Jul-18\tOak Finish \t{BAD}\t0\n"
    ),
    "uci.txt": f"{GOOD}\t1\n{BAD}\t0\n",
    "restaurants.tsv": f"Review\tLiked\n{GOOD}\t1\n{BAD}\t0\n",
    "kaggle.csv": f'ItemID,Sentiment,SentimentText\n1,1,"{GOOD}"\n2,0,{BAD}\n',
    "amazon.tsv": (
        f"review_id\tstar_rating\treview_headline\treview_body\nR1\t5\tFive Stars\t{GOOD}\nR2\t1\tSo sad\t{BAD}\n"
    ),
    "amazon.json": "".join(
        json.dumps({"reviewerName": "A b", "helpful": [0, 1], "reviewText": text, "overall": stars, "summary": "a b"})
        + "\n"
        for text, stars in [(GOOD, 5.0), (BAD, 1.0)]
    ),
    "yelp.jsonl": "".join(
        json.dumps({"review_id": "x1", "stars": stars, "useful": 0, "text": text}) + "\n"
        for text, stars in [(GOOD, 5.0), (BAD, 1.0)]
    ),
    "topics.txt": f"628949369883000832\tbig shop\tpositive\t{GOOD}\n628976607420645377\tbig shop\tnegative\t{BAD}\n",
    "dated.txt": f"1\tpositive\t{GOOD}\t\n2\tnegative\t{BAD}\tWed Jul 29 12:01:22 +0000 2015\n",
    "polarity_first.csv": f'positive,"{GOOD}"\nnegative,{BAD}\n',
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_layouts_need_no_flag(read, texts, name):
    found = read(PUBLISHED[name], name)
    assert found.texts == texts(PUBLISHED[name], name) == [GOOD, BAD]
    assert [label.removeprefix("very ") for label in found.labels] == ["positive", "negative"]


def test_a_late_date_stays_out_of_a_semeval_text(read):
    content = "1\tpositive\tso good\t\n" * 300 + "2\tnegative\tso bad\tWed Jul 29 12:01:22 +0000 2015\n"
    assert set(read(content, "a.txt").texts) == {"so good", "so bad"}


def test_a_stated_separator_and_encoding_are_used(read):
    content = "Sales rose , said Müller .@positive\nWrite to a@b.fi .@neutral\n".encode("latin-1")
    found = read(content, "a.txt", separator="@", encoding="latin-1")
    assert found.texts == ["Sales rose , said Müller .", "Write to a@b.fi ."]
    assert found.labels == ["positive", "neutral"]


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("4,A lovely stay\n2,Dirty room\n5,Superb view\n", {"text_column": "2"}, None),
        ("A lovely stay,review\nDirty room,comment\nSuperb view,1\n", {"text_column": "1"}, None),
        ("stars,words\n4,A lovely stay\n2,Dirty room\n5,Superb view\n", {"text_column": "2"}, None),
        ("0,1\n4,A lovely stay\n2,Dirty room\n5,Superb view\n", {"text_column": "1"}, None),
        ("4::A lovely stay\n2::Dirty room\n5::Superb view\n", {"separator": "::"}, None),
        ("a,b,c\tx\nd,e,f\ty\n", {"input_format": "tsv", "text_column": "1"}, ["a,b,c", "d,e,f"]),
        ("a,b,c\tx\nd,e,f\ty\n", {"separator": "tab", "text_column": "2"}, ["x", "y"]),
        ("text,label\ngood,positive\n", {"input_format": "text"}, ["text,label", "good,positive"]),
        ("text,title\ngood film,My view\n", {"text_column": "Title"}, ["My view"]),
        ('text\tlabel\n"a\tb"\tpositive\n"c\nd"\tnegative\n', {}, ["a\tb", "c\nd"]),
        ("text\ngood, really\nbad\n", {}, ["good, really", "bad"]),
        ("Review\n\nid,verbatim\n1,good film\n2,bad film\n", {}, ["good film", "bad film"]),
        ("Wow,angry\n" + "so so,calm\n" * 4, {"text_column": "1"}, ["Wow"] + ["so so"] * 4),
        ('{"body": "good film", "tags": [{"name": "a b"}]}', {}, ["good film"]),
        ('{"message": "all well", "data": [{"body": "good film"}]}', {}, ["good film"]),
        ("text,note\nA dull film.,A fine film.\n", {"text_column": "2"}, ["A fine film."]),
        ("sep=,\n# From the shop\nReviews\nA dull film, sadly\n", {}, ["A dull film, sadly"]),
        ("content,replyContent\nA dull film.,We are sorry.\n", {}, ["A dull film."]),
        ("id,utterance\n1,great food\n2,slow service\n", {}, ["great food", "slow service"]),
        ("kind,comment\nLate delivery,It took weeks\nBilling issue,Paid twice\n", {}, ["It took weeks", "Paid twice"]),
        ("summary,comment\nIt is a great pan,It heats well\n", {}, ["It heats well"]),
        ("Good,1\nBad,0\n", {}, ["Good", "Bad"]),
        ('["good film", ""]', {}, ["good film", ""]),
        ("text,predicted_label\n'@ann hi,neutral\n'tis so,neutral\n", {}, ["@ann hi", "'tis so"]),
        ("text,label\n'@ann hi' she said,neutral\n", {}, ["'@ann hi' she said"]),
    ],
)
def test_the_texts_are_those_meant(texts, content, options, expected):
    assert texts(content, **options) == (expected or ["A lovely stay", "Dirty room", "Superb view"])


@pytest.mark.parametrize("name", ["a.txt", "piped"])
@pytest.mark.parametrize(
    "lines",
    [
        ["Good, really", "Bad, sadly", "", "review"],
        ["[1] so good", "{sigh}"],
        ["1,000 thanks", "so\tso"],
        ["10/10, would buy again", "5, great product", "1, never again"],
        ["Thanks, 5", "Good, 4", "Bad, 1"],
    ],
)
def test_plain_lines_stay_whole(texts, name, lines):
    assert texts("\n".join(lines), name) == lines


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,label\na,pos\n", {"text_column": "txt"}, "no column txt.*Did you mean text"),
        ("text,label\na,pos\n", {"label_column": "3"}, "from 1 to 2"),
        ("text,label\na,pos\n", {"text_column": "2", "label_column": "label"}, "both label"),
        ("text,label\na,pos\n", {"input_format": "tsv"}, "--input_format=tsv leaves the lines in one piece"),
        ("text,label\na,pos\n", {"separator": "@"}, "--separator=@ leaves the lines in one piece"),
        ("text,label\na,pos\n", {"input_format": "jsonl"}, "not valid JSON"),
        ("text,label\na,pos\n", {"input_format": "xlsx"}, "not a readable xlsx"),
        ("text,label\na,pos\n", {"input_format": "text"}, "no labels"),
        ("text,label\na,pos\n", {"input_format": "trees"}, "does not apply"),
        ("text,label\na,pos\n", {"input_format": "tsv", "separator": ","}, "contradict"),
        ("text,label\na,pos\n", {"encoding": "klingon"}, "unknown"),
        (VARIANTS["sheet.xlsx"], {"input_format": "csv"}, "workbook.*--input_format=csv"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_option_that_cannot_be_honoured_is_refused(read, content, options, message):
    with pytest.raises(UserError, match=message):
        read(content, **options)


def test_a_pipe_with_a_number_on_every_line_is_a_table(texts):
    assert texts("good film,1\nbad film,0\nfine film,1\n", "piped") == ["good film", "bad film", "fine film"]


def test_a_short_first_review_is_not_dropped_as_a_header(texts):
    with pytest.raises(UserError, match="cannot tell whether .*Great food"):
        texts("Great food\nThe waiter was rude to us.\nI would come back any day.\n")


def test_the_log_names_the_columns_and_accounts_for_every_row(read, logged):
    lines = [
        "Our survey",
        "id,Review,gold",
        "1,so good,pos",
        "",
        "2,,neg",
        "3,so so,NA",
        "id,Review,gold",
        "4,so bad,neg",
    ]
    assert read("\n".join(lines)).texts == ["so good", "so bad"]
    columns, summary = logged.messages
    assert "header on line 2; text from column 2 (Review), label from column 3 (gold)" in columns
    count, skipped, *reasons = map(int, re.findall(r"\d+", summary.partition(": ")[2]))
    assert (count, count + skipped, sum(reasons)) == (2, len(lines) - 1, skipped)


def test_a_workbook_s_escapes_are_decoded(texts):
    content = workbook([["text"], ["not_x000D_\ngood"], ["so_x000D_so _xD83D__xDE00_"]])
    assert texts(content, "a.xlsx") == ["not\ngood", "so\nso 😀"]


def test_a_workbook_s_cover_sheet_is_passed_over(texts):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Our survey of the year"])
    sheet = book.create_sheet()
    for row in WHOLE:
        sheet.append(row)
    book.save(stream)
    assert texts(stream.getvalue(), "a.xlsx") == [text for text, _ in ROWS]


def test_a_json_array_may_be_longer_than_any_line(texts):
    expected = [f"{number} é😀" + "a" * 30_000 for number in range(80)]
    assert texts(json.dumps([{"text": text} for text in expected]), "a.json") == expected


PIECES = [*"ab ,;|\t\n\"'\\@=1é😀\u2028\x85", '""', "text", "label", "positive", "so good", '{"', "2"]
CELLS = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
TABLES = st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5).map(
    lambda rows: [[str(number), *cells] for number, cells in enumerate(rows, 700)]
)
ORDERS = st.permutations(range(3))


def read_back(folder, name, content, rows, order):
    (folder / name).write_bytes(content([[row[n] for n in order] for row in [["id", "text", "note"], *rows]]))
    with open_table(folder / name, TableOptions(), labelled=False) as found:
        assert found.layout.text == order.index(1)
        assert [cells for _, cells in found.rows] == [[row[n] for n in order] for row in rows]


@given(
    TABLES,
    ORDERS,
    st.sampled_from(",;|\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_table_that_csv_writes_reads_back(tmp_path_factory, rows, order, separator, quoting, end, encoding):
    def content(whole):
        stream = io.StringIO()
        csv.writer(stream, delimiter=separator, quoting=quoting, lineterminator=end).writerows(whole)
        return stream.getvalue().encode(encoding)

    read_back(tmp_path_factory.getbasetemp(), "any.csv", content, rows, order)


@given(TABLES, ORDERS, st.sampled_from(["lines", None, 2]), st.booleans())
def test_any_table_that_json_writes_reads_back(tmp_path_factory, rows, order, indent, ascii_only):
    def content(whole):
        records = [dict(zip(whole[0], row, strict=True)) for row in whole[1:]]
        if indent == "lines":
            return "\n".join(json.dumps(record, ensure_ascii=ascii_only) for record in records).encode()
        return json.dumps(records, indent=indent, ensure_ascii=ascii_only).encode()

    read_back(tmp_path_factory.getbasetemp(), "any.json", content, rows, order)


@settings(max_examples=settings.default.max_examples // 5)
@given(TABLES, ORDERS)
def test_any_table_that_openpyxl_writes_reads_back(tmp_path_factory, rows, order):
    rows = [[cell.lstrip("=") for cell in row] for row in rows]  # openpyxl would write a formula.
    read_back(tmp_path_factory.getbasetemp(), "any.xlsx", workbook, rows, order)


@given(st.lists(st.sampled_from([*PIECES, "\n", "\n", ",", "[", "]", "}"]), max_size=14).map("".join), st.data())
def test_any_file_is_read_or_refused(tmp_path_factory, content, data):
    path = tmp_path_factory.getbasetemp() / data.draw(st.sampled_from(["odd.csv", "odd.txt", "odd.json", "odd"]))
    path.write_text(content, "utf-8")
    stated = data.draw(st.sampled_from([{}, {"text_column": "2"}, {"separator": "@"}, {"input_format": "csv"}]))
    try:
        with open_table(path, TableOptions(**stated), labelled=data.draw(st.booleans())) as found:
            assert all(len(cells) == len(found.layout.columns) for _, cells in found.rows)
    except UserError as error:
        assert str(path) in str(error)
