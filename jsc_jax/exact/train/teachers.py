"""Teachers: any model of ours, or a hub classifier, as a source of lessons."""

import dataclasses
import functools
import json
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jax.sharding import Mesh

from jsc_jax.exact import model as exact
from jsc_jax.exact.train.lessons import KINDS, NO_TARGET, Lesson, Mark
from phrasewise_core.encoders.checkpoints import load_checkpoint
from phrasewise_core.encoders.classifier import Classifier
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.text import labels, ragged

_LEAST_CHANCE = 0.01  # A unit that the teacher finds less probable than this is not written down.


@dataclasses.dataclass(frozen=True)
class Teacher:
    """`teach` gives a lesson for each of some texts, with probabilities in the order of `classes`."""

    name: str
    hash: str
    classes: tuple[str, ...]
    teach: Callable[[Sequence[str]], list[Lesson]]


def _soft_lessons(model: exact.Model, mesh: Mesh, texts: Sequence[str]) -> list[Lesson]:
    """Every unit with its probability over all cuts, and the targets of those that are key phrases."""
    analysis = model.analyse(texts, with_marginals=True, mesh=mesh)
    words, reading, owners = analysis.words, analysis.reading, ragged.owners(analysis.words.counts)
    marks: list[list[Mark]] = [[] for _ in texts]
    assert reading.marginals is not None
    for first, extra, kind in np.argwhere(reading.marginals >= _LEAST_CHANCE).tolist():
        origin, chance = words.origins[owners[first]], round(float(reading.marginals[first, extra, kind]), 3)
        mark = Mark(int(words.starts[first] - origin), int(words.ends[first + extra] - origin), kind, chance)
        if reading.sizes[first] == extra + 1 and reading.signs[first] == 2 * kind - 1:
            target, size = first + reading.target_offsets[first], reading.target_sizes[first]
            mark = mark._replace(target_start=NO_TARGET, target_end=NO_TARGET)
            if size:
                mark = Mark(*mark[:4], int(words.starts[target] - origin), int(words.ends[target + size - 1] - origin))
        marks[owners[first]].append(mark)
    return list(map(Lesson, texts, analysis.probabilities().round(4).tolist(), marks))


def _lesson_of(record: dict[str, Any]) -> Lesson:
    """From a prediction's record. Its key phrases are taken as certain."""
    marks = [Mark(each["start"], each["end"], KINDS.index(each["label"])) for each in record["key_phrases"]]
    return Lesson(record["text"], list(record["probabilities"].values()), marks)


def _lessons_by_command(package: str, folder: Path, texts: Sequence[str]) -> list[Lesson]:
    """The papers' models answer through their own commands, since no model imports another."""
    command = [sys.executable, "-m", package, "predict", f"--model={folder}", "--input=-", "--input_format=jsonl"]
    rows = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    done = subprocess.run([*command, "--format=jsonl"], input=rows, capture_output=True, check=False)
    if done.returncode:
        raise UserError(f"The teacher {folder} failed: {done.stderr.decode(errors='replace').strip()[-500:]}")
    return [_lesson_of(json.loads(line)) for line in done.stdout.splitlines()]


def _hub_teacher(name: str, label_map: str) -> Teacher:
    checkpoint = load_checkpoint(name)
    classifier = Classifier(checkpoint)
    given = [re.sub(r"^LABEL_(?=\d)|(?<=\d) stars?$", "", each) for each in classifier.labels]
    names = labels.name_labels(dict.fromkeys(given, 1), label_map, f"The teacher {checkpoint.name}")
    classes = labels.choose_classes(names.values(), 0)
    summing = np.eye(len(classes))[[classes.index(names[each]) for each in given]]

    def teach(texts: Sequence[str]) -> list[Lesson]:
        found = (classifier.probabilities(texts) @ summing).round(4).tolist()
        return [Lesson(text, shares, None) for text, shares in zip(texts, found, strict=True)]

    return Teacher(checkpoint.name, f"{checkpoint.revision}{label_map}", classes, teach)


def open_teacher(name: str, label_map: str, mesh: Mesh) -> Teacher:
    """Opens a teacher.

    Args:
      name: A model of ours, or else the hub name or the folder of a BERT or RoBERTa classifier.
      label_map: Renames such a classifier's labels.
      mesh: This host's devices, over which an exact JSC splits its work.
    """
    ours = any(
        (folder / storage.MANIFEST).is_file() for folder in (Path(name), Path(name, "model"), storage.BUNDLED / name)
    )
    if not ours and ((Path(name) / "config.json").is_file() or not Path(name).exists()):
        return _hub_teacher(name, label_map)
    folder = storage.locate(name)
    manifest = storage.read_manifest(folder)
    teach: Callable[[Sequence[str]], list[Lesson]]
    if manifest["kind"] == exact.KIND:
        teach = functools.partial(_soft_lessons, exact.Model.read(folder), mesh)
    else:
        teach = functools.partial(_lessons_by_command, f"{manifest['kind']}_jax", folder)
    return Teacher(Path(name).resolve().name, storage.content_hash(folder), tuple(manifest["labels"]), teach)
