"""Teachers: any model of ours, or a hub classifier, as a source of annotations."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from jax.sharding import Mesh

from jsc_jax.exact import model as exact
from jsc_jax.exact.train.annotations import Annotation, Mark, from_prediction
from phrasewise_core.encoders.checkpoints import load_checkpoint
from phrasewise_core.encoders.classifier import Classifier
from phrasewise_core.io import storage
from phrasewise_core.predict.model import Model
from phrasewise_core.text import labels

_LEAST_CHANCE = 0.02  # A unit that the teacher finds less probable than this is not written down.


@dataclasses.dataclass(frozen=True)
class Teacher:
    """`annotate` answers for each of some texts, with probabilities in the order of `classes`."""

    name: str
    hash: str
    classes: tuple[str, ...]
    annotate: Callable[[Sequence[str]], list[Annotation]]


def soft_annotations(model: exact.Model, texts: Sequence[str], mesh: Mesh | None = None) -> list[Annotation]:
    """An exact model's answers: every unit with its probability over all cuts, and the key phrases' targets."""
    analysis = model.analyse(texts, with_marginals=True, mesh=mesh)
    words, marginals, targets = analysis.windows.words, analysis.decoded.marginals, model.targets(analysis)
    assert marginals is not None
    origins = words.origins[analysis.owners]
    starts, ends = (words.starts - origins).tolist(), (words.ends - origins).tolist()
    first, sizes = analysis.key_phrases()
    shown = list(zip(first.tolist(), (sizes - 1).tolist(), (analysis.decoded.signs[first] > 0).tolist(), strict=True))
    about: dict[tuple[int, int, int], list[list[int]]] = {unit: [] for unit in shown}
    for phrase, start, size in zip(*(column.tolist() for column in targets), strict=True):
        about[shown[phrase]].append([starts[start], ends[start + size - 1]])

    marks: list[list[Mark]] = [[] for _ in texts]
    units = np.nonzero(marginals >= _LEAST_CHANCE)
    columns = analysis.owners[units[0]], *units, marginals[units].astype(float).round(2)
    for text, word, extra, kind, chance in zip(*(column.tolist() for column in columns), strict=True):
        marks[text].append(Mark(starts[word], ends[word + extra], kind, chance, about.get((word, extra, kind))))
    return list(map(Annotation, texts, analysis.probabilities().round(4).tolist(), marks))


def _hub_teacher(name: str, label_map: str) -> Teacher:
    checkpoint = load_checkpoint(name)
    classifier = Classifier(checkpoint)
    given = [re.sub(r"^LABEL_(?=\d)|(?<=\d) stars?$", "", each) for each in classifier.labels]
    names = labels.name_labels(dict.fromkeys(given, 1), label_map, f"The teacher {checkpoint.name}")
    classes = labels.choose_classes(names.values(), 0)
    summing = np.eye(len(classes))[[classes.index(names[each]) for each in given]]

    def annotate(texts: Sequence[str]) -> list[Annotation]:
        summed = (classifier.probabilities(texts) @ summing).round(4).tolist()
        return [Annotation(text, shares, None) for text, shares in zip(texts, summed, strict=True)]

    return Teacher(checkpoint.name, f"{checkpoint.revision}{label_map}", classes, annotate)


def open_teacher(name: str, label_map: str, mesh: Mesh, load: Callable[[Path], Model]) -> Teacher:
    """Opens a teacher.

    Args:
      name: A model of ours, or else the hub name or the folder of a BERT or RoBERTa classifier.
      label_map: Renames such a classifier's labels.
      mesh: This host's devices, over which an exact JSC splits its work.
      load: Opens a model folder of any kind.
    """
    ours = any(
        (folder / storage.MANIFEST).is_file() for folder in (Path(name), Path(name, "model"), storage.BUNDLED / name)
    )
    if not ours and ((Path(name) / "config.json").is_file() or not Path(name).exists()):
        return _hub_teacher(name, label_map)
    folder = storage.locate(name)
    opened = functools.cache(lambda: load(folder))  # A run whose texts are all labelled never needs the weights.

    def annotate(texts: Sequence[str]) -> list[Annotation]:
        if isinstance(model := opened(), exact.Model):
            return soft_annotations(model, texts, mesh)
        return list(map(from_prediction, model.predict_stream(texts, screen=False)))

    classes = tuple(storage.read_manifest(folder)["labels"])
    return Teacher(Path(name).resolve().name, storage.content_hash(folder), classes, annotate)
