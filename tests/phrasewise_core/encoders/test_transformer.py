"""Our BERT and RoBERTa against Transformers', and how checkpoints are found."""

import dataclasses
import json
import shutil
from unittest import mock

import jax
import numpy as np
import pytest
import tokenizers

from phrasewise_core.encoders.checkpoints import load_checkpoint
from phrasewise_core.encoders.classifier import Classifier
from phrasewise_core.encoders.pieces import Pieces
from phrasewise_core.encoders.transformer import Transformer, bfloat16_product
from phrasewise_core.errors import UserError

TEXTS = ["not bad", "a tale of two halves"]
SIZES = {"vocab_size": 60, "max_position_embeddings": 40, "initializer_range": 0.3, "num_labels": 3}
BERT = SIZES | {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
FAMILIES = {
    "bert": BERT,
    "roberta": BERT,
    "distilbert": SIZES | {"dim": 16, "hidden_dim": 24, "n_layers": 2, "n_heads": 2},
}


@pytest.mark.parametrize("family", FAMILIES)
def test_states_and_probabilities_equal_those_of_transformers(family, small_bert, tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    settings = transformers.AutoConfig.for_model(family, **FAMILIES[family], pad_token_id=0)
    peer = transformers.AutoModelForSequenceClassification.from_config(settings).eval()
    for weight in peer.parameters():  # Biases and norms start as 0 and 1, which would hide a wrong name.
        weight.data += 0.1 * torch.randn_like(weight)
    peer.save_pretrained(tmp_path)
    tokenizer = tokenizers.Tokenizer.from_file(str(small_bert / "tokenizer.json"))
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    tokenizer.enable_padding()
    pieces, real = (
        np.array([getattr(each, part) for each in tokenizer.encode_batch(TEXTS)]) for part in ("ids", "attention_mask")
    )
    with torch.no_grad():
        expected = peer(torch.tensor(pieces), attention_mask=torch.tensor(real), output_hidden_states=True)

    checkpoint = load_checkpoint(str(tmp_path))
    with jax.default_matmul_precision("highest"):
        states = jax.jit(Transformer(checkpoint.architecture).apply)({"params": checkpoint.params}, pieces, real > 0)
        probabilities = Classifier(checkpoint).probabilities(TEXTS)
    np.testing.assert_allclose(np.asarray(states)[real > 0], expected.hidden_states[-1].numpy()[real > 0], atol=1e-4)
    np.testing.assert_allclose(probabilities, expected.logits.softmax(-1).numpy(), atol=1e-4)


def test_a_word_gets_the_state_of_its_first_piece(small_bert):
    checkpoint = load_checkpoint(str(small_bert))
    spelling, network, params = (
        Pieces(checkpoint.tokenizer),
        Transformer(checkpoint.architecture),
        {"params": checkpoint.params},
    )
    words = np.full((1, 12, 6), -1)
    words[0, 0, :3], words[0, 1, :3] = spelling.spell("not"), spelling.spell("bad")
    whole = np.array([spelling.tokenizer.encode("not bad").ids])
    expected = jax.jit(network.apply)(params, whole, whole >= 0)[0, np.array([1, 4])]
    found = jax.jit(lambda words: network.apply(params, words, method="read_words"))(words)
    np.testing.assert_allclose(found[0, :2], expected, atol=1e-3)


def test_the_bfloat16_product_and_its_derivatives_are_near_the_plain_ones():
    left, right, weights = (
        np.random.default_rng(0).normal(size=shape).astype("f4") for shape in [(5, 7), (7, 3), (5, 3)]
    )
    ours, plain = (
        jax.value_and_grad(lambda *pair, product=product: (product(*pair) * weights).sum(), (0, 1))(left, right)
        for product in (bfloat16_product, jax.numpy.matmul)
    )
    for found, expected in zip(jax.tree.leaves(ours), jax.tree.leaves(plain), strict=True):
        np.testing.assert_allclose(found, expected, atol=0.08)


def test_a_checkpoint_that_we_cannot_run_is_refused(small_bert, tmp_path):
    (tmp_path / "model.safetensors").write_bytes((small_bert / "model.safetensors").read_bytes())
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "gpt2"}))
    with pytest.raises(UserError, match="gpt2 of a kind that we cannot run"):
        load_checkpoint(str(tmp_path))
    (tmp_path / "config.json").write_bytes((small_bert / "config.json").read_bytes())
    with pytest.raises(UserError, match="missing or damaged"):
        load_checkpoint(str(tmp_path))
    with pytest.raises(UserError, match="without a classifier"):
        Classifier(load_checkpoint(str(small_bert)))


