"""Starting from a trained model (`--init`): which settings can change, and which its weights depend on."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from jsc_jax.beam.classify.pipeline import Pipeline
from jsc_jax.beam.features.builtin import expand
from jsc_jax.beam.model import Model
from phrasewise_core.pretrain import named_resources


def settings_of(model: Model) -> dict[str, Any]:
    """What a model records of the config that made it, by dotted key."""
    pipeline, known, names = model.pipeline, model.pipeline.knowledge, [credit.name for credit in model.resources]
    network = pipeline.network
    return {
        "beam": pipeline.beam,
        "top": pipeline.top,
        "vectors": names[: len(known.vectors)],
        "lexicons": names[len(known.vectors) :][: len(known.lexicons)],
        "features.negation": known.negation,
        "features.literal_lexicons": known.literal_lexicons,
        "features.ngrams": known.ngrams,
        "ranker.kind": pipeline.ranker,
        "ranker.features": list(pipeline.ranker_features),
        "classifier.features": list(pipeline.classifier_features),
        "network.kind": network.kind if network else "none",
        **({"network.size": network.size, "network.weight": network.weight} if network else {}),
        **{
            f"options.feature.{name}.{key}": value
            for name, own in known.feature_options.items()
            for key, value in own.items()
        },
    }


def conflicts(model: Model, stated: Mapping[str, Any], hash_of: Callable[[str, str], str]) -> list[str]:
    """Finds the settings that cannot take effect, since the model's weights were learned for others.

    Args:
      model: The model that training starts from.
      stated: The settings that the user chose, by dotted key.
      hash_of: Given `vectors` or `lexicons` and a path, the hash of what is there.

    Returns:
      For each such setting, words that name it and the model's own value.
    """
    own, hashes = settings_of(model), {credit.name: credit.hash for credit in model.resources}

    def same_resource(key: str, name: str, embedded: str) -> bool:
        if Path(name).exists():
            return hash_of(key, name) == hashes[embedded]
        return named_resources.public_name("jsc-english" if name == "english" else name) == embedded

    def fits(key: str, value: Any) -> bool:
        if key in ("vectors", "lexicons"):
            return len(value) == len(own[key]) and all(map(same_resource, [key] * len(value), value, own[key]))
        if key in ("ranker.features", "classifier.features"):
            return expand(value) == expand(own[key])
        if key == "classifier.kind":
            return value in (("svm", "nbsvm") if own["classifier.features"] else ("none",))
        if key == "network.pretrain":
            return named_resources.public_name(value) in hashes if value else own["network.kind"] == "none"
        if key in ("network.weight", "network.learning_rate", "network.dropout"):
            return own["network.kind"] != "none"
        if key.startswith(("options.", "network.")) or key == "features.negation":
            return own.get(key) == value
        return True

    return [
        f"config.{key}={_shown(value)}" + (f" (the model has {_shown(own[key]) or 'none'})" if key in own else "")
        for key, value in stated.items()
        if not fits(key, value)
    ]


def _shown(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)


def adjusted(pipeline: Pipeline, stated: Mapping[str, Any]) -> Pipeline:
    """Applies those of the `stated` settings that leave the shapes of the weights as they are."""
    known, network, beam = pipeline.knowledge, pipeline.network, stated.get("beam", pipeline.beam)
    return dataclasses.replace(
        pipeline,
        knowledge=dataclasses.replace(
            known,
            literal_lexicons=stated.get("features.literal_lexicons", known.literal_lexicons),
            ngrams=stated.get("features.ngrams", known.ngrams),
        ),
        beam=beam,
        top=min(beam, stated.get("top", pipeline.top)),
        ranker=stated.get("ranker.kind", pipeline.ranker),
        network=network and dataclasses.replace(network, weight=stated.get("network.weight", network.weight)),
    )
