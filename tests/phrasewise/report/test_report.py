import csv
import functools
import html
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import openpyxl
import pandas as pd
import polars as pl
import pytest

import phrasewise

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


def test_a_frame_gives_the_report_of_the_same_table_in_a_file(shops):
    expected = phrasewise.report(shops, group_by="shop").to_dict()
    for frame in (pd.read_csv(shops), pl.read_csv(shops), pd.read_csv(shops).to_dict("records")):
        assert phrasewise.report(frame, group_by="shop").to_dict() == expected


def test_unscored_rows_are_outside_the_figures_and_repeats_are_counted(scripted):
    bad, good = scripted.write("- The {soup} was [-cold]"), scripted.write("+ [+Lovely]")
    french = "Le personnel était très désagréable et la chambre était sale"
    texts = ["", "N/A", bad, "No comment", french, "a " * 25_001, bad, f" {bad}".strip() + " ", good, None]
    rows = [{"text": text, "shop": "a" if text else "b", "day": "2024-01-02"} for text in texts]
    report = phrasewise.report(rows, group_by="shop", date_column="day")
    found = report.to_dict()
    assert found["unscored"] == {"blank": 2, "no_answer": 2, "not_english": 1, "too_long": 1}
    assert (found["count"], found["duplicates"], found["shares"]["negative"]["estimate"]) == (4, 2, 0.75)
    assert [part["count"] for part in [*found["groups"].values(), *found["periods"].values()]] == [4, 4]
    assert found["complaints"][0]["examples"][0]["row"] == 3
    assert [row["label"] for row in report.rows()].count("unscored") == 6
    assert "6 rows (2 blank, 2 with no answer, 1 not in English and 1 too long)" in report._repr_html_()
    with pytest.raises(phrasewise.UserError, match="no row has a text that can be scored. 1 are no_answer"):
        phrasewise.report(["N/A"])


def test_a_survey_is_grouped_by_question_unless_told_otherwise(scripted):
    good, bad = scripted.write("+ The {staff} were [+kind]"), scripted.write("- The {queue} was [-long]")
    rows = [{"best": good, "worst": bad * (n % 2), "shop": "ab"[n < 4]} for n in range(20)]
    report = phrasewise.report(rows, text_column=["best", "worst"])
    found = report.to_dict()
    assert found["group_by"] == "question"
    assert {name: part["count"] for name, part in found["groups"].items()} == {"best": 20, "worst": 10}
    assert found["complaints"][0]["examples"][0]["row"] == 2
    assert [row["question"] for row in report.rows("queue")] == ["worst"] * 10
    groups = phrasewise.report(rows, text_column=["best", "worst"], group_by="shop").to_dict()["groups"]
    assert {name: part["count"] for name, part in groups.items()} == {"a": 24, "b": 6}


def test_each_topic_has_the_mean_rating_of_its_rows(scripted):
    bad, good = scripted.write("- The {queue} was [-long]"), scripted.write("+ The {staff} were [+kind]")
    cells = [(bad, "1"), (bad, "2,5"), (bad, ""), (bad, "2.5 stars"), (good, "5/5"), (good, "★★★★☆"), ("N/A", "1")]
    report = phrasewise.report([{"text": text, "stars": stars} for text, stars in cells], rating_column="stars")
    found = report.to_dict()
    assert (found["rating"], found["complaints"][0]["rating"], found["praise"][0]["rating"]) == (3, 2, 4.5)
    assert "Rated <b>2.0</b>, against 3.0 for all rows" in report._repr_html_()


@pytest.mark.parametrize("ending", ["csv", "jsonl", "xlsx", "parquet"])
def test_the_rows_are_those_of_predict_with_the_topics_that_were_counted(run, report, shops, tmp_path, ending):
    found = report(f"--rows={tmp_path}/rows.{ending}")
    assert run("phrasewise", "predict", f"--input={shops}", f"--output={tmp_path}/plain.{ending}").returncode == 0
    read = {
        "csv": pd.read_csv,
        "xlsx": functools.partial(pd.read_excel, engine="openpyxl"),
        "parquet": pd.read_parquet,
    }.get(ending)
    rows, plain = (
        read(path) if read else pd.read_json(path, lines=True)
        for path in (tmp_path / f"rows.{ending}", tmp_path / f"plain.{ending}")
    )
    pd.testing.assert_frame_equal(rows.drop(columns=["complaints", "praise"]), plain)
    for side in ("complaints", "praise"):
        assert rows[side].explode().value_counts().to_dict() == {each["topic"]: each["count"] for each in found[side]}


