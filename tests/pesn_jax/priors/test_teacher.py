import numpy as np
import pytest

from pesn_jax import Tree
from pesn_jax.priors.teacher import refuse_treebank_tuning, teacher_entries
from phrasewise_core.errors import UserError


class Teacher:
    labels = ("negative", "neutral", "positive")

    def __init__(self):
        self.read = []

    def classify(self, texts):
        for text in texts:
            self.read.append(text)
            yield np.array([[0.9, 0.1, 0.0] if "not" in text else [0.0, 0.6, 0.4]])


def test_each_distinct_phrase_is_scored_once(tmp_path):
    trees, teacher = [Tree.parse("(X (X not) (X (X Very) (X good)))"), Tree.parse("(X (X very) (X good))")], Teacher()
    teacher_entries(teacher, str(tmp_path), trees, range(2, 3))
    entries = teacher_entries(teacher, str(tmp_path), trees, range(2, 5))
    assert {entry.phrase: entry.score for entry in entries} == pytest.approx({"very good": 1.0, "not very good": -2.25})
    assert teacher.read == ["Very good", "not Very good"]


@pytest.mark.parametrize(
    "name", ["sst:test", "a.tsv+sst:dev", "owner/bert-finetuned-sst-2", "rt-polarity.pos", "oracle"]
)
def test_a_model_that_saw_the_test_sentences_is_refused(name):
    refuse_treebank_tuning(["sst:train", "sst:phrases", "owner/assst"], "It")
    with pytest.raises(UserError, match="dev or test sentences"):
        refuse_treebank_tuning(["sst:train", name], "It")
