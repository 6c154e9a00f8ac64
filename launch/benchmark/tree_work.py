"""Training and prediction on the treebank: PESN, CoreNLP and DistilBERT."""

import re
import subprocess
import tempfile
from argparse import Namespace
from typing import Any

from launch.benchmark.timing import Timing, repeat
from pesn_jax import Tree, get_config, load, read_trees
from phrasewise_core.data import catalogue
from phrasewise_core.nn import devices


def _test_trees() -> list[Tree]:
    return read_trees(catalogue.paths("sst")[2])


def epoch_flops(trees: list[Tree], size: int = 25) -> float:
    """The tensor's product at every inner node, once forwards and once for its gradient."""
    return 2 * 2.0 * (2 * size) ** 2 * size * sum(len(tree.words) - 1 for tree in trees)


def _epoch(changes: dict[str, Any], copies: int = 1) -> Timing:
    """Times epochs of rntn.py with these changes, on as many copies of the training split. Packing is included."""
    from pesn_jax.train.experiment import prepare
    from pesn_jax.train.step import Trainer

    config = get_config("rntn", {"parser": "", **changes})
    experiment = prepare(config)
    trees, trainer = experiment.splits["train"].trees * copies, Trainer.of(experiment.model.network, [config])
    forest = experiment.model.featuriser.encode(trees)
    state, hyper = trainer.start(config, {})

    def epoch(number: int) -> None:
        nonlocal state
        state, _ = trainer.epoch(state, hyper, forest, number)

    times = 1 if config.members * copies > 1 and devices.on_cpu() else 20
    return repeat(epoch, times, len(trees) * config.members, epoch_flops(trees) * config.members)


def rntn_epoch(options: Namespace) -> Timing:
    """An epoch of the paper's baseline."""
    return _epoch({})


def rntn_tenfold(options: Namespace) -> Timing:
    """The same on ten times the data."""
    return _epoch({}, copies=10)


def confined_epoch(options: Namespace) -> Timing:
    """The same with the confined-tensor merge."""
    return _epoch({"model.merge": "confined", "priors.binned": ("nrc-hashtag@2",)})


def rntn_32_seeds(options: Namespace) -> Timing:
    """An epoch of 32 seeds at once, which suits an accelerator."""
    return _epoch({"members": 32})


def torch_epoch(options: Namespace) -> Timing:
    """An epoch of the same RNTN in PyTorch."""
    from launch.benchmark.torch_rntn import Trainer

    trees = read_trees(catalogue.paths("sst")[0])
    return repeat(Trainer(trees).epoch, 2, len(trees), epoch_flops(trees))


def corenlp_epoch(options: Namespace) -> Timing:
    """The second epoch by CoreNLP's own clock, so that Java's warm-up does not count."""
    if not options.corenlp:
        raise LookupError("give --corenlp=CLASSPATH")
    path = catalogue.paths("sst")[0]
    with tempfile.TemporaryDirectory() as folder:
        command = ["java", "-Xmx6g", "-cp", options.corenlp, "edu.stanford.nlp.sentiment.SentimentTraining", "-train"]
        command += ["-trainPath", str(path), "-numHid", "25", "-batchSize", "27", "-epochs", "2", "-nThreads", "2"]
        log = subprocess.run([*command, "-model", f"{folder}/model.ser.gz"], capture_output=True, text=True, check=True)
    ends = {int(n): int(ms) / 1000 for n, ms in re.findall(r"Finished epoch (\d+) .* time (\d+) ms", log.stderr)}
    trees = read_trees(path)
    return Timing(ends[1] - ends[0], len(trees), max(0.0, 2 * ends[0] - ends[1]), epoch_flops(trees))


def pesn_on_trees(options: Namespace) -> Timing:
    """Predicting the test split, given its trees."""
    model, trees = load(options.pesn_model), _test_trees()
    return repeat(lambda _: model.predict_trees(trees), 9, len(trees))


def pesn_on_text(options: Namespace) -> Timing:
    """Predicting the test split from plain text, parsing included."""
    model, texts = load(options.pesn_model), [tree.text for tree in _test_trees()]
    return repeat(lambda _: model.predict(texts), 5, len(texts))


def distilbert(options: Namespace) -> Timing:
    """The pipeline as it comes, on every tenth test sentence."""
    from transformers import pipeline

    classify: Any = pipeline("text-classification", "distilbert-base-uncased-finetuned-sst-2-english")
    texts = [tree.text for tree in _test_trees()[::10]]
    return repeat(lambda _: classify(texts), 1, len(texts))
