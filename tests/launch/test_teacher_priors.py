import json
import shutil

import numpy as np
import pytest

from launch import teacher_priors
from pesn_jax import Tree
from pesn_jax.priors.named_sources import load_source
from pesn_jax.priors.tree_arrays import Featuriser
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.pretrain.run_inputs import RunInputs

TREE = "(1 (2 (2 It) (2 's)) (0 (2 -LRB-) (0 (2 truly) (0 awful))))"


def test_every_phrase_gets_its_prior_and_a_leak_is_refused(tmp_path):
    (tmp_path / "test.txt").write_text(TREE)
    flags = ["--train=", f"--held_out={tmp_path}/test.txt", f"--output={tmp_path}/out.tsv", "--max_words=3"]
    teacher_priors.main(["--teacher=jsc-english", *flags])
    source = load_source(f"{tmp_path}/out.tsv", "binned", 6, RunInputs()).source
    forest = Featuriser((), prior_sources=[source]).encode([Tree.parse(TREE)])
    assert forest.lengths[forest.priors.any(axis=1)].tolist() == [2, 3, 2]
    assert forest.prior_scores[-3] < -1

    shutil.copytree(storage.locate("jsc-english"), tmp_path / "run" / "model")
    (tmp_path / "seen.tsv").write_text("label\ttext\nnegative\tIt's (truly awful\npositive\tA fine film\n")
    (tmp_path / "run" / "config.json").write_text(json.dumps({"data": {"train": f"{tmp_path}/seen.tsv"}}))
    with pytest.raises(UserError, match="seen.tsv, which holds held-out"):
        teacher_priors.main([f"--teacher={tmp_path}/run", *flags])


class Teacher:
    labels = ("negative", "neutral", "positive")

    def __init__(self):
        self.read = []

    def classify(self, texts):
        for text in texts:
            self.read.append(text)
            yield np.array([[0.9, 0.1, 0.0] if "not" in text else [0.0, 0.6, 0.4]])


def test_each_distinct_phrase_is_scored_once():
    trees, teacher = [Tree.parse("(X (X not) (X (X Very) (X good)))"), Tree.parse("(X (X very) (X good))")], Teacher()
    entries = teacher_priors.teacher_entries(teacher, trees, range(2, 5))
    assert {entry.phrase: entry.score for entry in entries} == pytest.approx({"very good": 1.0, "not very good": -2.25})
    assert teacher.read == ["not Very good", "Very good"]


@pytest.mark.parametrize(
    "name", ["sst:test", "a.tsv+sst:dev", "owner/bert-finetuned-sst-2", "rt-polarity.pos", "oracle"]
)
def test_a_model_that_saw_the_test_sentences_is_refused(name):
    teacher_priors.refuse_treebank_tuning(["sst:train", "sst:phrases", "owner/assst"], "It")
    with pytest.raises(UserError, match="dev or test sentences"):
        teacher_priors.refuse_treebank_tuning(["sst:train", name], "It")
