"""Rebuilds the default model, `english`: it trains the teacher, has it label a corpus, and trains the student.

    python -m launch.build_default runs/default

Every step resumes. The result is the model in that folder's `student`; `--bundle` also copies it into the package.
"""

import shutil
import sys
from pathlib import Path

import jsc_jax
from launch.default_model import corpus, labelled
from phrasewise_core.data import catalogue
from phrasewise_core.data.download import download
from phrasewise_core.io import console, storage
from phrasewise_core.nn import devices

_SOURCES = ["semeval2013", "semeval2016", "phrases-tweets", "phrases-restaurants", "sst", "products", "hu-liu"]
_MARKED_DEV = "phrases-tweets:dev+phrases-restaurants:dev"
_CORPUS_TEXTS = 80_000


def build(folder: Path) -> Path:
    """Returns the student's workdir."""
    download(_SOURCES + corpus.missing_downloads())
    data, teacher, student = folder / "data", folder / "teacher", folder / "student"
    changes = {"data.train": labelled.for_teacher(data), "data.dev": _MARKED_DEV}
    jsc_jax.train_and_evaluate(jsc_jax.get_config("teacher", changes), teacher)
    texts = labelled.write_records(data / "corpus.jsonl", ({"text": text} for text in corpus.choose(_CORPUS_TEXTS)))
    changes = {"data.train": labelled.for_student(data), "data.dev": f"{_MARKED_DEV}+products:dev"}
    jsc_jax.distill(jsc_jax.get_config("student", changes), str(teacher), texts, student)
    return student


if __name__ == "__main__":
    console.show_logs()
    devices.start("auto", catalogue.cache_dir() / "xla")
    built = build(Path(sys.argv[1]))
    if "--bundle" in sys.argv[2:]:
        shutil.rmtree(storage.BUNDLED / "english", ignore_errors=True)
        shutil.copytree(built / "model", storage.BUNDLED / "english")
