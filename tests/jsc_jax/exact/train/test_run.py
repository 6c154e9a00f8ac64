import json
import os
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest
from jax import export

import jsc_jax
from jsc_jax.config import complete
from jsc_jax.exact.decoding import decode
from jsc_jax.exact.train import experiment, step, trainer

OWN_FILE = """
import flax.linen as nn
import jax.numpy as jnp
import jsc_jax


@jsc_jax.ENCODERS.register("previous")
class Previous(jsc_jax.Encoder):
    gain: float = 0.0

    def read(self, vectors, real, drop):
        before = jnp.pad(vectors, [(0, 0), (1, 0), (0, 0)])[:, :-1]
        return nn.relu(nn.Dense(16)(jnp.concatenate([vectors, self.gain * before], axis=-1)))


@jsc_jax.SEGMENTERS.register("singles")
def singles(windows, lengths, widest=3):
    return (jnp.arange(lengths) < widest)[None].repeat(windows.lengths.sum(), axis=0).__array__()
"""


def train(changes, workdir):
    return jsc_jax.train_and_evaluate(jsc_jax.get_config("", changes), workdir)


def test_labels_and_spans_teach_the_label_the_phrase_and_its_target(taught):
    dev = json.loads((taught / "results.json").read_text())["dev"]
    assert min(dev["macro_f1"], dev["phrase_f1"], dev["target_f1"]) > 0.95 and 0 < dev["long_unit_share"] < 0.2
    (phrase,) = jsc_jax.load(taught).predict("the soup is not bad today")[0].key_phrases
    assert (phrase.text, phrase.label, phrase.target.text) == ("not bad", "positive", "soup")


def test_sentence_labels_alone_teach_that_a_negation_is_one_unit(tiny, toy, tmp_path):
    """Without context, no sum of single words' scores can get this language right, so the cut must be learned."""
    data = {"data.train": toy("label"), "seed": 2}  # As with any XOR, some seeds stall in a local minimum.
    assert train(tiny | data, tmp_path / "learned")["dev"]["macro_f1"] > 0.95
    assert "not bad" in jsc_jax.load(tmp_path / "learned").predict("the soup is not bad today")[0].key_phrases[0].text
    assert train(tiny | data | {"segmenter": "words"}, tmp_path / "words")["dev"]["macro_f1"] < 0.85


def test_spans_alone_teach_the_phrases(tiny, toy, tmp_path):
    assert train(tiny | {"data.train": toy("spans"), "data.classes": 2}, tmp_path)["dev"]["phrase_f1"] > 0.95


def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(tiny, toy, taught, tmp_path):
    broken = shutil.copytree(taught, tmp_path / "broken")
    (broken / "results.json").unlink()
    shutil.rmtree(broken / "model")
    shutil.rmtree(broken / "checkpoints" / "2")
    train(tiny | {"data.train": toy("label", "spans")}, broken)
    parts = [json.loads((each / "model" / "model.json").read_text())["parts"] for each in (taught, broken)]
    assert parts[0] == parts[1]


def test_a_transformer_is_fine_tuned_above_its_frozen_layers(tiny, toy, small_bert, tmp_path):
    changes = {"encoder.kind": "transformer", "encoder.pretrained": small_bert, "exact.passes": 0.2, "rounds": 1}
    changes |= {"options.encoder.transformer.frozen_layers": 1, "data.train": toy("label", "spans")}
    results = train({key: value for key, value in tiny.items() if key != "encoder.word_size"} | changes, tmp_path)
    checkpoint, model = experiment.load_checkpoint(str(small_bert)), jsc_jax.load(tmp_path)
    assert results["hashes"]["encoder.pretrained"] == checkpoint.revision == model.resources[0]["hash"]
    same = jax.tree.map(np.array_equal, checkpoint.params, model.params["encoder"]["transformer"])
    assert same["pieces"] and same["layer_0"]["inner"]["kernel"] and not same["layer_1"]["inner"]["kernel"]
    assert len(model.predict("extraordinarily " * 60)[0].phrases) > 9  # More pieces than it has positions.


def test_parts_from_an_outside_file_train_and_predict_in_a_new_process(run, tiny, toy, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_FILE)
    changes = tiny | {"encoder.kind": "previous", "options.encoder.previous.gain": 1, "segmenter": "singles"}
    flags = [f"--config.{key}={value}" for key, value in (changes | {"options.segmenter.singles.widest": 1}).items()]
    done = run(
        "jsc", "train", f"--import={tmp_path}/mine.py", f"--train={toy('label')}", f"--workdir={tmp_path}/out", *flags
    )
    assert json.loads(done.stdout)["dev"]["macro_f1"] > 0.95, done.stderr
    command = [
        sys.executable,
        "-m",
        "phrasewise",
        "predict",
        f"--model={tmp_path}/out",
        "--format=jsonl",
        "room is not bad",
    ]
    assert "no encoder called previous" in subprocess.run(command, capture_output=True, text=True).stderr
    found = json.loads(subprocess.run([*command, f"--import={tmp_path}/mine.py"], capture_output=True).stdout)
    assert found["label"] == "positive" and len(found["phrases"]) == 4


def test_two_devices_give_the_model_that_one_does(tiny, toy, taught, tmp_path):
    flags = [f"--config.{key}={value}" for key, value in (tiny | {"data_parallel": True}).items()]
    command = [sys.executable, "-m", "jsc_jax", "train", f"--train={toy('label', 'spans')}", f"--workdir={tmp_path}"]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "2", "JAX_PLATFORMS": "cpu", "JAX_ENABLE_X64": "1"}
    done = subprocess.run([*command, *flags], capture_output=True, text=True, env=environment)
    assert json.loads(done.stdout)["device"].startswith("2 x"), done.stderr
    one, two = (json.loads((each / "metrics.jsonl").read_text().splitlines()[0]) for each in (taught, tmp_path))
    assert [two["label_loss"], two["span_loss"]] == pytest.approx([one["label_loss"], one["span_loss"]], rel=0.01)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"segmenter": "exact", "beam": 4}, "config.beam does nothing in the exact JSC"),
        ({"exact.max_words": 4}, "Add --config.segmenter=exact"),
        ({"segmenter": "exact", "encoder.kind": "transformer"}, "needs encoder.pretrained"),
        ({"init": "english", "exact.max_words": 4}, "cannot take effect with --init=english"),
    ],
)
def test_a_key_is_honoured_or_refused(changes, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(changes, tmp_path)


@pytest.mark.parametrize("kind", ["gru", "transformer"])
def test_training_and_prediction_lower_for_a_gpu_and_a_tpu(kind, toy, small_bert):
    changes = {"segmenter": "exact", "encoder.kind": kind, "encoder.pretrained": small_bert, "encoder.word_size": 8}
    config = complete(jsc_jax.get_config("", changes | {"data.train": toy("label", "spans")}))
    data = experiment.load_data(config)
    model = experiment.start_model(config, data)
    training = trainer.Trainer(config, model, data.annotations)
    batch, rows = next(training.batches(0, 1, 1))

    def both(state, batch):
        rates, key, objective = np.ones(2, "f4"), np.ones(2, "u4"), step.Objective(1, 1, 1, 0.1)
        trained = trainer.adam_step(model.network, objective, state, training._frozen, batch, rows, rates, key)
        return trained, decode(model.network, model.params, batch[0], np.array([-1, 1], "f4"), 0.4, True)

    lowered = export.export(jax.jit(both), platforms=["cuda", "tpu"])(training.start(), jax.device_get(batch))
    assert "callback" not in lowered.mlir_module()
