"""From a config to what the exact JSC trains on and starts from."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ml_collections import ConfigDict

from jsc_jax.exact import config as settings
from jsc_jax.exact.encoders import ENCODERS
from jsc_jax.exact.model import Design, Model
from jsc_jax.exact.segmenters import SEGMENTERS
from jsc_jax.exact.train import first_model
from jsc_jax.exact.train.lessons import Lesson, lessons_from
from jsc_jax.exact.train.step import Objective
from jsc_jax.exact.train.trainer import Schedule, Trainer
from phrasewise_core.data import datasets
from phrasewise_core.data.datasets import limited
from phrasewise_core.data.examples import Examples
from phrasewise_core.encoders.checkpoints import load_checkpoint, locate_checkpoint
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.paths import joined_names
from phrasewise_core.nn import devices
from phrasewise_core.pretrain.named_resources import Credit, public_name
from phrasewise_core.runs import configuration
from phrasewise_core.text import labels

_TRAINED_ON = "Trained on, and not embedded."


@dataclasses.dataclass(frozen=True)
class Data:
    """A run's classes, its `train`, `dev` and perhaps `test` splits, its lessons, and the credits for them."""

    classes: tuple[str, ...]
    splits: dict[str, Examples]
    lessons: list[Lesson]
    credits: tuple[dict[str, str], ...] = ()

    @classmethod
    def of(cls, classes: tuple[str, ...], splits: dict[str, Examples]) -> "Data":
        return cls(classes, splits, lessons_from(splits["train"], classes))


def load_held(config: ConfigDict) -> dict[str, Examples]:
    """The dev and test splits that the config names."""
    options, names = configuration.table_options(config), [name for name in ("dev", "test") if config.data[name]]
    return {name: datasets.load_examples(config.data[name], options, marked=True) for name in names}


def load_data(config: ConfigDict, classes: tuple[str, ...] = (), least_for_dev: int = 0) -> Data:
    """Reads the config's splits.

    Args:
      config: A complete config.
      classes: The model's classes. By default, those that the config and the labels give.
      least_for_dev: With fewer training rows than this, none are held out as a dev split.
    """
    options, name = configuration.table_options(config), config.data.train
    # Each source is read by itself, since one may mark targets where another does not.
    names = joined_names(name)
    sources = {each: datasets.load_examples(each, options, marked=True) for each in names}
    parts = [sources[each] for each in names]
    train = sum(parts[1:], parts[0])
    classes = classes or labels.choose_classes(train.labels, config.data.classes) or labels.STANDARD[3]
    splits = datasets.split_examples(
        train, load_held(config), classes, config.data.dev_share * (len(train) >= least_for_dev)
    )
    splits["train"] = limited(splits["train"], config.data.limit, config.seed)
    kept = set(splits["train"].texts)
    parts = [part.keep(text in kept for text in part.texts) for part in parts]
    lessons = [each for part in parts if part for each in lessons_from(part.within(classes), classes)]
    credits = tuple(Credit(public_name(each), part.hash, _TRAINED_ON)._asdict() for each, part in sources.items())
    return Data(classes, splits, lessons, credits)


def source_hashes(config: ConfigDict) -> dict[str, str]:
    """What identifies the model or the encoder that the run starts from."""
    return {
        "init": storage.content_hash(config.init) if config.init else "",
        "encoder.pretrained": locate_checkpoint(config.encoder.pretrained)[1] if config.encoder.pretrained else "",
    }


def _design(config: ConfigDict) -> Design:
    kind, exact = config.encoder.kind, config.exact
    table = {} if kind == "transformer" else {"word_size": config.encoder.word_size}
    encoder = configuration.part_options(config, ENCODERS, kind) | table
    segmenter = configuration.part_options(config, SEGMENTERS, config.segmenter)
    return Design(kind, encoder, config.segmenter or "exact", segmenter, exact.max_words, exact.unit_size)


def _continued(config: ConfigDict, classes: tuple[str, ...]) -> Model:
    """The model that `init` names. Its shape is fixed, so a key that asks for another is refused."""
    model = Model.read(storage.locate(config.init))
    design, given, default = model.design, configuration.flatten(config), configuration.flatten(settings.default())
    fixed: dict[str, Any] = {
        f"options.encoder.{design.encoder}.{key}": value for key, value in design.encoder_options.items()
    }
    fixed |= {"encoder.kind": design.encoder, "encoder.word_size": design.encoder_options.get("word_size")}
    fixed |= {"encoder.pretrained": None, "encoder.min_count": None}
    fixed |= {"exact.max_words": design.max_words, "exact.unit_size": design.unit_size}
    for key in sorted(fixed.keys() & given.keys()):
        if given[key] not in (fixed[key], default[key]):
            raise UserError(
                f"config.{key}={given[key]} cannot change the model {config.init}. "
                "Leave the key out, or start afresh with an empty --init=."
            )
    if config.segmenter:
        asked = _design(config)
        design = dataclasses.replace(design, segmenter=asked.segmenter, segmenter_options=asked.segmenter_options)
    return first_model.with_classes(dataclasses.replace(model, design=design), classes)


def start_model(config: ConfigDict, data: Data) -> Model:
    """The model before training: the one that `init` names, or a new one."""
    if config.init:
        model = _continued(config, data.classes)
    else:
        checkpoint = load_checkpoint(config.encoder.pretrained) if config.encoder.pretrained else None
        texts, count = [lesson.text for lesson in data.lessons], config.encoder.min_count
        model = first_model.blank_model(_design(config), data.classes, checkpoint, texts, count, config.seed)
    resources = model.resources + tuple(each for each in data.credits if each not in model.resources)
    return dataclasses.replace(model, threshold=config.exact.threshold, resources=resources)


def make_trainer(config: ConfigDict, model: Model, lessons: Sequence[Lesson]) -> Trainer:
    exact = config.exact
    objective = Objective(exact.span_weight, exact.target_weight, exact.unit_cost, exact.dropout)
    rates = exact.learning_rate, config.encoder.learning_rate
    schedule = Schedule(config.rounds, exact.passes, exact.batch_words, rates, config.seed)
    return Trainer(model, lessons, objective, schedule, devices.data_mesh(config.data_parallel))
