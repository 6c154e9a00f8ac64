import csv
import json
from html.parser import HTMLParser
from pathlib import Path

import openpyxl
import pytest

import phrasewise
from phrasewise_core.data.examples import read_examples
from phrasewise_core.data.tables import TableOptions

EXAMPLES = Path(__file__).parents[3] / "examples/customers.csv"


def write_csv(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)
    return path


@pytest.fixture
def shops(scripted, tmp_path):
    """North complains of its queue in January. South is happy in March, and has ten rows that are hard to read."""
    rows = [("north", "2024-01-15", f"- The {{queue}} was [-awful] {n}") for n in range(60)]
    rows += [("south ", "15 March 2024", f"+ The {{staff}} were [+lovely] {n}") for n in range(30)]
    rows += [("South.", "", f"? =Well then {n}") for n in range(10)]
    rows = [("shop", "day", "body"), *((shop, day, scripted.write(text)) for shop, day, text in rows)]
    return write_csv(tmp_path / "shops.csv", rows)


@pytest.fixture
def report(run, shops, tmp_path):
    def make(*flags):
        done = run("phrasewise", "report", f"--input={shops}", f"--output={tmp_path}/r.json", *flags)
        assert done.returncode == 0, done.stderr
        return json.loads((tmp_path / "r.json").read_text())

    return make


def test_the_json_has_the_whole_its_groups_and_its_periods(report, shops):
    found = report("--group_by=Shop", "--date_column=2")
    assert found == phrasewise.report(shops, group_by="shop", date_column="day").to_dict()
    assert (found["count"], found["labels"]) == (100, {"negative": 70, "neutral": 0, "positive": 30})
    assert found["shares"]["negative"] == pytest.approx({"estimate": 0.7, "low": 0.6042, "high": 0.7811}, abs=1e-4)
    assert [(topic["topic"], topic["count"]) for topic in found["complaints"]] == [("queue", 60)]
    south = found["groups"]["south"]
    assert (south["count"], south["complaints"], south["praise"][0]["count"]) == (40, [], 30)
    assert [tuple(each.values()) for each in south["apart"]] == [
        ("label", "positive", 0.75, 0),
        ("praise", "staff", 0.75, 0),
    ]
    assert {name: part["count"] for name, part in found["periods"].items()} == {"2024-01": 60, "2024-03": 30}
    assert found["undated"] == 10
    assert [row["row"] for row in found["least_sure"][:10]] == list(range(91, 101))


def test_nothing_sets_like_groups_apart(scripted):
    texts = [scripted.write(text) for text in ("- The {queue} was [-awful]", "+ The {staff} were [+lovely]", "0 Hm")]
    rows = [{"text": texts[n % 3], "shop": n % 4 or None} for n in range(122)]
    groups = phrasewise.report(rows, group_by="shop").to_dict()["groups"]
    assert {name: group["apart"] for name, group in groups.items()} == {"": [], "1": [], "2": [], "3": []}


def test_labels_correct_the_shares_and_the_page_says_whose_they_are(report, shops, tmp_path):
    rows = list(csv.reader(shops.read_text().splitlines()))[1::2]
    # People find half of the queue's rows neutral.
    truth = [("3" if "staff" in row[2] else "2" if n % 2 else "1") for n, row in enumerate(rows)]
    sample = write_csv(
        tmp_path / "l.csv", [("body", "mark"), *((row[2], mark) for row, mark in zip(rows, truth, strict=True))]
    )
    how = {"text_column": "body", "label_column": "mark", "label_map": "1:negative,2:neutral,3:positive"}
    found = report(f"--labelled={sample}", "--group_by=shop", *(f"--{key}={value}" for key, value in how.items()))
    assert [share["estimate"] for share in found["shares"].values()] == pytest.approx([0.35, 0.35, 0.3], abs=0.02)
    assert found["groups"]["north"]["shares"]["negative"]["estimate"] == pytest.approx(0.5, abs=0.02)
    assert found["labels"]["negative"] == 70
    assert "model&#39;s own" in phrasewise.report(shops)._repr_html_()
    assert "errors with 50 labelled rows" in phrasewise.report(shops, labelled=sample, **how)._repr_html_()


