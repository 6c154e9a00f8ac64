import re

import pytest

from phrasewise_core.data.corpora import read_corpus


@pytest.fixture
def many_files(tmp_path, monkeypatch):
    """Twenty files whose names, joined by `+`, are longer than a file's name may be."""
    monkeypatch.chdir(tmp_path)
    names = [f"reviews-of-week-{week}.csv" for week in range(20)]
    for week, name in enumerate(names):
        (tmp_path / name).write_text(f"text,label\ngood in week {week},positive\nbad in week {week},negative\n")
    return "+".join(names)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("jsc", ["--config.rounds=1", "--config.classifier.cost=0.1"]),
        ("jsc", ["--config.rounds=1", "--config.segmenter=exact"]),
        ("pesn", ["--config.epochs=1"]),
    ],
)
def test_a_long_list_of_files_is_trained_on(run, many_files, name, flags):
    done = run(name, "train", f"--train={many_files}", "--workdir=run", *flags)
    assert done.returncode == 0, done.stderr
    assert len(set(re.findall(r"(week-\d+).csv: read 2 rows", done.stderr))) == 20


def test_a_long_list_of_files_is_one_corpus(many_files):
    assert len(list(read_corpus(many_files))) == 40
