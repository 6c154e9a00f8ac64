"""Training and prediction on tweets: the default model and JSC, beside LibLinear with SciPy, VADER and DistilBERT."""

import itertools
import json
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize, sparse, special
from sklearn.svm import LinearSVC

from jsc_jax import get_config
from jsc_jax.beam.features.pooling import dense_rows
from jsc_jax.beam.functional import pad_for_ranker
from jsc_jax.beam.train.experiment import Experiment, load_splits
from jsc_jax.beam.train.rounds import JointTrainer
from launch.benchmark.timing import Timing, repeat, run
from phrasewise_core.data.corpora import read_corpus
from phrasewise_core.data.datasets import read_stars
from phrasewise_core.text import ragged

_WARMING_TEXTS = 2000
_VADER = """
import csv, sys
from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer
score = SentimentIntensityAnalyzer().polarity_scores
with open(sys.argv[1], encoding="utf-8") as texts, open(sys.argv[2], "w", encoding="utf-8", newline="") as output:
    csv.writer(output).writerows([line[:-1], *score(line).values()] for line in texts)
"""


class _PeerJoint(JointTrainer):
    """The same round on the same features, with LibLinear for the SVM and SciPy's L-BFGS for the ranker."""

    def _rows(self, chosen: Sequence[np.ndarray]) -> Any:
        ((batch,), (best,)), keys = (self.train, chosen), len(self.model.pipeline.keys)
        rows, found = batch.candidates.select(best[best >= 0]), batch.for_classifier

        def matrix(counts: np.ndarray, columns: np.ndarray) -> sparse.csr_matrix:
            return sparse.csr_matrix((np.ones(len(columns)), (ragged.owners(counts), columns)), (len(counts), keys))

        bags = matrix(found.text_counts, found.text_columns)[rows.texts]
        bags += matrix(rows.counts, found.unit_columns[0][rows.units])
        dense = sparse.csr_matrix(dense_rows([*found.dense], rows))
        return sparse.hstack([dense, bags], "csr"), rows.texts, 1 / (best >= 0).sum(axis=1)

    def _fit(self, rows: Any, costs: np.ndarray, start: np.ndarray) -> np.ndarray:
        matrix, texts, shares = rows
        # The primal solver, at LibLinear's default tolerance, is the quicker of its two here.
        found = LinearSVC(dual=False, fit_intercept=False, tol=1e-2).fit(
            matrix, self.gold[texts], (costs * shares)[texts]
        )
        return np.concatenate([-found.coef_, found.coef_]).T.astype(np.float32)

    def _fit_ranker(self, weights: np.ndarray, hits: Sequence[np.ndarray]) -> tuple[np.ndarray, dict[str, float]]:
        (batch,), settings = self.train, self.config.ranker
        mixed = np.flatnonzero(hits[0].any(axis=1) & (hits[0] != (batch.grid >= 0)).any(axis=1))
        padded, hit = pad_for_ranker(batch, mixed), hits[0][mixed]
        features = np.asarray(padded.features).reshape(hit.size, -1)

        def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores = (features @ weights.astype(np.float32)).reshape(hit.shape)
            every, right = np.where(padded.real, scores, -np.inf), np.where(hit, scores, -np.inf)
            loss = np.sum(special.logsumexp(every, axis=1) - special.logsumexp(right, axis=1))
            gradient = (special.softmax(every, axis=1) - special.softmax(right, axis=1)).ravel() @ features
            return loss + settings.penalty * weights @ weights, gradient + 2 * settings.penalty * weights

        found = optimize.minimize(
            objective, weights, jac=True, method="L-BFGS-B", options={"maxiter": settings.iterations}
        )
        return found.x.astype(np.float32), {}


def _round(kind: type[JointTrainer]) -> Timing:
    config = get_config("paper", {"classifier.cost": 0.01})
    joint = kind(**vars(Experiment.gather(config, *load_splits(config)).prepare()))
    state = joint.start(joint.blank())

    def one_round(number: int) -> None:
        nonlocal state
        state, _ = joint.round(state, number)

    return repeat(one_round, 5, len(joint.gold))


def jsc_round(options: Namespace) -> Timing:
    return _round(JointTrainer)


def liblinear_round(options: Namespace) -> Timing:
    return _round(_PeerJoint)


