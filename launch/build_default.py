"""Rebuilds the default model, `english`: a teacher is trained and labels a corpus, and a student learns in two runs.

    python -m launch.build_default runs/default

Every step resumes. The result is the model in that folder's `final`; `--bundle` also copies it into the package.
"""

import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import jsc_jax
from launch.default_model import corpus, labelled
from phrasewise_core.data import catalogue
from phrasewise_core.data.download import download
from phrasewise_core.io import console, storage
from phrasewise_core.nn import devices

_SOURCES = ["semeval2013", "semeval2016", "phrases-tweets", "phrases-restaurants", "sst", "products", "hu-liu"]
_MARKED_DEV = "phrases-tweets:dev+phrases-restaurants:dev"
_DEV = f"{_MARKED_DEV}+products:dev"
_CORPUS_TEXTS = 80_000
_POLISHING = {
    "rounds": 1,
    "exact.passes": 2.5,
    "exact.batch_words": 2048,
    "exact.span_weight": 1.0,
    "exact.threshold": 0.4,
    "exact.learning_rate": 2e-3,
    "encoder.learning_rate": 5e-3,
}


def _write_corpus(path: Path, texts: Iterable[str]) -> str:
    return labelled.write_records(path, ({"text": text} for text in texts))


def polish(student: Path, data: Path, workdir: Path) -> None:
    """Trains the student on, mostly on counterfactuals. Its own answers to the corpus keep what the teacher taught."""
    texts = _write_corpus(data / "corpus.jsonl", (text for text in corpus.choose(_CORPUS_TEXTS) if " " in text))
    changes = {"data.train": labelled.for_student(data, polishing=True), "data.dev": _DEV, "init": str(student)}
    jsc_jax.distill(jsc_jax.get_config("distill", changes | _POLISHING), str(student), texts, workdir)


def build(folder: Path) -> Path:
    """Returns the finished model's workdir."""
    download(_SOURCES + corpus.missing_downloads())
    data, teacher, student, final = (folder / name for name in ("data", "teacher", "student", "final"))
    changes = {"data.train": labelled.for_teacher(data), "data.dev": _MARKED_DEV}
    jsc_jax.train_and_evaluate(jsc_jax.get_config("teacher", changes), teacher)
    texts = _write_corpus(data / "corpus.jsonl", corpus.choose(_CORPUS_TEXTS))
    changes = {"data.train": labelled.for_student(data), "data.dev": _DEV}
    jsc_jax.distill(jsc_jax.get_config("student", changes), str(teacher), texts, student)
    polish(student, data / "polishing", final)
    return final


if __name__ == "__main__":
    console.show_logs()
    devices.start("auto", catalogue.cache_dir() / "xla")
    built = build(Path(sys.argv[1]))
    if "--bundle" in sys.argv[2:]:
        shutil.rmtree(storage.BUNDLED / "english", ignore_errors=True)
        shutil.copytree(built / "model", storage.BUNDLED / "english")
