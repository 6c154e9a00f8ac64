"""Rebuilds the default model, `english`: a teacher learns from people's marks and labels a corpus for a student.

    python -m launch.build_default runs/default

Every step resumes, and a finished one is skipped. The result is the model in that folder's `final`; `--bundle` also
copies it into the package.
"""

import shutil
import sys
from pathlib import Path

import jsc_jax
from launch.default_model import data
from phrasewise_core.data import catalogue
from phrasewise_core.data.download import download
from phrasewise_core.io import console, storage
from phrasewise_core.nn import devices


def build(folder: Path) -> Path:
    """Returns the finished model's workdir."""
    files, teacher, student, final = (folder / name for name in ("data", "teacher", "student", "final"))
    if not (dev := files / "dev.jsonl").exists():
        download(data.SOURCES)
        data.write_files(files)
    if not (teacher / "results.json").exists():
        changes = {"data.train": data.training_names(files, data.TEACHER), "data.dev": str(files / "dev-sample.jsonl")}
        jsc_jax.train_and_evaluate(jsc_jax.get_config("teacher", changes), teacher)

    def distill(config: str, mix: dict[str, int], workdir: Path, **changes: str) -> None:
        changes |= {"data.train": data.training_names(files, mix), "data.dev": str(dev)}
        if not (workdir / "results.json").exists():
            jsc_jax.distill(jsc_jax.get_config(config, changes), str(teacher), str(files / "corpus.jsonl"), workdir)

    distill("student", data.STUDENT, student)
    shutil.copytree(student / "labels", final / "labels", dirs_exist_ok=True)
    distill("student_final", data.FINAL, final, init=str(student))
    return final


if __name__ == "__main__":
    console.show_logs()
    devices.keep_freed_memory()
    devices.start("auto", catalogue.cache_dir() / "xla")
    built = build(Path(sys.argv[1]))
    if "--bundle" in sys.argv[2:]:
        shutil.rmtree(storage.BUNDLED / "english", ignore_errors=True)
        shutil.copytree(built / "model", storage.BUNDLED / "english")
