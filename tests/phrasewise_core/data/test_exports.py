"""Tables as surveys, help desks and spreadsheets export them: the right header, column and sheet, or a message."""

import csv
import gzip
import io
import itertools
import json
import re
import subprocess
import sys

import openpyxl
import pytest

from phrasewise_core.data.examples import read_examples
from phrasewise_core.data.tables import TableOptions, open_table
from phrasewise_core.errors import UserError

THINGS = ["room", "bill", "lift", "menu", "desk", "pool"]
VERDICTS = ["was far too noisy", "is a joy", "needs some work", "took ages, sadly", "could not be better"]
TEXTS = [f"The {thing} {verdict}" for verdict in VERDICTS for thing in THINGS]
SHORT = [
    f"{start} {thing}" for start in ("A better", "A much cheaper", "Fix the", "Keep the", "Not the") for thing in THINGS
]
SPARSE = [text if number % 3 == 1 else "" for number, text in enumerate(TEXTS)]
IDS = [str(11800 + number) for number in range(30)]
DAYS = [f"2024/03/{day:02} 2:14:07 PM GMT+1" for day in range(1, 31)]
STREETS = [f"{number + 3} Mill Lane, Upper Town on Sea" for number in range(30)]
FIRMS = [
    f"{a} {b}"
    for a in ("Bank of Elm", "Oak and Sons", "Ash", "The Fir", "Yew")
    for b in ["Ltd", "plc", "Inc", "Co", "AG", "SA"]
]


def cycle(*values):
    return list(itertools.islice(itertools.cycle(values), 30))


LIKERT = cycle("Neither agree nor disagree", "I strongly agree with it", "I do not agree at all", "Agree")
SCALE = [f"I was {how} happy with the service." for how in ("very", "quite", "not very", "not at all")]
TICKED = cycle(
    "Value for money;Speed of delivery", "Speed of delivery", "Range of goods;Value for money", "Range of goods"
)


def rows_of(columns, *more_header):
    return [list(columns), *more_header, *map(list, zip(*columns.values(), strict=True))]


def as_csv(rows):
    stream = io.StringIO()
    csv.writer(stream).writerows(rows)
    return stream.getvalue().encode()


