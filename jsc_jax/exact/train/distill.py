"""Distillation: a teacher labels a corpus once, and a student learns from that and from people's labels."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh
from ml_collections import ConfigDict

from jsc_jax.exact.train import experiment, run
from jsc_jax.exact.train.annotations import KINDS, Annotation, Mark
from jsc_jax.exact.train.experiment import RunData
from jsc_jax.exact.train.teachers import Teacher, open_teacher
from phrasewise_core.data.corpora import read_corpus
from phrasewise_core.data.examples import Examples, check_trainable, hold_out
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log, track
from phrasewise_core.io.files import PathLike, read_lines, value_hash, write_text
from phrasewise_core.io.paths import require_local
from phrasewise_core.limits import checked_texts
from phrasewise_core.nn import devices
from phrasewise_core.predict.model import Model
from phrasewise_core.protocols import Span
from phrasewise_core.runs.configuration import table_options

_SHARD_TEXTS = 2000
_MOST_DEV_TEXTS = 3000


def label_corpus(teacher: Teacher, texts: Sequence[str], folder: Path, hosts: int = 1) -> list[Annotation]:
    """The teacher's annotations, kept in `folder` in shards.

    A shard is named for its teacher and its texts. So labelling resumes where it stopped, a corpus that has
    grown costs only its new texts, and each of several `hosts` writes its own share.
    """
    shards = [texts[first : first + _SHARD_TEXTS] for first in range(0, len(texts), _SHARD_TEXTS)]
    paths = [folder / f"{value_hash([teacher.hash, shard])[:16]}.json.gz" for shard in shards]
    own = list(zip(shards, paths, strict=True))[jax.process_index() % hosts :: hosts]
    missing = [(shard, path) for shard, path in own if not path.exists()]
    log.info(f"{teacher.name} has {sum(len(shard) for shard, _ in missing):,} of {len(texts):,} texts left to label.")
    for shard, path in track(missing, "Labelling", len(missing)):
        write_text(path, json.dumps([each[1:] for each in teacher.annotate(shard)], separators=(",", ":")))
    if hosts > 1:
        multihost_utils.sync_global_devices("labelled")
    answers = (each for path in paths for _, line in read_lines(path) for each in json.loads(line))
    return [
        Annotation(text, probabilities, marks and list(map(Mark._make, marks)))
        for text, (probabilities, marks) in zip(texts, answers, strict=True)
    ]


def _completed(people: Sequence[Annotation], teacher: Sequence[Annotation]) -> list[Annotation]:
    """People's annotations, with the teacher's label or marks for the same text where theirs are missing."""
    answers = {each.text: each for each in teacher}
    completed = []
    for text, probabilities, marks in people:
        _, their_probabilities, their_marks = answers.get(text, (text, None, None))
        completed.append(
            Annotation(text, probabilities or their_probabilities, their_marks if marks is None else marks)
        )
    return completed


def _as_examples(name: str, annotations: Sequence[Annotation], classes: Sequence[str]) -> Examples:
    """The teacher's likeliest answers, to score a student on where no person has labelled anything."""

    def spans(marks: Sequence[Mark]) -> tuple[Span, ...]:
        return tuple(
            Span(mark.start, mark.end, KINDS[mark.kind], (target[0], target[1]) if target else None)
            for mark in marks
            if mark.weight > 0.5
            for target in mark.targets or [()]
        )

    names = [classes[int(np.argmax(each.probabilities or [0]))] for each in annotations]
    marked = [None if each.marks is None else spans(each.marks) for each in annotations]
    return Examples(name, [each.text for each in annotations], names, spans=marked)


def distill(
    config: ConfigDict, teacher_name: str, corpus: str, workdir: PathLike, load: Callable[[Path], Model]
) -> dict[str, Any]:
    """Labels the corpus and trains the student, resuming either, and returns what `results.json` holds.

    Args:
      config: The student's complete config. Its `data.train`, if any, names people's labels to learn from too.
        Without that or a dev split, some of the teacher's answers are held out and stand in for one.
      teacher_name: As `open_teacher` takes it.
      corpus: The texts to label. Any that dev or test has are left out.
      workdir: The run's folder. The teacher's labels go to its `labels`.
      load: Opens a model folder of any kind.
    """
    require_local(workdir, "--workdir")
    mesh = Mesh(np.array(jax.local_devices()[: None if config.data_parallel else 1]), (devices.DATA_AXIS,))
    teacher = open_teacher(teacher_name, config.data.label_map, mesh, load)
    classes = teacher.classes
    if config.data.classes not in (0, len(classes)):
        raise UserError(f"config.data.classes={config.data.classes}, but a student has its teacher's {len(classes)}.")
    if config.data.train:
        people = experiment.load_data(config, classes)
    else:
        people = RunData(
            classes, {name: each.within(classes) for name, each in experiment.load_held(config).items()}, []
        )
    texts = list(checked_texts(text for text, _ in read_corpus(corpus, table_options(config), labelled=False)))
    unlabelled = Examples(corpus, texts, [""] * len(texts))
    unlabelled = unlabelled.keep((bool(text.strip()) for text in texts), "without a text")
    texts = unlabelled.without(each for name, each in people.splits.items() if name != "train").texts
    check_trainable(corpus, len(texts), set())

    hosts = jax.process_count() if config.data_parallel else 1
    answers = label_corpus(teacher, texts, Path(workdir, "labels"), hosts)
    splits = {"train": unlabelled.keep([])} | people.splits
    if "dev" not in splits:
        held = hold_out([0] * len(answers), min(config.data.dev_share, _MOST_DEV_TEXTS / len(answers)))
        splits["dev"] = _as_examples(corpus, [each for each, out in zip(answers, held, strict=True) if out], classes)
        answers = [each for each, out in zip(answers, held, strict=True) if not out]
        log.info("No person has labelled the dev split, so its scores measure agreement with the teacher.")
    credit = {"name": f"teacher: {teacher.name}", "hash": teacher.hash, "terms": "Those of the teacher and its data."}
    data = RunData(classes, splits, [*_completed(people.annotations, answers), *answers], (*people.credits, credit))
    return run.train_on(config, data, workdir, {"teacher": teacher.hash, "corpus": value_hash(texts)})