def distinct_tweets(count: int) -> list[str]:
    tweets = (" ".join(text.split()) for text, _ in read_corpus("tweets", labelled=False))
    return list(dict.fromkeys(itertools.islice(tweets, 2 * count)))[:count]


def starred_reviews() -> list[str]:
    domains = ("book", "electronics", "fashion", "grocery", "home")
    return [text for domain in domains for text, _ in read_stars(f"stars-{domain}")]


def _on_file(texts: Sequence[str], command: Sequence[str]) -> Timing:
    """Times one whole process, after a run on a few of the texts has filled the caches on disk."""
    with tempfile.TemporaryDirectory() as folder:
        for chosen in (texts[:_WARMING_TEXTS], texts):
            Path(folder, "texts.txt").write_text("".join(f"{text}\n" for text in chosen), "utf-8")
            started = time.perf_counter()
            peak = run([part.replace("FOLDER", folder) for part in command])
        return Timing(time.perf_counter() - started, len(texts), peak_megabytes=peak)


def _default(command: str, texts: Sequence[str], output: str) -> Timing:
    files = ["--input=FOLDER/texts.txt", f"--output=FOLDER/{output}"]
    return _on_file(texts, [sys.executable, "-m", "phrasewise", command, *files])


def default_predict(options: Namespace) -> Timing:
    """What users get by default: labels, probabilities and key phrases, from a file to CSV."""
    return _default("predict", distinct_tweets(200_000), "out.csv")


def default_on_reviews(options: Namespace) -> Timing:
    return _default("predict", starred_reviews(), "out.csv")


def default_predict_half(options: Namespace) -> Timing:
    return _default("predict", distinct_tweets(100_000), "out.csv")


def default_report(options: Namespace) -> Timing:
    return _default("report", distinct_tweets(100_000), "out.html")


def distilbert_on_tweets(options: Namespace) -> Timing:
    """Labels alone, at the pipeline's best: batches of tweets of like length, with loading left out."""
    from transformers import pipeline

    classify: Any = pipeline("text-classification", "distilbert/distilbert-base-uncased-finetuned-sst-2-english")
    texts = sorted(distinct_tweets(500), key=len)
    return repeat(lambda _: classify(texts, batch_size=16), 1, len(texts))


def _predict(options: Namespace, count: int) -> Timing:
    if not options.jsc_model:
        raise LookupError("give --jsc_model, the workdir of the paper config")
    files = ["--input=FOLDER/texts.txt", "--output=FOLDER/out.csv"]
    command = [sys.executable, "-m", "jsc_jax", "predict", f"--model={options.jsc_model}", *files]
    return _on_file(distinct_tweets(count), command)


def jsc_predict(options: Namespace) -> Timing:
    return _predict(options, 200_000)


def jsc_predict_tenth(options: Namespace) -> Timing:
    return _predict(options, 20_000)


def _vader(texts: Sequence[str]) -> Timing:
    return _on_file(texts, [sys.executable, "-c", _VADER, "FOLDER/texts.txt", "FOLDER/out.csv"])


def vader(options: Namespace) -> Timing:
    return _vader(distinct_tweets(200_000))


def vader_on_reviews(options: Namespace) -> Timing:
    return _vader(starred_reviews())


def _distant(share: float) -> Timing:
    """One round on a share of the distantly labelled tweets, as a whole process that is run once."""
    counts = np.bincount([sign > 0 for _, sign in read_corpus("tweets") if sign]) * share
    changes = {"rounds": 1, "classifier.cost": 0.01, "data.limit": f"negative:{counts[0]:.0f},positive:{counts[1]:.0f}"}
    with tempfile.TemporaryDirectory() as folder:
        started, flags = time.perf_counter(), [f"--config.{key}={value}" for key, value in changes.items()]
        flags += ["--config=paper", "--train=tweets", f"--workdir={folder}"]
        peak = run([sys.executable, "-m", "jsc_jax", "train", *flags])
        count = json.loads(Path(folder, "results.json").read_text())["train_count"]
        return Timing(time.perf_counter() - started, count, peak_megabytes=peak)


def jsc_distant(options: Namespace) -> Timing:
    return _distant(1.0)


def jsc_distant_tenth(options: Namespace) -> Timing:
    return _distant(0.1)
