import io
import sys
import tarfile
import zipfile

import numpy as np
import pytest

from phrasewise_core.data.corpora import read_corpus
from phrasewise_core.pretrain import named_resources, sswe
from phrasewise_core.pretrain.phrase_table import association
from phrasewise_core.pretrain.skip_gram import Pretraining, pretrain
from phrasewise_core.resources.vectors import Vectors, read_vectors

CORPUS = [f"w{n % 97} not bad at all x{n % 89} snake_case y{n % 83}" for n in range(600)]


def phrases(vectors):
    return {" ".join(words) for words, score in zip(vectors.index.phrases(), vectors.association, strict=True) if score}


def test_equation_1():
    assert association(np.array(30), np.array(50), np.array(40), 1000, 10) == pytest.approx(10)


def test_the_saved_table_equals_the_live_one_overlaps_included(run, tmp_path):
    gensim = pytest.importorskip("gensim")
    (tmp_path / "corpus.txt").write_text("\n".join(CORPUS))
    flags = ["--size=8", f"--word2vec={tmp_path}/v.txt", f"--output={tmp_path}/v"]
    assert run("jsc", "pretrain", f"--input={tmp_path}/corpus.txt", *flags).returncode == 0
    saved, _ = named_resources.load_vectors(str(tmp_path / "v"), "tweet")
    live = pretrain(CORPUS, "tweet", Pretraining(size=8))
    assert phrases(saved) == phrases(live) == {"not bad", "bad at", "at all", "not bad at all"}
    exported = read_vectors(tmp_path / "v.txt")
    rows = [("not", "bad"), ("snake_case",)]
    np.testing.assert_allclose(exported.at(exported.index.rows(rows)), saved.at(saved.index.rows(rows)), atol=1e-5)
    gensim.models.KeyedVectors.load_word2vec_format(tmp_path / "v.txt").save_word2vec_format(
        tmp_path / "v.bin", binary=True
    )
    np.testing.assert_array_equal(read_vectors(tmp_path / "v.bin").matrix, exported.matrix)


def test_without_gensim_pretraining_says_which_python_to_use(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    done = run("jsc", "pretrain", "--input=sentiment140", f"--output={tmp_path}/v")
    assert done.returncode == 2 and "Python 3.11 to 3.13" in done.stderr


def test_the_two_downloads_are_read_as_they_come(tmp_path):
    with zipfile.ZipFile(tmp_path / "s.zip", "w") as archive:
        archive.writestr(
            "training.1600000.csv", '"0","1","d","q","u","café, no"\n"4","2","d","q","u","yes"\n'.encode("latin-1")
        )
    with tarfile.open(tmp_path / "i.tar.gz", "w:gz") as archive:
        for name in ("aclImdb/train/pos/1.txt", "aclImdb/README"):
            member = tarfile.TarInfo(name)
            member.size = 8
            archive.addfile(member, io.BytesIO(b"a<br />b"))
    assert list(read_corpus(f"{tmp_path}/s.zip+{tmp_path}/i.tar.gz")) == [("café, no", -1), ("yes", 1), ("a b", 1)]


def test_sswe_parts_words_that_share_their_contexts():
    words = ["it", "is", "good", "fine", "bad", "poor", "now"]
    rows = [(f"it is {word} now", 1 if word in ("good", "fine") else -1) for word in words[2:6]] * 3000
    found = sswe.learn_sswe(rows, "tweet", Vectors.build([(word,) for word in words], np.ones((7, 2))))
    good, fine, bad, poor = found.at(found.index.word_rows(words[2:6]))
    assert max(np.linalg.norm(good - fine), np.linalg.norm(bad - poor)) < np.linalg.norm(good - bad) / 2