def test_without_a_network_the_message_says_what_to_do(monkeypatch):
    monkeypatch.setattr("huggingface_hub.snapshot_download", mock.Mock(side_effect=ConnectionError))
    with pytest.raises(UserError, match="The encoder owner/name is not a folder.*give a folder"):
        load_checkpoint("owner/name")


@pytest.fixture
def folder(small_bert, tmp_path):
    return shutil.copytree(small_bert, tmp_path / "encoder")


@pytest.mark.parametrize(
    ("outputs", "settings", "task"),
    [
        (1, {}, "regression"),
        (2, {"problem_type": "regression"}, "regression"),
        (2, {"problem_type": "multi_label_classification"}, "several labels"),
        (2, {"architectures": ["BertForTokenClassification"]}, "another task"),
        (2, {"id2label": {"0": "O", "1": "B-PER"}}, "tagging words"),
    ],
)
def test_a_teacher_for_another_task_is_refused(small_bert, outputs, settings, task):
    checkpoint = load_checkpoint(str(small_bert))
    head = {"pooler.dense.weight": np.eye(8), "pooler.dense.bias": np.zeros(8)}
    head |= {"classifier.weight": np.zeros((outputs, 8)), "classifier.bias": np.zeros(outputs)}
    with pytest.raises(UserError, match=f"tuned for {task}"):
        Classifier(dataclasses.replace(checkpoint, others=head, settings=checkpoint.settings | settings))


def test_a_list_of_pieces_is_read_with_or_without_merges_and_a_damaged_tokenizer_is_named(folder):
    for damaged in ((folder / "tokenizer.json").read_text()[:99], "{}", ""):
        (folder / "tokenizer.json").write_text(damaged)
        with pytest.raises(UserError, match="tokenizer of .* is missing or damaged"):
            load_checkpoint(str(folder))
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("[UNK]\n[CLS]\n[SEP]\nok\n")
    assert Pieces(load_checkpoint(str(folder)).tokenizer).tokenizer.encode("OK").ids == [1, 3, 2]
    pieces = ["<s>", "</s>", "Ġ", "o", "k", "ok", "Ġok"]
    (folder / "vocab.json").write_text(json.dumps({piece: row for row, piece in enumerate(pieces)}))
    with pytest.raises(UserError, match="merges.txt"):
        load_checkpoint(str(folder))
    (folder / "merges.txt").write_text("#version: 0.2\no k\nĠ ok\n", "utf-8")
    assert Pieces(load_checkpoint(str(folder)).tokenizer).tokenizer.encode("ok ok").ids == [0, 5, 6, 1]


def test_a_sentencepiece_encoder_is_refused_as_a_word_table(folder, run, tmp_path):
    pieces = ["<unk>", "<s>", "</s>", "▁good", "▁bad", "good", "bad"]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], 0))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 2), ("<s>", 1))
    tokenizer.save(str(folder / "tokenizer.json"))
    flags = ["--config.segmenter=exact", f"--config.encoder.pretrained={folder}", "--config.encoder.word_size=4"]
    done = run("jsc", "train", f"--workdir={tmp_path / 'run'}", *flags)
    assert done.returncode == 2 and "SentencePiece" in done.stderr
