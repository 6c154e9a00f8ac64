import csv
import io
import json
import os
import signal
import sys

import pytest

import phrasewise
from phrasewise import tuning
from phrasewise_core.text import labels

TABLE = "id,review\n7,The view was great and the coffee was awful.\n8,The shop opens at nine.\n"


@pytest.fixture(params=["jsc", "pesn"])
def name(request):
    return request.param


@pytest.fixture
def table(tmp_path):
    (tmp_path / "in.csv").write_text(TABLE)
    return f"--input={tmp_path}/in.csv"


def test_the_default_model_has_three_classes():
    assert phrasewise.load().labels == ("negative", "neutral", "positive")


def test_a_model_of_either_paper_gives_key_phrases(name):
    model = phrasewise.load(f"{name}-english")
    texts = [
        "The view was great and the coffee was awful.",
        "The food is not good.",
        "The shop opens at nine.",
        "Not?",
    ]
    found = model.predict(texts)
    assert type(model).__module__.startswith(f"{name}_jax.") and isinstance(found[0], phrasewise.Prediction)
    assert [[(phrase.text, phrase.label) for phrase in each.key_phrases] for each in found] == [
        [("great", "positive"), ("awful", "negative")],
        [("not good", "negative")],
        [],
        [],
    ]
    assert next(model.classify(texts))[1] == pytest.approx(list(found[1].probabilities.values()))


def test_the_users_phrases_correct_either_model(name):
    texts = ["I was on hold for two hours", "That was awful", "What a wonderful film!"]
    corrected = phrasewise.load(f"{name}-english", phrases={"on hold": "negative", "wonderful": "neutral"}).predict(
        texts
    )
    own = phrasewise.load(f"{name}-english").predict(texts)
    assert corrected[0].label == "negative" and "on hold" in [phrase.text for phrase in corrected[0].key_phrases]
    assert corrected[1] == own[1]
    assert "wonderful" not in str(corrected[2].key_phrases) and "wonderful" in str(own[2].key_phrases)
    assert "on hold</mark>" in corrected[0]._repr_html_()


def test_the_released_commands_explain_only_on_request(run, name, table):
    explained = run("phrasewise", "predict", f"--model={name}-english", table, "--format=csv")
    rows = list(csv.DictReader(io.StringIO(explained.stdout)))
    assert [(row["id"], row["positive_phrases"], row["negative_phrases"]) for row in rows] == [
        ("7", "great", "awful"),
        ("8", "", ""),
    ]
    neutral = {"jsc": 1, "pesn": 2}[name]  # PESN takes the mixed review for neutral too.
    assert "Labelled 2 texts" in explained.stderr and f" {neutral} neutral" in explained.stderr
    assert run(name, "predict", table, "--format=csv", "--explain").stdout == explained.stdout
    assert "_phrases" not in run(name, "predict", table, "--format=csv").stdout


def test_a_script_gets_the_released_lines_and_a_person_the_key_phrases(run, name, monkeypatch):
    analysis = {"jsc": "[The", "pesn": "├"}[name]
    assert analysis in run(name, "predict", "The food is not good.").stdout
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True, raising=False)
    shown = run(name, "predict", "The food is not good.").stdout
    assert "[not good]-" in shown and analysis not in shown
    assert analysis in run(name, "predict", "The food is not good.", "--details").stdout


def test_the_page_has_candidates_and_trees_only_on_request(run, name):
    plain, detailed = (
        run(name, "predict", "a must see", "--format=html", *more).stdout for more in ([], ["--details"])
    )
    analysis = {"jsc": "rank score", "pesn": 'class="pw-tree"'}[name]
    assert analysis in detailed and analysis not in plain


def test_evaluate_scores_marked_phrases_without_labels(run, name, tmp_path):
    row = {"text": "The food is not good.", "spans": [{"start": 12, "end": 20, "label": "negative"}]}
    (tmp_path / "in.jsonl").write_text(json.dumps(row) + "\n")
    found = json.loads(run("phrasewise", "evaluate", f"--model={name}-english", f"--input={tmp_path}/in.jsonl").stdout)
    assert (found["phrase_f1"], found["count"]) == (1, 1) and "target_f1" not in found


def test_pesn_is_folded_to_a_files_three_classes_and_keeps_its_keys(run, tmp_path):
    text = "This is the worst, most awful and stupid film ever."
    assert phrasewise.load("pesn-english").predict(text)[0].label == "very negative"
    (tmp_path / "in.tsv").write_text(f"text\tlabel\n{text}\tnegative\n")
    found = json.loads(run("pesn", "evaluate", f"--input={tmp_path}/in.tsv").stdout)
    assert found["labels"] == list(labels.STANDARD[3]) and found["root_accuracy"] == found["accuracy"] == 1
    assert {"node_accuracy", "roots", "nodes", "by_depth", "binary_root_accuracy", "root_confusion"} < set(found)


def test_trees_go_in_and_out_through_the_front_door(run):
    done = run(
        "phrasewise", "predict", "--model=pesn-english", "--input_format=trees", "--format=trees", "(X (X a) (X gem))"
    )
    assert done.stdout.endswith(" gem))\n") and "X" not in done.stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["jsc", "predict", "ok", "--text_column=2"], "--text_column has no effect without --input"),
        (["jsc", "predict", "--input=-", "--label_map=0:negative"], "--label_map has no effect"),
        (["jsc", "predict", "ok", "--format=csv", "--details"], "--details has no effect"),
        (["jsc", "predict", "(X a)", "--input_format=trees"], "Only a PESN model"),
        (["jsc", "evaluate", "--input=-", "--input_format=trees"], "Only a PESN model"),
        (["pesn", "predict", "--input=-", "--input_format=trees", "--separator=;"], "--separator has no effect"),
        (["pesn", "parse", "ok", "--output=o.csv"], "cannot write .csv"),
        (["pesn", "download", "--platform=gpu"], "--platform has no effect"),
        (["pesn", "train", "--workdir=unused", "--process_id=1"], "--process_id has no effect"),
        (["phrasewise", "predict", "ok", "--format=jsonl", "--noexplain", "--output=o.csv"], "disagrees"),
    ],
)
def test_an_option_that_could_do_nothing_is_refused(run, words, message):
    done = run(*words)
    assert (done.returncode, done.stdout) == (2, "") and message in done.stderr


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_sigterm_while_writing_leaves_nothing(run, table, tmp_path, monkeypatch, extension):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    assert run("jsc", "predict", table, f"--output={tmp_path}/out.{extension}").returncode == 143
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


@pytest.mark.parametrize(("low", "helped"), [(-0.01, False), (0.0, False), (0.0004, False), (0.002, True)])
def test_labels_helped_only_if_the_interval_is_clear_of_zero(low, helped):
    scores, gap = {"macro_f1": 0.8, "accuracy": 0.8}, {"estimate": 0.02, "low": low, "high": 0.04}
    figures = {"count": 9, "method": "", "before": scores, "after": scores, "difference": dict.fromkeys(scores, gap)}
    assert ("Your labels helped" in tuning.describe(figures)) == helped
