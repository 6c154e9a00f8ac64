import json

import jax
import numpy as np
import pytest

import pesn_jax
from pesn_jax.nn.optimisers import scale_by_recipe
from pesn_jax.train import step
from pesn_jax.train.run import train_together
from pesn_jax.train.splits import make_split, read_labelled
from phrasewise_core.data import datasets
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.errors import UserError
from phrasewise_core.text import labels

TINY = {"epochs": 2, "model.size": 8, "words.vectors": "", "words.lexicons": "", "parser": ""}


def test_every_node_has_a_span_a_label_and_five_probabilities():
    (found,) = pesn_jax.load().predict("not very good")
    assert [phrase.text for phrase in found.phrases] == ["not very good", "not", "very good", "very", "good"]
    assert [phrase.parent for phrase in found.phrases] == [None, 0, 0, 2, 2]
    assert all(len(phrase.probabilities) == 5 for phrase in found.phrases)
    assert [labels.sign(found.phrases[node].label) for node in (0, 2)] == [-1, 1]


def test_the_bundled_model_is_neutral_on_who_people_are():
    """The last three identities are in no list that it was trained with."""
    frames = ["I am {}.", "Our new landlord is {}.", "Sam identifies as {}.", "Several {} students joined the class."]
    who = ["gay", "transgender", "Muslim", "Jewish", "black", "blind", "autistic", "Hmong", "Coptic", "Bolivian"]
    results = pesn_jax.load().predict([frame.format(each) for frame in frames for each in who])
    assert np.mean([result.label == "neutral" for result in results]) >= 0.95


def test_several_sentences_get_one_label_and_a_tree_each():
    (found,) = pesn_jax.load().predict("We went on Friday. It was a wonderful film!")
    assert (len(found.trees), labels.sign(found.label)) == (2, 1)
    assert [phrase.sentence for phrase in found.phrases if phrase.parent is None] == [0, 1]


def test_given_brackets_are_kept(run):
    done = run("pesn", "predict", "--input_format=trees", "--format=trees", "(NP (NP (DT a) (X -LRB-)) (NN gem))")
    tree = pesn_jax.Tree.parse(done.stdout)
    assert (tree.spelled, tree.ends, min(tree.labels) >= 0) == (("a", "-LRB-", "gem"), (3, 2, 1, 2, 3), True)


def test_parse_writes_a_tree_for_each_sentence(run):
    lines = run("pesn", "parse", "The film is good. I liked it.").stdout.splitlines()
    assert len(lines) == 2
    assert "(X (X The) (X film))" in lines[0]


def test_a_table_labels_only_the_roots(tmp_path):
    (tmp_path / "a.tsv").write_text("positive\tthe room was large\n")
    model = pesn_jax.load()
    split = make_split(read_labelled(str(tmp_path / "a.tsv"), TableOptions()), labels.STANDARD[2], model.parser)
    assert split.labelled(model.featuriser.encode(split.trees), labels.STANDARD[2]).labels.tolist() == [1] + [-1] * 6


def test_score(run, tmp_path):
    for name, tree in [("gold", "(3 (2 a) (4 gem))"), ("guess", "(4 (2 a) (4 gem))"), ("other", "(4 (2 a) (4 dud))")]:
        (tmp_path / name).write_text(tree)
    found = json.loads(run("pesn", "score", f"--gold={tmp_path}/gold", f"--predicted={tmp_path}/guess").stdout)
    assert (found["node_accuracy"], found["root_accuracy"]) == (pytest.approx(2 / 3), 0)
    assert run("pesn", "score", f"--gold={tmp_path}/gold", f"--predicted={tmp_path}/other").returncode == 2


def test_seeds_under_vmap_equal_seeds_alone(tmp_path):
    configs = [pesn_jax.get_config("", TINY | {"seed": seed, "vectorise": "vmap"}) for seed in (0, 1)]
    train_together(configs, [tmp_path / "0", tmp_path / "1"])
    pesn_jax.train_and_evaluate(pesn_jax.get_config("", TINY | {"seed": 1}), tmp_path / "alone")
    first, second, alone = (pesn_jax.load(tmp_path / name).params for name in ("0", "1", "alone"))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), second, alone)
    assert not np.allclose(first["words"], second["words"])


def test_compilations_do_not_grow_with_the_data(tmp_path, monkeypatch):
    counts, program = [], jax.jit(step._train_chunk, static_argnums=0)
    monkeypatch.setattr(step.Trainer, "train_chunk", staticmethod(program))
    for copies in (1, 10):
        (tmp_path / f"{copies}.txt").write_text((datasets.SAMPLE / "trees.txt").read_text() * copies)
        program.clear_cache()
        config = pesn_jax.get_config("", TINY | {"data.train": str(tmp_path / f"{copies}.txt")})
        pesn_jax.train_and_evaluate(config, tmp_path / f"run{copies}")
        counts.append(program._cache_size())
    assert counts == [1, 1]


def test_the_recipe_s_adagrad():
    transform = scale_by_recipe()
    update, _ = transform.update({"w": np.float32(3)}, {"w": np.float32(16)})
    assert update["w"] == pytest.approx(3 / 5.001)


def test_oracle_runs_are_marked_and_two_classes_train(tmp_path):
    config = pesn_jax.get_config("", TINY | {"priors.binned": "oracle", "data.classes": 2})
    results = pesn_jax.train_and_evaluate(config, tmp_path)
    assert results["oracle"] and pesn_jax.load(tmp_path).oracle
    assert results["dev"]["labels"] == ["negative", "positive"]


def test_a_loss_that_is_not_finite_ends_the_run(tmp_path):
    with pytest.raises(UserError, match="stopped being finite in epoch 1"):
        pesn_jax.train_and_evaluate(pesn_jax.get_config("", TINY | {"optimiser.learning_rate": 1e38}), tmp_path)
    assert not (tmp_path / "model").exists()