def as_xlsx(rows=(), change=lambda book: None, **sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, content in {"Sheet": rows, **sheets}.items():
        sheet = book[title] if title in book else book.create_sheet(title)
        for row in content:
            sheet.append(row)
    change(book)
    book.save(stream)
    return stream.getvalue()


@pytest.fixture
def save(tmp_path):
    def call(content, name=""):
        path = tmp_path / (name or ("a.xlsx" if content.startswith(b"PK") else "a.csv"))
        path.write_bytes(content)
        return path

    return call


def texts(source, **options):
    with open_table(source, TableOptions(**options), labelled=False) as table:
        return [text for _, _, text, _ in table.texts()]


ONE_TEXT_COLUMN = {
    "a channel called Text": {"ticket": IDS, "channel": cycle("Text", "Email"), "details": TEXTS},
    "cells called like columns": {"kind": cycle("Review", "Comment"), "as": cycle("Label", "Rating"), "said": TEXTS},
    "a column called No": {"No": IDS, "Store": cycle("Leeds", "York"), "Review": TEXTS},
    "years": {"Store": cycle("Leeds", "York"), "2023": cycle(4, 5), "2024": cycle(3, 1, 2), "Remarks": TEXTS},
    "a column called neg": {"neg": cycle(0.1, 0.7), "pos": cycle(0.9, 0.3), "words": TEXTS},
    "numbered questions": {"id": IDS, "1": cycle(1, 2, 5), "2": cycle(2, 4), "why": TEXTS},
    "only words": {"Firm": FIRMS, "Notes": TEXTS},
    "one column": {"Reviews": TEXTS},
    "one column, named otherwise": {"Guest remarks": TEXTS},
    "one question": {"What could we have done better during your stay?": TEXTS},
    "an address": {"Timestamp": DAYS, "Address": STREETS, "Tell us about your stay": SPARSE},
    "a Likert scale": {"Timestamp": DAYS, "The staff gave me feedback": LIKERT, "Anything else?": SPARSE},
    "ticked boxes": {"Timestamp": DAYS, "Why us?": TICKED, "Anything else?": TEXTS},
    "a kind of feedback": {"Feedback": cycle("Complaint", "Praise"), "Firm": FIRMS, "Details": TEXTS},
    "a scale in sentences": {"id": IDS, "Q1": cycle(*SCALE), "Q2": SPARSE},
    "addresses in lower case": {"id": IDS, "Q1": [street.lower() for street in STREETS], "Q2": SPARSE},
    "phones": {"Q1": [f"+1 (555) 010-{n}" for n in IDS], "Q2": SPARSE},
    "names with particles": {"id": IDS, "who": [f"Jo van der {firm.split()[-1]}" for firm in FIRMS], "said": TEXTS},
    "a reply": {"id": IDS, "Developer Reply Text": SHORT, "Review Text": TEXTS},
    "a column called 5": {"5": IDS, "Review": TEXTS},
    "statements": {"The staff were helpful.": LIKERT, "Tell us why you chose that.": TEXTS},
    "one column of short answers": {"Answers": [text.split()[-1] if n % 2 else text for n, text in enumerate(TEXTS)]},
    "a title": {"id": IDS, "title": SHORT, "review": TEXTS},
    "shouting": {"id": IDS, "at": [street.upper() for street in STREETS], "said": [text.upper() for text in TEXTS]},
    "stars in words": {"rating_text": [f"{n % 9}.5 out of 10 stars" for n in range(30)], "said": TEXTS},
    "a rare choice": {"The staff were helpful": [*LIKERT[:29], "Unsure"], "verbatim": TEXTS},
    "few texts": {"id": IDS, "town": cycle("New York", "Leeds"), "said": cycle(*TEXTS[:3])},
    "Arabic": {"id": IDS, "town": cycle("Cairo", "Tunis"), "رأي": [f"الخدمة سيئة جدا {'ب' * n}" for n in range(1, 31)]},
}


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("above", [[], [["Guest survey"], ["Exported on", "2024-04-02"], []]])
@pytest.mark.parametrize("name", ONE_TEXT_COLUMN)
def test_the_header_and_the_text_are_found_by_their_shape(save, name, above, write):
    columns = ONE_TEXT_COLUMN[name]
    above = [row[:1] for row in above[::2]] if len(columns) == 1 else above
    assert texts(save(write(above + rows_of(columns)))) == list(columns.values())[-1]


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
def test_a_first_row_of_data_is_no_header_whatever_it_says(save, write):
    rows = rows_of({"id": IDS, "channel": cycle("Text", "Email"), "said": ["Review", *TEXTS[1:]]})[1:]
    assert texts(save(write(rows))) == ["Review", *TEXTS[1:]]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_and_its_parquet_get_the_columns_of_the_same_file(tmp_path, library):
    pytest.importorskip("pyarrow")
    for columns in ONE_TEXT_COLUMN.values():
        frame = pytest.importorskip(library).DataFrame({k: [v or None for v in each] for k, each in columns.items()})
        (frame.to_parquet if library == "pandas" else frame.write_parquet)(tmp_path / "a.parquet")
        assert texts(frame) == texts(tmp_path / "a.parquet") == list(columns.values())[-1]


def test_a_folder_of_parquet_files_is_one_table(tmp_path):
    pandas = pytest.importorskip("pandas")
    pytest.importorskip("pyarrow")
    pandas.DataFrame({"shop": ["a"] * 9 + ["b"] * 21, "said": TEXTS}).to_parquet(
        tmp_path / "all", partition_cols="shop"
    )
    with open_table(tmp_path / "all", TableOptions(), labelled=False) as table:
        assert [(text, cells[table.find("shop", "group_by")]) for _, cells, text, _ in table.texts()][8:10] == [
            (TEXTS[8], "a"),
            (TEXTS[9], "b"),
        ]


def test_texts_and_dictionaries_in_memory_are_tables():
    assert texts(iter(["so good", None, float("nan")])) == ["so good", "", ""]
    assert texts([{"id": 1}, {"id": 2, "review": "so good"}]) == ["", "so good"]


@pytest.mark.parametrize("last", ["Any other comments?", "Comments"])
def test_several_open_questions_are_all_named(save, last):
    path = save(
        as_csv(rows_of({"id": IDS, "What did you like?": TEXTS, "To fix": SHORT, "Agree?": LIKERT, last: SPARSE}))
    )
    with pytest.raises(
        UserError, match=r"with --text_column='What did you like\?' --text_column='To fix' --text_c"
    ) as error:
        texts(path)
    assert last in str(error.value) and "Agree?" not in str(error.value)


@pytest.mark.parametrize(
    "columns",
    [
        {"Suggestions": SHORT, "Comments": TEXTS},
        {"liked": SHORT, "feedback": [text * 4 for text in TEXTS]},
        {"Q1": TEXTS, "Q2_4_TEXT": SHORT},
        {"Best?": [text.split(maxsplit=1)[1] for text in SHORT[18:] + SHORT[:18]], "Worst": TEXTS},
        {"Summary": SHORT, "Liked": TEXTS, "To fix": SHORT},
        {"Why?": SHORT, "review": TEXTS},
    ],
)
def test_neither_length_nor_a_survey_s_wording_picks_among_free_texts(save, columns):
    with pytest.raises(UserError, match=" ".join(f"--text_column='?{re.escape(name)}'?" for name in columns)):
        texts(save(as_csv(rows_of({"id": IDS} | columns))))


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
def test_a_question_that_was_added_late_is_seen(save, write):
    columns = {"id": IDS * 50, "Agree?": LIKERT * 50, "Why?": [""] * 1350 + TEXTS * 5}
    assert texts(save(write(rows_of(columns)))) == columns["Why?"]


@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("header", [0, 1])
def test_semicolons_within_a_column_do_not_cut_the_table(save, header, separator):
    rows = rows_of({"Browser": cycle("Mozilla/5.0 (Windows NT 10.0; Win64; x64)"), "said": SHORT})[1 - header :]
    assert texts(save("\n".join(map(separator.join, rows)).encode())) == SHORT


@pytest.mark.parametrize("header", [0, 1])
def test_markdown_fences_are_no_rows(save, header):
    assert texts(save(b"```csv\n" + as_csv(rows_of({"id": IDS, "said": TEXTS})[1 - header :]) + b"```\n")) == TEXTS


def test_a_scored_table_s_key_phrases_are_not_its_texts(save):
    columns = {"said": TEXTS, "predicted_label": cycle("negative"), "negative_phrases": SHORT}
    assert texts(save(as_csv(rows_of(columns)))) == TEXTS


def test_damaged_parquet_is_a_message_before_the_first_row(tmp_path):
    pandas, path = pytest.importorskip("pandas"), tmp_path / "a.parquet"
    pandas.DataFrame({"text": [f"so good {n}" for n in range(30_000)]}).to_parquet(path, row_group_size=10_000)
    content = path.read_bytes()
    path.write_bytes(content[:-30_000] + b"\xff" * 20_000 + content[-10_000:])
    with pytest.raises(UserError, match="not readable as Parquet"), open_table(path, TableOptions(), labelled=False):
        pass


def test_each_filled_cell_of_several_columns_is_a_text(save):
    path = save(b"id,liked,to fix\n1,The view,The lift\n2,,\n3, ,The bill\n")
    with open_table(path, TableOptions(text_column=["Liked", "3"]), labelled=False) as table:
        found = [(line, text, question) for line, _, text, question in table.texts()]
    assert found == [(2, "The view", "liked"), (2, "The lift", "to fix"), (4, "The bill", "to fix")]
    assert table.skipped == {"without a text": 1}


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize(
    "columns",
    [
        {"Company": FIRMS},
        {"id": IDS, "Company": FIRMS},
        {"Firm": FIRMS, "At": STREETS, "n": IDS},
        {
            "Firm": FIRMS,
            "Trade": [
                f"{thing.title()} {kind}"
                for thing in THINGS
                for kind in ("hire", "repair", "sales", "design", "and care")
            ],
        },
        {"id": IDS, "How was it?": cycle(*SCALE)},
        {"id": IDS, "Tags": TICKED},
    ],
)
def test_names_are_not_scored(save, columns, write):
    with pytest.raises(UserError, match="--text_column"):
        texts(save(write(rows_of(columns))))


QUALTRICS = {
    "StartDate": DAYS,
    "Progress": cycle(100),
    "ResponseId": [f"R_{n}x" for n in IDS],
    "Q1": LIKERT,
    "Q2": SPARSE,
}
WORDING = ["Start Date", "Progress", "Response ID", "How far do you agree?", "Please tell us why you gave that answer."]
IMPORT_IDS = [json.dumps({"ImportId": name}, separators=",:") for name in QUALTRICS]
MONKEY = {
    "Respondent ID": IDS,
    "Start Date": DAYS,
    "Why us?": cycle("Price", ""),
    "": cycle("", "Range"),
    "Why?": TEXTS,
}
SURVEYS = {
    "Qualtrics": (QUALTRICS, [WORDING, IMPORT_IDS]),
    "Qualtrics' workbook": (QUALTRICS, [WORDING]),
    "Qualtrics, cut down": ({"Q1": LIKERT, "Q2": TEXTS}, [WORDING[3:], IMPORT_IDS[3:]]),
    "SurveyMonkey": (MONKEY, [["", "", "Price", "Range", "Open-Ended Response"]]),
    "SurveyMonkey's boxes": ({"Collector ID": IDS} | MONKEY, [["", "", "", "Price", "Range", "First reason"]]),
    "SurveyMonkey, cut down": ({"Respondent ID": IDS, "Why?": TEXTS}, [["", "Open-Ended Response"]]),
}


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("count", [2, 30])
@pytest.mark.parametrize("name", SURVEYS)
def test_a_survey_s_further_header_rows_are_skipped_and_counted(save, logged, name, count, write):
    columns, more = SURVEYS[name]
    path = save(write(rows_of(columns, *more)[: 1 + len(more) + count]))
    stated = {"text_column": list(columns)[-1]} if count == 2 else {}
    assert texts(path, **stated) == list(columns.values())[-1][:count]
    assert f"read {count} rows, skipped {len(more)}: {len(more)} of a survey's header" in logged.text


def test_a_first_answer_with_gaps_is_no_part_of_the_header(save):
    rows = rows_of({"id": IDS, "stars": cycle(1, 5, 4), "said": TEXTS}, ["", "unrated", "Fine"])
    assert texts(save(as_csv(rows))) == ["Fine", *TEXTS]


REVIEWS, OTHERS = rows_of({"id": IDS, "review": TEXTS}), rows_of({"id": IDS, "review": SHORT})


def test_a_hidden_sheet_is_read_only_when_named(save):
    path = save(as_xlsx(OTHERS, lambda book: setattr(book["Sheet"], "sheet_state", "hidden"), Shown=REVIEWS))
    assert (texts(path), texts(path, sheet="sheet")) == (TEXTS, SHORT)


def test_a_second_sheet_is_given_by_name_or_number_or_by_saving_it_open(save):
    path = save(as_xlsx(rows_of({"Company": FIRMS, "n": IDS}), Answers=REVIEWS))
    assert texts(path, sheet="Answers") == texts(path, sheet="2") == TEXTS
    for options in ({}, {"sheet": "Anwsers"}):
        with pytest.raises(UserError, match="--sheet.*Sheet, Answers"):
            texts(path, **options)
    assert texts(save(as_xlsx(OTHERS, lambda book: setattr(book, "active", 1), Answers=REVIEWS))) == TEXTS


@pytest.mark.parametrize("name", ["review", "joined"])
def test_texts_that_are_formulas_without_a_value_are_refused(save, name):
    with pytest.raises(UserError, match="ell B2 holds a formula with no stored value"):
        texts(save(as_xlsx([], Data=rows_of({"id": IDS, name: cycle("=A2&A3")}))))


def test_such_a_formula_in_another_column_is_a_warning(save, logged):
    assert texts(save(as_xlsx(rows_of({"review": TEXTS, "length": cycle("=LEN(A2)")})))) == TEXTS
    assert "B2 holds a formula" in logged.text


def test_a_sheet_s_lines_and_columns_are_its_own(save):
    path = save(as_xlsx([[], [], [None, "id", "review"], [None, 7, "so very good"]]))
    with open_table(path, TableOptions(), labelled=False) as table:
        assert (table.layout.header_line, list(table.rows)) == (3, [(4, ["", "7", "so very good"])])
        assert table.original[:2] == (path.read_bytes(), "Sheet")


def test_a_table_knows_whether_a_spreadsheet_wrote_it(save):
    for content, expected in [
        (as_csv(REVIEWS), False),
        (b"\xef\xbb\xbf" + as_csv(REVIEWS), True),
        (as_xlsx(REVIEWS), True),
    ]:
        with open_table(save(content), TableOptions(), labelled=False) as table:
            assert table.from_spreadsheet == expected


def test_a_late_json_key_is_kept(save):
    records = [{"text": "so good"}] * 3000 + [{"text": "so bad", "shop": "York"}]
    with open_table(save(json.dumps(records).encode(), "a.json"), TableOptions(), labelled=False) as table:
        assert (table.layout.columns, list(table.rows)[-1][1]) == (["text", "shop"], ["so bad", "York"])


@pytest.mark.parametrize("name", ["a.csv", "a.txt", "a.jsonl", "a.csv.gz"])
@pytest.mark.parametrize(("others", "advice"), [("café", "would garble, so correct"), ("cafe", "--encoding=cp1252")])
def test_a_late_bad_byte_comes_before_the_first_row_with_safe_advice(save, name, others, advice):
    content = f'"{others} au lait"\n'.encode() + b'"it was so good"\n' * 20_000 + b'"it\x92s bad"\n'
    path = save(gzip.compress(content) if name.endswith(".gz") else content, name)
    with pytest.raises(UserError, match=f"line 20002: .*{advice}") as error, open_table(path, TableOptions(), False):
        pass
    assert ("--encoding" in str(error.value)) == (others == "cafe")


@pytest.mark.parametrize("last", [b"9,too,many\n", b'9,"never closed\n'])
def test_a_late_broken_row_comes_before_the_first_row(save, last):
    path = save(b"id,text\n" + b"1,so good\n" * 9000 + last)
    with pytest.raises(UserError, match="line 9002"), open_table(path, TableOptions(), labelled=False):
        pass


def test_a_very_long_text_costs_only_its_own_row(save):
    path = save(as_csv([["text", "label"], ["a " * 600_000, "positive"], ["so bad", "negative"]]))
    found = read_examples(path, TableOptions())
    assert ([len(text) for text in texts(path)], found.texts, found.skipped) == (
        [1_200_000, 6],
        ["so bad"],
        {"too long": 1},
    )


def test_piped_json_keeps_a_late_key_and_no_table_library_is_imported():
    script = """import sys
from phrasewise_core.data.tables import TableOptions, open_table
with open_table("-", TableOptions(), False) as table:
    print(list(table.rows)[-1], {"openpyxl", "pandas", "pyarrow", "python_calamine"} & set(sys.modules))"""
    piped = '{"text": "so good"}\n' * 9000 + '{"text": "so bad", "n": 2}\n'
    done = subprocess.run([sys.executable, "-c", script], input=piped, capture_output=True, text=True, check=True)
    assert done.stdout == "(9001, ['so bad', '2']) set()\n"
