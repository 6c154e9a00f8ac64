"""From a config to what the exact JSC trains on and starts from."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ml_collections import ConfigDict

from jsc_jax.exact import config as settings
from jsc_jax.exact.encoders import ENCODERS
from jsc_jax.exact.model import Model
from jsc_jax.exact.segmenters import SEGMENTERS
from jsc_jax.exact.spec import ModelSpec
from jsc_jax.exact.train import initial_model
from jsc_jax.exact.train.annotations import Annotation, from_examples
from phrasewise_core.data import datasets
from phrasewise_core.data.datasets import limited
from phrasewise_core.data.examples import Examples
from phrasewise_core.encoders.checkpoints import load_checkpoint, locate_checkpoint
from phrasewise_core.io import storage
from phrasewise_core.io.paths import joined_names
from phrasewise_core.predict.language import language_of
from phrasewise_core.pretrain.named_resources import Credit, public_name
from phrasewise_core.runs import configuration
from phrasewise_core.runs.identity import input_hashes
from phrasewise_core.runs.initial import check_init
from phrasewise_core.text import labels

_TRAINED_ON = "Trained on, and not embedded."


@dataclasses.dataclass(frozen=True)
class RunData:
    """A run's classes, its `train`, `dev` and perhaps `test` splits, its annotations, and the credits for them."""

    classes: tuple[str, ...]
    splits: dict[str, Examples]
    annotations: list[Annotation]
    credits: tuple[dict[str, str], ...] = ()

    @classmethod
    def of(cls, classes: tuple[str, ...], splits: dict[str, Examples]) -> "RunData":
        return cls(classes, splits, from_examples(splits["train"], classes))


def load_held(config: ConfigDict) -> dict[str, Examples]:
    """The dev and test splits that the config names."""
    options, names = configuration.table_options(config), [name for name in ("dev", "test") if config.data[name]]
    return {name: datasets.load_examples(config.data[name], options, marked=True) for name in names}


def _classes(config: ConfigDict, names: Sequence[str]) -> tuple[str, ...]:
    """The classes that the config or the labels give. If the initial model has them all, it keeps its others too."""
    classes = labels.choose_classes(names, config.data.classes)
    known = tuple(storage.read_manifest(storage.locate(config.init))["labels"]) if config.init else ()
    keeps = known and not config.data.classes and set(classes) <= set(known)
    return known if keeps else classes or labels.STANDARD[3]


def load_data(config: ConfigDict, classes: tuple[str, ...] = (), least_for_dev: int = 0) -> RunData:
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
    classes = classes or _classes(config, train.labels)
    splits = datasets.split_examples(
        train, load_held(config), classes, config.data.dev_share * (len(train) >= least_for_dev)
    )
    splits["train"] = limited(splits["train"], config.data.limit, config.seed)
    kept = set(splits["train"].texts)
    parts = [part.keep(text in kept for text in part.texts) for part in parts]
    annotations = [each for part in parts if part for each in from_examples(part.within(classes), classes)]
    credits = tuple(Credit(public_name(each), part.hash, _TRAINED_ON)._asdict() for each, part in sources.items())
    return RunData(classes, splits, annotations, credits)


def run_hashes(config: ConfigDict, data: RunData) -> dict[str, Any]:
    """What identifies the run's data, and the model or the encoder that it starts from."""
    encoder = locate_checkpoint(config.encoder.pretrained)[1] if config.encoder.pretrained else ""
    return input_hashes(config, data.splits) | {"encoder.pretrained": encoder}


def _spec(config: ConfigDict) -> ModelSpec:
    kind, exact = config.encoder.kind, config.exact
    table = {} if kind == "transformer" else {"word_size": config.encoder.word_size}
    encoder = configuration.part_options(config, ENCODERS, kind) | table
    segmenter = configuration.part_options(config, SEGMENTERS, config.segmenter)
    return ModelSpec(kind, encoder, config.segmenter or "exact", segmenter, exact.max_words, exact.unit_size)


def _continued(config: ConfigDict, classes: tuple[str, ...]) -> Model:
    """The model that `init` names. Its shape is fixed, so a key that asks for another is refused."""
    model = Model.read(storage.locate(config.init))
    spec, given, default = model.spec, configuration.flatten(config), configuration.flatten(settings.default())
    fixed: dict[str, Any] = {
        f"options.encoder.{spec.encoder}.{key}": value for key, value in spec.encoder_options.items()
    }
    fixed |= {"encoder.kind": spec.encoder, "encoder.word_size": spec.encoder_options.get("word_size")}
    fixed |= {"encoder.pretrained": None, "encoder.min_count": None}
    fixed |= {"exact.max_words": spec.max_words, "exact.unit_size": spec.unit_size}
    check_init(config.init, {key: value for key, value in given.items() if value != default.get(key)}, fixed)
    if config.segmenter:
        asked = _spec(config)
        spec = dataclasses.replace(spec, segmenter=asked.segmenter, segmenter_options=asked.segmenter_options)
    threshold = model.threshold if config.exact.threshold == default["exact.threshold"] else config.exact.threshold
    model = dataclasses.replace(model, spec=dataclasses.replace(spec, format_1=False), threshold=threshold)
    return initial_model.with_classes(model, classes)


def start_model(config: ConfigDict, data: RunData) -> Model:
    """The model before training: the one that `init` names, or a new one."""
    texts = [each.text for each in data.annotations]
    if config.init:
        model = _continued(config, data.classes)
    else:
        checkpoint = load_checkpoint(config.encoder.pretrained) if config.encoder.pretrained else None
        count = config.encoder.min_count
        model = initial_model.blank_model(_spec(config), data.classes, checkpoint, texts, count, config.seed)
        model = dataclasses.replace(model, threshold=config.exact.threshold)
    resources = model.resources + tuple(each for each in data.credits if each not in model.resources)
    return dataclasses.replace(model, resources=resources, language=language_of(texts))
