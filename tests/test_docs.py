"""The examples of the README and the docs print what their pages show. `make docs` rewrites the pages to match.

docs/architecture.md says how an example is written.
"""

import contextlib
import difflib
import importlib
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from phrasewise_core.data import datasets

ROOT = Path(__file__).parents[1]
REFRESH = bool(os.environ.get("REFRESH_DOCS"))
PROGRAMS = {"phrasewise": "phrasewise", "jsc-jax": "jsc_jax", "pesn-jax": "pesn_jax"}
BLOCK = re.compile(r"(?:<!-- (not run|slow)\b[^\n]*-->\n+)?```(console|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
COMMENTS = re.compile(r"(?<=\S\n)((?:#(?: .*)?\n)+)")
FAILURE = re.compile(f"(?:{'|'.join(PROGRAMS)}): ")
NUMBER = re.compile(r"(\d+\.\d+|\d+(?=%))")
PAGES = [
    path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(path.read_text("utf-8"))
]


class Stream(io.RawIOBase):
    """Adds each line to a terminal that two streams share, with whether it belongs to the log."""

    def __init__(self, terminal, is_log):
        self.terminal, self.is_log, self.pending = terminal, is_log, b""

    def writable(self):
        return True

    def write(self, data):
        *lines, self.pending = (self.pending + bytes(data)).split(b"\n")
        self.terminal += [(line.decode().rstrip(), self.is_log) for line in lines]
        return len(data)


def run_command(command):
    """Each line that a command prints, with whether it belongs to the log. Ours start no process, to save time."""
    program, *words = shlex.split(command := command.replace("\\\n", ""))
    if program not in PROGRAMS or {"|", "<", "&&", "2>"} & set(words):
        done = subprocess.run(["bash", "-c", command], capture_output=True, encoding="utf-8")
        return [(line.rstrip(), log) for log in (True, False) for line in (done.stdout, done.stderr)[log].splitlines()]
    terminal = []
    output, log = (io.TextIOWrapper(Stream(terminal, log), "utf-8", write_through=True) for log in (False, True))
    with contextlib.ExitStack() as stack:
        if words[-2:-1] == [">"]:
            output, words = stack.enter_context(open(words[-1], "w", encoding="utf-8")), words[:-2]
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(log):
            importlib.import_module(f"{PROGRAMS[program]}.cli").main(words)
    return terminal


def alike(shown, real):
    """Whether two lines differ by no more than another processor's rounding."""
    ours, theirs = NUMBER.split(shown.rstrip()), NUMBER.split(real)
    return ours[::2] == theirs[::2] and all(
        abs(float(one) - float(other)) <= max(0.002, 1.5 / 10 ** len(one.partition(".")[2]))
        for one, other in zip(ours[1::2], theirs[1::2], strict=True)
    )


def true_lines(shown, printed):
    """What a page should have in the place of `shown`. It may leave out lines of the log, and one stretch as `...`."""
    if (dots := [line.strip() for line in shown]).count("...") == 1:
        head, tail = shown[: dots.index("...")], shown[dots.index("...") + 1 :]
        real = true_lines(head + tail, printed)
        return [*real[: len(head)], shown[len(head)], *real[len(real) - len(tail) :]]
    lines = [line for line, _ in printed]
    wanted = {near for line in shown for near in difflib.get_close_matches(line, lines, 1, 0.5)}
    real = [line for line, is_log in printed if not is_log or line in wanted or FAILURE.match(line)]
    return [next((old for old in shown if not REFRESH and alike(old, line)), line) for line in real]


def true_command(match):
    command, shown = match[1], match[2].splitlines()
    if command.startswith("pip install"):
        return match[0]
    if (name := re.fullmatch(r"cat ([\w.-]+)", command)) and not Path(name[1]).exists():
        Path(name[1]).write_text(match[2], "utf-8")
    printed = run_command(command)
    if any("is missing. Run `phrasewise download" in line for line, _ in printed):
        return match[0]
    failures = [line for line, _ in printed if FAILURE.match(line)]
    assert not failures or any(map(FAILURE.match, shown)), f"{command} failed: {failures}"
    return "".join(f"{line}\n" for line in [f"$ {command}", *true_lines(shown, printed)])


def true_python(example, names):
    """Comments that stand at the margin right under code that prints are its output."""
    parts = [*COMMENTS.split(example), ""]
    for place in range(0, len(parts), 2):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            exec(parts[place], names)
        if parts[place + 1] and (printed := [(line.rstrip(), False) for line in output.getvalue().splitlines()]):
            shown = [line[2:] for line in parts[place + 1].splitlines()]
            parts[place + 1] = "".join(f"# {line}".rstrip() + "\n" for line in true_lines(shown, printed))
    return "".join(parts)


def true_page(page):
    """Runs a page's examples in order, and gives the page with their real output."""
    names = {"__name__": "__main__"}

    def true_block(match):
        mark, language, example = match.groups()
        if mark == "not run" or (mark == "slow" and not REFRESH):
            return match[0]
        real = true_python(example, names) if language == "python" else COMMAND.sub(true_command, example)
        return f"{page[match.start() : match.start(3)]}{real}```"

    return BLOCK.sub(true_block, page)


@pytest.fixture(autouse=True)
def _readers_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), os.pathsep)
    shutil.copy(datasets.SAMPLE / "texts.tsv", "my.tsv")
    shutil.copytree(ROOT / "examples", "examples")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_a_page_shows_what_its_examples_print(path):
    real = true_page(path.read_text("utf-8"))
    if REFRESH:
        path.write_text(real, "utf-8")
    assert path.read_text("utf-8") == real, "`make docs` rewrites the output."


@pytest.mark.parametrize("path", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda path: path.name)
def test_every_link_leads_to_a_file_and_a_heading(path):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", path.read_text("utf-8"))):
        assert (target := path.parent / (name or path.name)).exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], name


def test_wrong_output_is_put_right():
    page = "```console\n$ cat a\n1\n$ wc -l a\n{} a\n```\n```python\nprint(0.5, 'b')\n# {}\n```\n"
    assert true_page(page.format(7, "0.75 b")) == true_page(page.format(1, "0.5 c")) == page.format(1, "0.5 b")
