import json

import numpy as np
import pytest

import jsc_jax
import phrasewise
from jsc_jax.exact.train.tuning import compare

GENTLE = ["--config.exact.passes=12", "--config.exact.learning_rate=0.02", "--config.exact.dropout=0"]


def rows(path, labels):
    lines = [f"{number} the room is {word} today,{label}\n" for number, (word, label) in enumerate(labels)]
    path.write_text("text,label\n" + "".join(lines))
    return f"--train={path}"


@pytest.mark.usefixtures("optimised")
def test_labels_that_overturn_the_model_help_and_are_saved(run, taught, tmp_path):
    flags = [
        rows(tmp_path / "mine.csv", [("poor", "positive"), ("fine", "negative")] * 30),
        f"--workdir={tmp_path}/out",
    ]
    done = run("phrasewise", "train", *flags, f"--init={taught}", *GENTLE)
    found = json.loads(done.stdout)
    assert (found["method"], found["count"]) == ("5-fold cross-validation", 60) and "Your labels helped" in done.stderr
    assert found["before"]["macro_f1"] < 0.1 < 0.8 < found["difference"]["macro_f1"]["low"]
    assert phrasewise.load(tmp_path / "out").predict("the room is poor today")[0].label == "positive"
    assert json.loads(run("phrasewise", "train", *flags, f"--init={taught}", *GENTLE).stdout) == found


@pytest.mark.usefixtures("optimised")
def test_no_row_is_judged_by_a_model_that_learned_from_it(run, taught, tmp_path):
    """Each label here can only be remembered, by a word that the model knows and that one text alone has."""
    words = ["soup", "film", "room", "the", "is", "today", "not", "good", "bad", "fine"]
    lines = [f"{word},{label}\n" * 6 for word, label in zip(words, ["yes", "no"] * 5, strict=True)]
    (tmp_path / "mine.csv").write_text("text,label\n" + "".join(lines))
    flags = [f"--train={tmp_path}/mine.csv", f"--workdir={tmp_path}/out", f"--init={taught}"]
    done = run("phrasewise", "train", *flags, *GENTLE[1:], "--config.exact.passes=40")
    remembered = [found.label for found in phrasewise.load(tmp_path / "out").predict(words)]
    assert remembered == ["yes", "no"] * 5 and json.loads(done.stdout)["after"]["accuracy"] < 0.85


@pytest.mark.usefixtures("optimised")
def test_tuning_on_two_classes_forgets_neither_neutral_nor_targets(tmp_path):
    labels = [("spotless", "positive"), ("damp", "negative"), ("airy", "positive"), ("smelly", "negative")] * 15
    rows(tmp_path / "mine.csv", labels)
    config = jsc_jax.get_config("tune", {"data.train": str(tmp_path / "mine.csv"), "data.dev_share": 0.2})
    jsc_jax.train_and_evaluate(config, tmp_path / "out")
    tuned = phrasewise.load(tmp_path / "out")
    facts = ["The shop opens at nine.", "We came by train on Monday.", "The box holds twelve cups."]
    assert [each.label for each in tuned.predict(facts)] == ["neutral"] * 3
    assert tuned.predict("The waiter was rude.")[0].key_phrases[0].target.text == "waiter"


def test_the_interval_covers_a_known_difference():
    random, covered = np.random.default_rng(0), 0
    for _ in range(200):
        gold = random.integers(2, size=300)
        before, after = (np.where(random.random(300) < right, gold, 1 - gold) for right in (0.7, 0.8))
        gap = compare(gold, before, after)["difference"]["accuracy"]
        covered += gap["low"] <= 0.1 <= gap["high"]
    assert covered / 200 == pytest.approx(0.95, abs=0.04)


def test_another_kind_of_model_is_refused(run, toy, tmp_path):
    done = run("phrasewise", "train", f"--train={toy('label')}", f"--workdir={tmp_path}", "--init=pesn-english")
    assert done.returncode == 2 and "must name an exact JSC" in done.stderr
