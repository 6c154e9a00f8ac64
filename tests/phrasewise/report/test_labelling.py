import csv
import dataclasses
import io

import openpyxl
import pytest

import phrasewise
from phrasewise_core.data.examples import read_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.text.labels import FIVE

# Texts that a trip through a spreadsheet changes.
AWKWARD = ["The café’s crème brûlée 😡", "=1+1 is no offer", "- late again", "10/10", "😡😡", "Two\r\nlines", "007"]


@pytest.fixture
def source(scripted, tmp_path):
    texts = [*AWKWARD, *(scripted.write(f"{'?+'[n >= 10]} Visit {n}") for n in range(93))]
    with open(tmp_path / "in.csv", "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([("id", "review"), *enumerate(texts)])
    return tmp_path / "in.csv"


def type_in(path, column, value, sheet="To label"):
    """Types into the first row under the header, and saves."""
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        book[sheet].cell(2, column + 1, value)
        book.save(path)
        return
    delimiter = "," if path.suffix == ".csv" else "\t"
    rows = list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline=""), delimiter=delimiter))
    rows[1][column : column + 1] = [value]
    with open(path, "w", newline="", encoding="utf-8-sig") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(rows)


@pytest.mark.parametrize("column", [2, 4, 6], ids=["a label", "over the model's label", "a note beside"])
@pytest.mark.parametrize("name", ["to_label=ask.csv", "to_label=ask.tsv", "to_label=ask.xlsx", "output=r.xlsx"])
def test_nothing_that_a_person_typed_is_overwritten(run, source, tmp_path, name, column):
    flag, path = name.split("=")[0], tmp_path / name.split("=")[1]
    words = ["phrasewise", "report", f"--input={source}", f"--output={tmp_path}/r.json", f"--{flag}={path}"]
    assert [run(*words).returncode for _ in range(2)] == [0, 0]
    type_in(path, column, "neutral")
    typed = path.read_bytes()
    done = run(*words)
    assert done.returncode == 2 and "someone typed" in done.stderr
    with pytest.raises(phrasewise.UserError, match="someone typed"):
        getattr(phrasewise.report(source), "save" if flag == "output" else "save_to_label")(path)
    assert path.read_bytes() == typed


def test_a_note_on_any_sheet_of_the_workbook_is_kept(source, tmp_path):
    report = phrasewise.report(source)
    report.save(tmp_path / "r.xlsx")
    type_in(tmp_path / "r.xlsx", 7, "Ask the kitchen", sheet="Summary")
    with pytest.raises(phrasewise.UserError, match="someone typed"):
        report.save(tmp_path / "r.xlsx")


def through_excel(path, encoding, separator=","):
    """Opens a CSV as Excel does, labels every row, and saves it."""
    content = path.read_bytes()
    text = content.decode("utf-8-sig") if content.startswith(b"\xef\xbb\xbf") else content.decode("cp1252", "replace")
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    assert AWKWARD[0] in [row[1] for row in rows]
    converted = {"10/10": "10-Oct", "007": "7"}
    with open(path, "w", newline="", encoding=encoding, errors="replace") as stream:
        rows = ([row[0], converted.get(row[1], row[1]), "positive", *row[3:]] for row in rows)
        csv.writer(stream, delimiter=separator).writerows([header, *rows])


@pytest.mark.parametrize(("encoding", "separator"), [("utf-8-sig", ","), ("cp1252", ";"), ("utf-16", "\t")])
def test_every_row_of_a_csv_matches_after_a_trip_through_excel(source, tmp_path, encoding, separator):
    phrasewise.report(source).save_to_label(tmp_path / "ask.csv")
    through_excel(tmp_path / "ask.csv", encoding, separator)
    found = phrasewise.report(source, labelled=tmp_path / "ask.csv").to_dict()
    assert (found["basis"]["sampled"], found["basis"]["not_at_random"]) == (80, 20)
    assert found["shares"]["positive"]["estimate"] == 1


@pytest.mark.parametrize("save", ["save", "save_to_label"])
def test_a_workbook_is_read_back_whichever_sheet_was_open(source, tmp_path, save):
    getattr(phrasewise.report(source), save)(path := tmp_path / "ask.xlsx")
    book = openpyxl.load_workbook(path)
    for row in list(book["To label"].rows)[1:]:
        row[2].value = "neutral"
    book.save(path)
    found = phrasewise.report(source, labelled=path, text_column="review").to_dict()
    assert (found["basis"]["sampled"], found["shares"]["neutral"]["estimate"]) == (80, 1)


def test_training_reads_the_labelled_rows(source, tmp_path):
    phrasewise.report(source).save_to_label(path := tmp_path / "ask.csv")
    through_excel(path, "utf-8-sig")
    examples = read_examples(path, TableOptions())
    assert len(examples) == 100 and AWKWARD[0] in examples.texts and AWKWARD[1] in examples.texts


def test_one_labelled_row_that_matches_none_is_an_error(source, tmp_path):
    phrasewise.report(source).save_to_label(path := tmp_path / "ask.csv")
    through_excel(path, "utf-8-sig")
    type_in(path, 1, "Some other text")
    with pytest.raises(phrasewise.UserError, match="line 2: the text 'Some other text' is not in the input"):
        phrasewise.report(source, labelled=path)


def test_a_label_on_an_unscored_row_counts_for_nothing(scripted):
    texts = ["N/A", "Hm", "Hm"]
    found = phrasewise.report(texts, labelled=[{"text": text, "label": "neutral"} for text in texts]).to_dict()
    assert (found["count"], found["basis"]["sampled"]) == (2, 2)


def test_the_least_sure_rows_speak_only_for_themselves(scripted):
    texts = [scripted.write(f"{'?' if n < 50 else '-'} Text {n}") for n in range(500)]
    found = phrasewise.report(texts, labelled=[{"text": text, "label": "positive"} for text in texts[:50]]).to_dict()
    assert not found["basis"]["corrected"]
    assert found["shares"]["positive"]["estimate"] == pytest.approx(0.1)


@pytest.mark.parametrize(("classes", "given"), [(("negative", "positive"), "neutral"), (FIVE, "neg")])
def test_the_classes_follow_the_labels(scripted, classes, given):
    model = dataclasses.replace(scripted, labels=tuple(classes))
    assert "100% of 1 text" in phrasewise.report(["Hm"], model)._repr_html_()
    found = phrasewise.report(["Hm"], model, labelled=[{"text": "Hm", "label": given}]).to_dict()
    assert found["labels"] == {"negative": 1, "neutral": 0, "positive": 0}
    assert found["shares"]["neutral"]["estimate"] == (given == "neutral")
