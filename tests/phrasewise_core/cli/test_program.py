import io
import os
import subprocess
import sys

import pytest

from phrasewise_core import UserError, registry
from phrasewise_core.cli import program
from phrasewise_core.cli.flags import TABLE_FLAGS, Command, parse
from phrasewise_core.io import storage


def show(call):
    """Prints a row of CSV."""
    print("a,b", end="\r\n")


COMMAND = Command(
    show,
    "",
    f"config workdir train model input output phrases {TABLE_FLAGS}",
    "[TEXT ...]",
    {"size": (1, "A number."), "loud": (True, "A switch.")},
    computes=False,
)


@pytest.fixture
def tool(capsys):
    return lambda *words: (program.main("tool", {"show": COMMAND}, list(map(str, words))), capsys.readouterr().err)


def test_every_spelling_of_a_flag_and_a_text():
    words = ["-_- late", "--text-column", "2", "--input", "-", "--config.data.dev-share=0.1", "--config.seed", "3"]
    call = parse("show", COMMAND, [*words, "--so bad", "---", "-1", "--noloud", "--train=a-b", "--", "--size=2"])
    assert call.arguments == ["-_- late", "--so bad", "---", "-1", "--size=2"]
    assert (call.flags.text_column, call.flags.input, call.flags.size, call.flags.loud) == (["2"], "-", 1, False)
    assert call.config_changes() == {"data.dev_share": "0.1", "seed": "3", "data.text_column": "2", "data.train": "a-b"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--ouput=x"], "Did you mean --output"),
        (["--size"], "Missing value for flag --size"),
        (["--size=many"], "--size=many"),
        (["--size=-1"], "non-negative"),
        (["--noloud=1"], "does not take an argument"),
        (["--input_format=xml"], "csv|tsv"),
        (["--train=a", "--config.data.train=b"], "only one"),
    ],
)
def test_a_bad_flag_is_named(words, message):
    with pytest.raises(UserError, match=message):
        parse("show", COMMAND, words).config_changes()


def test_an_output_may_not_be_or_lie_inside_an_input(tool, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "run/model").mkdir(parents=True)
    (tmp_path / "corpus").mkdir()
    for name in ("run/model/model.json", "run/results.json", "in.csv", "b.csv"):
        (tmp_path / name).touch()
    os.link("in.csv", "hard.csv")
    os.symlink("run/model", "soft")
    for source, output in [
        ("--input=in.csv", "./hard.csv"),
        ("--input=in.csv+b.csv", "b.csv"),
        ("--phrases=in.csv", "in.csv"),
        ("--input=corpus", "corpus/new/out.tsv"),
        ("--model=run", "run/model/model.json"),
        ("--model=run", "soft/new.tsv"),
        ("--model=run", "run/results.json"),
        ("--model=soft", "run/model/new.tsv"),
        ("--size=1", storage.BUNDLED / "jsc-english/model.json"),
    ]:
        status, said = tool("show", source, f"--output={output}")
        assert status == 2 and "would overwrite" in said, (source, output)
    assert tool("show", "--model=run", "--input=in.csv", "--output=run/scored.csv") == (0, "")
    assert "would overwrite" in tool("show", "--model=run", "--workdir=run/model/again")[1]
    assert "the same file" in tool("show", "--output=new", "--workdir=./new")[1]
    assert "gs://" in tool("show", "--output=gs://bucket/out.csv")[1]


def test_a_users_file_runs_first_and_its_mistake_is_named(tool, tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "imported_files", [])
    (tmp_path / "good.py").write_text("import sys\nprint('registered', file=sys.stderr)")
    (tmp_path / "bad.py").write_text("x = 1\ny = z")
    assert tool("show", f"--import={tmp_path}/good.py") == (0, "registered\n")
    status, said = tool("show", f"--import={tmp_path}/good.py", f"--import={tmp_path}/bad.py")
    assert status == 2 and "bad.py, line 2: NameError" in said
    assert "no such file" in tool("show", "--import=nowhere.py")[1]


def test_a_row_has_one_line_end_where_the_system_would_add_another(monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), newline="\r\n"))
    assert program.main("tool", {"show": COMMAND}, ["show"]) == 0
    assert sys.stdout.buffer.getvalue() == b"a,b\r\n"


@pytest.mark.usefixtures("ctrl_c_heard")
@pytest.mark.parametrize("module", ["phrasewise_core.cli.flags", "numpy"])
def test_ctrl_c_while_the_program_loads_is_quiet(module):
    script = f"""
import signal, sys
sys.addaudithook(lambda event, what: event == "import" and what[0] == {module!r} and signal.raise_signal(2))
from phrasewise.__main__ import main
sys.argv = ["phrasewise", "predict", "fine"]
sys.exit(main())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")
