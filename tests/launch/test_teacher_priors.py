import json
import shutil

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