def test_the_workbook_has_the_rows_with_filters(shops, tmp_path):
    phrasewise.report(shops, group_by="shop", date_column="day").save(tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    assert book.sheetnames == ["Summary", "Changes", "Complaints", "Praise", "Groups", "Over time", "Rows", "To label"]
    header, *rows = book["Rows"].values
    assert [row[header.index("complaints")] for row in rows] == ["queue"] * 60 + [None] * 40
    assert book["Rows"].auto_filter.ref == book["Rows"].dimensions


def test_the_page_leads_with_what_changed(report, shops):
    change = {"kind": "complaint", "name": "queue", "period": "2024-03", "before": 1, "after": 0}
    assert change in report("--date_column=day")["changes"]
    page = phrasewise.report(shops, date_column="day")._repr_html_()
    assert page.index("Complaints about “queue” fell") < page.rindex("<svg") < page.index("What people")


@pytest.mark.parametrize(
    "secret",
    ["jo.o'neil+shop@mail.zyxq.test", "jo (at) zyxq (dot) test", "+44 (0)20 7946 0958", "(555) 010-4477",
     "06.12.34.56.78", "4111 1111 1111 1111", "4111-1111-1111-1111", "378282246310005", "555‑0104"],
)  # fmt: skip
def test_addresses_and_numbers_are_masked_all_over_the_page(scripted, secret):
    kept = "On 2024-03-05, 05.03.2024 and in 2019-2021 I paid $1,250,000.50 for 12 nights."
    marked = [f"? {kept} The {{soup}} was [-cold], call {secret}.", f"- {{Bread}} [-stale, {secret[:9]}]{secret[9:]}"]
    marked += [f"- {secret} {'x' * size} {{wifi}} [-slow] {'y' * 200}" for size in (70, 85, 92)]
    page = phrasewise.report([{"text": scripted.write(text), "who": secret} for text in marked], group_by="who")
    text = html.unescape(re.sub("<style>.*</style>|<[^>]*>", "", page._repr_html_(), flags=re.DOTALL))
    assert kept in text and "•" * len(secret) in text
    assert not any(secret[start : start + 5] in text for start in range(len(secret) - 4))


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
    assert {cell.data_type for cell in cells} == {"s", "n", "b"}
    assert [cell.value for cell in cells].count(tag) >= 3


def test_the_page_is_small_however_many_groups_and_long_texts_there_are(scripted, tmp_path):
    texts = [scripted.write(f"- {'<' * 900} the {{{a}{b}soup}} was [-{'&' * 900}]") for a in "bcdfg" for b in "aeiou"]
    rows = [{"text": texts[n % 25], "who": f"{n}{'<' * 900}", "when": f"{1000 + n}-01-02"} for n in range(300)]
    phrasewise.report(rows, group_by="who", date_column="when").save(tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 250_000
    assert "40 largest of 300 groups" in Page(tmp_path / "r.html").text


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--group_by=shops", "no column shops for --group_by. The columns are: shop, day, body. Did you mean shop?"),
        ("--date_column=shop", "no cell is a date"),
        ("--rating_column=day", "'2024-01-15' is no rating"),
        ("--topics={shops}", "--topics needs a table with a column topic"),
        ("--rows={shops}", "would overwrite"),
        ("--date_order=dmy", "no effect without --date_column"),
        ("--label_column=shop", "no effect without --labelled"),
        ("--output=r.pdf", "cannot write .pdf"),
        ("--to_label={shops}", "would overwrite"),
        (f"--labelled={EXAMPLES}", "is not in the input"),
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
