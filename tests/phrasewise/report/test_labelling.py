import csv
import io

import openpyxl
import pytest

import phrasewise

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
