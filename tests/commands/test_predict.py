import csv
import io
import json
import subprocess
import sys

import pytest

import phrasewise
from phrasewise_core.data.datasets import SAMPLE, load_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.text import labels

ODD = [
    "",
    "😍",
    "映画はとても良かった",
    "zzxq qqzx",
    "I don’t love it &amp; 👍🏽",
    "\x1b[31m<script>x</script>",
    "=1+1",
]


def records(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_record_n_answers_line_n(run, program, tmp_path):
    (tmp_path / "in.txt").write_text("".join(f"{text}\n" for text in ODD), "utf-8")
    found = records(run(program.name, "predict", f"--input={tmp_path}/in.txt", "--format=jsonl"))
    assert [each["text"] for each in found] == ODD
    assert [each["reason"] for each in found] == ["blank", None, "not_english", None, None, None, None]
    for each in (each for each in found if not each["reason"]):
        assert sum(each["probabilities"].values()) == pytest.approx(1)
        assert each["label"] == max(each["probabilities"], key=each["probabilities"].get)
        assert all(phrase["text"] == each["text"][phrase["start"] : phrase["end"]] for phrase in each["phrases"])


def test_the_bundled_models_read_plain_cases(program):
    texts = ["What a wonderful film!", "This was a waste of time.", "The food is not good."]
    assert [labels.sign(found.label) for found in program.package.load().predict(texts)] == [1, -1, -1]


def test_spelling_and_neighbours_change_nothing(program):
    model = program.package.load()
    (alone,) = model.predict("I don't love it, so good & cheap")
    review, sentence = "The acting was fine. " * 625, "very " * 199 + "good"
    found = model.predict([review, "I don’t love it\\u002c so good &amp; cheap", sentence])
    assert found[1].probabilities == pytest.approx(alone.probabilities, abs=1e-4)
    assert [max(phrase.end for phrase in found[n].phrases) for n in (0, 2)] == [len(review) - 1, len(sentence)]


def test_csv_keeps_columns_and_defuses_formulas(run, program, tmp_path):
    (tmp_path / "in.csv").write_text('id;Text\n-7;=1+1\n8;"a great\nfilm"\n')
    header, *rows = csv.reader(
        io.StringIO(run(program.name, "predict", f"--input={tmp_path}/in.csv", "--format=csv").stdout)
    )
    shares = [f"p_{name}" for name in program.package.load().labels]
    assert header == ["id", "Text", "predicted_label", *shares, "polarity", "mixed", "reason"]
    assert [row[:2] for row in rows] == [["-7", "'=1+1"], ["8", "a great\nfilm"]]
    assert rows[1][-2:] == ["false", ""]


def test_text_stays_text_in_the_page_and_the_terminal(run, program):
    page, shown = (run(program.name, "predict", f"--format={kind}", *ODD).stdout for kind in ("html", "text"))
    assert "<script" not in page and "&lt;" in page and page.count("<section>") == len(ODD)
    assert "\x1b" not in shown + page and "script" in shown
    assert "<section>" in program.package.load().predict("a must see")[0]._repr_html_()


def test_a_failure_leaves_the_earlier_output_and_the_input(run, program, tmp_path):
    (tmp_path / "in.txt").write_bytes(b"fine\n\x92")
    (tmp_path / "out.csv").write_text("earlier")
    done = run(program.name, "predict", f"--input={tmp_path}/in.txt", f"--output={tmp_path}/out.csv")
    assert done.returncode == 2 and "in.txt, line 2" in done.stderr
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert (
        "overwrite" in run(program.name, "predict", f"--input={tmp_path}/in.txt", f"--output={tmp_path}/in.txt").stderr
    )


@pytest.mark.parametrize("program", ["jsc"], indirect=True)
def test_a_closed_pipe_ends_quietly(program):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*program.command, "predict", "--input=-"], **pipes) as child:
        child.stdout.close()
        child.stdin.write(b"fine .\n" * 500)
        child.stdin.close()
        said = child.stderr.read().decode()
    assert child.returncode == 141 and "Error" not in said and "Exception" not in said


def test_importing_is_silent_and_predicting_is_light():
    script = """
import logging, signal, sys
def hooks():
    return sys.excepthook, sys.unraisablehook, logging.root.handlers[:], list(map(signal.getsignal, (1, 2, 15)))
before = hooks()
import jsc_jax.cli, pesn_jax.cli, phrasewise.cli
assert "jax" not in sys.modules and "absl.flags" not in sys.modules and hooks() == before
phrasewise.load().predict("ok")
assert "jsc_jax.beam" not in sys.modules
for name in ("jsc-english", "pesn-english"):
    phrasewise.load(name).predict("ok")
assert not {"gensim", "orbax", "matplotlib", "sklearn"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["predict", "ok", "--platform=tpu"], "finds no TPU"),
        (["predict", "ok", "--formt=csv"], "Did you mean --format"),
        (["predict", "ok", "--model=nowhere"], "bundled model"),
        (["predict", "--input=-", "--phrases=-"], "Only one of --input and --phrases"),
        (["train", "--workdir=unused", "--config.sede=1"], "Did you mean seed"),
        (["train", "--workdir=unused", "--config.data.dev_share=2"], "between 0 and 1"),
        (["evaluate", "--input=nowhere.csv"], "nowhere.csv"),
    ],
)
def test_a_mistake_ends_in_status_2_and_a_remedy(run, program, words, message):
    done = run(program.name, *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


HELPED = """
import os, sys
from phrasewise import cli
from phrasewise_core.cli import scoring

os.sched_getaffinity = lambda _: {0, 1}
os.register_at_fork(after_in_parent=lambda: print("forked", file=sys.stderr))
scoring._LARGE_BYTES, scoring._BATCH_CHARACTERS, scoring._BATCHES_AHEAD = 0, 4000, 2
sys.exit(cli.main())
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux gets a helper")
def test_a_helper_process_changes_no_answer(tmp_path):
    texts = [*ODD, *load_examples(str(SAMPLE / "texts.tsv"), TableOptions()).texts[:200], "n/a", *ODD]
    (tmp_path / "in.txt").write_text("".join(f"{text}\n" for text in texts), "utf-8")
    command = [sys.executable, "-c", HELPED, "predict", f"--input={tmp_path}/in.txt", "--format=jsonl"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert "forked" in done.stderr
    for record, alone in zip(records(done), phrasewise.load().predict(texts), strict=True):
        assert (record["text"], record["label"], record["reason"]) == (alone.text, alone.label, alone.reason)
        assert record["probabilities"] == pytest.approx(alone.probabilities, abs=1e-4)
        assert [(each["text"], len(each["targets"])) for each in record["key_phrases"]] == [
            (each.text, len(each.targets)) for each in alone.key_phrases
        ]