@pytest.mark.parametrize("name", ["ask.csv", "ask.xlsx", "report.xlsx"])
def test_rows_to_label_are_read_back_once_filled_in(report, shops, tmp_path, name):
    path = tmp_path / name
    if name == "report.xlsx":
        phrasewise.report(shops).save(path)
    else:
        report(f"--to_label={path}")
    if name.endswith(".csv"):
        header, *rows = csv.reader(path.read_text().splitlines())
        write_csv(path, [header, *([*row[:2], "neutral", *row[3:]] for row in rows[:50])])
    else:
        book = openpyxl.load_workbook(path)
        book.active = book["To label"]
        for row in list(book.active.rows)[1:51]:
            row[2].value = "neutral"
        book.save(path)
    basis = report(f"--labelled={path}", "--text_column=3")["basis"]
    assert (basis["sampled"], basis["not_at_random"]) == (30, 20)
    examples = read_examples(path, TableOptions())
    assert (len(examples), examples.texts[0]) == (50, "=Well then 0")


def test_the_least_sure_rows_speak_only_for_themselves(scripted):
    texts = [scripted.write(f"{'?' if n < 50 else '-'} Text {n}") for n in range(500)]
    found = phrasewise.report(texts, labelled=[{"text": text, "label": "positive"} for text in texts[:50]]).to_dict()
    assert not found["basis"]["corrected"]
    assert found["shares"]["positive"]["estimate"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("classes", "given"),
    [
        (("negative", "positive"), "neutral"),
        (("very negative", "negative", "neutral", "positive", "very positive"), "neg"),
    ],
)
def test_the_classes_follow_the_labels(scripted, classes, given):
    scripted.labels = classes
    scripted.answers["Hm"] = phrasewise.Prediction(
        "Hm", classes[0], {name: float(name == classes[0]) for name in classes}
    )
    assert "100% of 1 text" in phrasewise.report(["Hm"])._repr_html_()
    found = phrasewise.report(["Hm"], labelled=[{"text": "Hm", "label": given}]).to_dict()
    assert found["labels"] == {"negative": 1, "neutral": 0, "positive": 0}
    assert found["shares"]["neutral"]["estimate"] == (given == "neutral")


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_users_text_stays_text(scripted, tmp_path):
    tag = '=1+1"><script src=x></script>'
    found = phrasewise.report([{"text": scripted.write(f"- {tag} {{soup}} [-{tag}]\x07"), tag: tag}], group_by=tag)
    found.save(tmp_path / "r.html")
    page = Page(tmp_path / "r.html")
    assert not page.tags & {"script", "link", "img", "iframe"} and not page.attributes & {"src", "href"}
    assert f"By {tag}" in page.text and f"{tag} soup {tag}\\x07" in page.text
    found.save(tmp_path / "r.xlsx")
    cells = [cell for sheet in openpyxl.load_workbook(tmp_path / "r.xlsx") for row in sheet.rows for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert [cell.value for cell in cells].count(tag) == 3


def test_the_page_is_small_however_many_groups_and_long_texts_there_are(scripted, tmp_path):
    texts = [scripted.write(f"- {'<' * 900} the {{{a}{b}soup}} was [-{'&' * 900}]") for a in "bcdfg" for b in "aeiou"]
    rows = [{"text": texts[n % 25], "who": f"{n}{'<' * 900}", "when": f"{1000 + n}-01-02"} for n in range(300)]
    phrasewise.report(rows, group_by="who", date_column="when").save(tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 250_000
    assert "40 largest of 300 groups" in Page(tmp_path / "r.html").text


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--group_by=shops", "no column shops for --group_by. Its columns are: shop, day, body. Did you mean shop?"),
        ("--date_column=shop", "line 2: 'north' is not a date"),
        ("--date_order=dmy", "no effect without --date_column"),
        ("--label_column=shop", "no effect without --labelled"),
        ("--output=r.pdf", "cannot write .pdf"),
        ("--to_label={shops}", "would overwrite"),
        (f"--labelled={EXAMPLES}", "line 2: this text and most of the others are not in the input"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(run, shops, tmp_path, flag, message):
    done = run("phrasewise", "report", f"--input={shops}", f"--output={tmp_path}/r.html", flag.format(shops=shops))
    assert done.returncode == 2 and message in done.stderr
    assert list(tmp_path.iterdir()) == [shops]


def test_a_real_model_obeys_the_users_phrases(run, trained, tmp_path):
    phrases = write_csv(tmp_path / "mine.csv", [("paper catalogue", "negative")])
    source = write_csv(tmp_path / "in.csv", [["text"], ["Asked for a paper catalogue."], ["Another paper catalogue."]])
    flags = [f"--model={trained('jsc')}", f"--input={source}", f"--phrases={phrases}", f"--output={tmp_path}/r.json"]
    assert run("phrasewise", "report", *flags).returncode == 0
    top = json.loads((tmp_path / "r.json").read_text())["complaints"][0]
    assert (top["topic"], top["count"], top["phrases"]) == ("paper catalogue", 2, ["paper catalogue"])
