"""Starting from a trained model (`--init`): which settings can change, and which its weights depend on."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from jsc_jax.beam.classify.pipeline import Pipeline
from jsc_jax.beam.features.builtin import expand
from jsc_jax.beam.model import Model
from phrasewise_core.pretrain.named_resources import public_name
from phrasewise_core.runs.initial import check_init

# How the keys begin that a model's weights depend on.
_FIXED_KEYS = ("vectors", "lexicons", "features.negation", "ranker.features", "classifier.features", "classifier.kind",
               "network.", "options.")  # fmt: skip


def settings_of(model: Model) -> dict[str, Any]:
    """What a model records of the config that made it, by dotted key."""
    pipeline, tables, names = model.pipeline, model.pipeline.tables, [credit.name for credit in model.resources]
    network = pipeline.network
    return {
        "beam": pipeline.beam,
        "top": pipeline.top,
        "vectors": names[: len(tables.vectors)],
        "lexicons": names[len(tables.vectors) :][: len(tables.lexicons)],
        "features.negation": tables.negation,
        "features.literal_lexicons": tables.literal_lexicons,
        "features.ngrams": tables.ngrams,
        "ranker.kind": pipeline.ranker,
        "ranker.features": list(pipeline.ranker_features),
        "classifier.features": list(pipeline.classifier_features),
        "network.kind": network.kind if network else "none",
        **({"network.size": network.size, "network.weight": network.weight} if network else {}),
        **{
            f"options.feature.{name}.{key}": value
            for name, own in tables.feature_options.items()
            for key, value in own.items()
        },
    }


def check_settings(init: str, model: Model, stated: Mapping[str, Any], hash_of: Callable[[str, str], str]) -> None:
    """Refuses the settings that cannot take effect, since the model's weights were learned for others.

    Args:
      init: The name or path of the model that training starts from.
      model: That model.
      stated: The settings that the user chose, by dotted key.
      hash_of: Given `vectors` or `lexicons` and a path, the hash of what is there.
    """
    own, hashes = settings_of(model), {credit.name: credit.hash for credit in model.resources}

    def same_resource(key: str, name: str, embedded: str) -> bool:
        if Path(name).exists():
            return hash_of(key, name) == hashes[embedded]
        return public_name("jsc-english" if name == "english" else name) == embedded

    def agrees(key: str) -> bool:
        value = stated[key]
        if key in ("vectors", "lexicons"):
            return len(value) == len(own[key]) and all(map(same_resource, [key] * len(value), value, own[key]))
        if key in ("ranker.features", "classifier.features"):
            return expand(value) == expand(own[key])
        if key == "classifier.kind":
            return value in (("svm", "nbsvm") if own["classifier.features"] else ("none",))
        if key == "network.pretrain":
            return public_name(value) in hashes if value else not model.pipeline.network
        return key in ("network.weight", "network.learning_rate", "network.dropout") and bool(model.pipeline.network)

    check_init(init, stated, {key: own.get(key) for key in stated if key.startswith(_FIXED_KEYS)}, agrees)


def adjusted(pipeline: Pipeline, stated: Mapping[str, Any]) -> Pipeline:
    """Applies those of the `stated` settings that leave the shapes of the weights as they are."""
    tables, network, beam = pipeline.tables, pipeline.network, stated.get("beam", pipeline.beam)
    return dataclasses.replace(
        pipeline,
        tables=dataclasses.replace(
            tables,
            literal_lexicons=stated.get("features.literal_lexicons", tables.literal_lexicons),
            ngrams=stated.get("features.ngrams", tables.ngrams),
        ),
        beam=beam,
        top=min(beam, stated.get("top", pipeline.top)),
        ranker=stated.get("ranker.kind", pipeline.ranker),
        network=network and dataclasses.replace(network, weight=stated.get("network.weight", network.weight)),
    )
