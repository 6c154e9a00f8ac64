import json

import numpy as np
import pytest
import safetensors.numpy

import jsc_jax
from jsc_jax.exact.train import distill
from jsc_jax.exact.train.teachers import open_teacher
from phrasewise import load
from phrasewise_core.nn import devices


def test_a_student_learns_labels_phrases_and_targets_from_unlabelled_texts(run, tiny, toy, taught, tmp_path):
    flags = [f"--teacher={taught}", f"--input={toy()}", f"--workdir={tmp_path}", "--init="]
    done = run("jsc", "distill", *flags, *(f"--config.{key}={value}" for key, value in tiny.items()))
    assert done.returncode == 0 and "agreement with the teacher" in done.stderr, done.stderr
    (found,) = jsc_jax.load(tmp_path).predict("the film is not good today")
    assert [(each.text, each.label, each.target.text) for each in found.key_phrases] == [
        ("not good", "negative", "film")
    ]
    assert found.label == "negative"


def test_labelling_resumes_and_asks_only_for_what_is_missing(taught, tmp_path, monkeypatch):
    monkeypatch.setattr(distill, "_SHARD_TEXTS", 2)
    real, asked = open_teacher(str(taught), "", devices.data_mesh(False), load), []
    teacher = type(real)(real.name, real.hash, real.classes, lambda texts: asked.append(texts) or real.annotate(texts))
    texts = [f"the room is {word}" for word in ("good", "bad", "not fine", "poor", "fine")]
    first = distill.label_corpus(teacher, texts[:4], tmp_path)
    assert distill.label_corpus(teacher, texts, tmp_path)[:4] == first == real.annotate(texts[:4])
    assert asked == [texts[:2], texts[2:4], texts[4:]]


def test_texts_of_the_dev_split_are_not_labelled(run, toy, taught, tmp_path):
    done = run(
        "jsc", "distill", f"--teacher={taught}", f"--input={toy()}", f"--dev={toy('label')}", f"--workdir={tmp_path}"
    )
    assert done.returncode == 2 and "300 also in dev or test" in done.stderr


@pytest.mark.parametrize(("name", "classes"), [("jsc-english", 3), ("pesn-english", 5)])
def test_the_papers_models_teach(name, classes):
    teacher = open_teacher(name, "", devices.data_mesh(False), load)
    (answer,) = teacher.annotate(["What a wonderful film."])
    assert len(answer.probabilities) == classes and "positive" in teacher.classes[np.argmax(answer.probabilities)]
    assert any("wonderful" in answer.text[mark.start : mark.end] and mark.kind == 1 for mark in answer.marks)


def test_a_hub_classifier_teaches_under_our_names_and_order(small_bert, tmp_path):
    head = {"pooler.dense.weight": np.zeros((8, 8)), "pooler.dense.bias": np.zeros(8)}
    head |= {"classifier.weight": np.zeros((2, 8)), "classifier.bias": np.log([0.9, 0.1])}
    weights = safetensors.numpy.load_file(small_bert / "model.safetensors")
    safetensors.numpy.save_file(
        weights | {key: np.float32(each) for key, each in head.items()}, tmp_path / "model.safetensors"
    )
    (tmp_path / "tokenizer.json").write_bytes((small_bert / "tokenizer.json").read_bytes())
    settings = json.loads((small_bert / "config.json").read_text()) | {"id2label": {"0": "POSITIVE", "1": "NEGATIVE"}}
    (tmp_path / "config.json").write_text(json.dumps(settings))
    teacher = open_teacher(str(tmp_path), "", devices.data_mesh(False), load)
    assert teacher.classes == ("negative", "positive")
    assert [answer[1:] for answer in teacher.annotate(["fine", "long " * 50])] == [([0.1, 0.9], None)] * 2
