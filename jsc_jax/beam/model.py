"""A trained JSC: prediction, and its folder."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from jsc_jax.beam.classify.architectures import Architecture
from jsc_jax.beam.classify.neural_classifier import NeuralClassifier
from jsc_jax.beam.classify.pipeline import Pipeline, Vote
from jsc_jax.beam.explain import predictions
from jsc_jax.beam.features.tables import FeatureTables
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.predict.batch import Batch, KeyPhraseColumns
from phrasewise_core.predict.model import Model as BaseModel
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.text import labels

KIND = "jsc"
_SETTINGS = ("beam", "top", "ranker", "ranker_features", "classifier_features")
_ARRAYS = ("keys", "ranker_weights", "weights")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model(BaseModel):
    """A trained JSC, made by `load` or by training. It cuts a text in several ways, and lets the cuts vote.

    Attributes:
      labels: The names of its classes.
      pipeline: The beam, the ranker and the classifier, with their weights.
      calibration: The weights of the vote's shares and of the mean margins in the probabilities.
      resources: The lexicons and vectors that it embeds, with their terms.
    """

    labels: tuple[str, ...]
    pipeline: Pipeline
    calibration: tuple[float, float]
    resources: tuple[Credit, ...]

    batch_characters, batch_threads = 400_000, 2

    @property
    def network(self) -> Architecture | None:
        """The Flax module of its neural classifier, or None if it has none: the first argument of `jsc_jax.apply`."""
        return self.pipeline.network.module() if self.pipeline.network else None

    @property
    def params(self) -> dict[str, Any]:
        """Its weights: `ranker` for `jsc_jax.score`, and `svm` and `network` for `jsc_jax.apply`."""
        pipeline = self.pipeline
        network = pipeline.network.params if pipeline.network else {}
        return {"ranker": pipeline.ranker_weights, "svm": pipeline.weights, "network": network}

    def with_params(self, params: Mapping[str, Any]) -> "Model":
        """A copy with other weights, such as those that a loop of your own has trained."""
        params, network = jax.tree.map(np.array, dict(params)), self.pipeline.network
        network = network and dataclasses.replace(network, params=params["network"])
        pipeline = dataclasses.replace(
            self.pipeline, ranker_weights=params["ranker"], weights=params["svm"], network=network
        )
        return dataclasses.replace(self, pipeline=pipeline)

    def score_batch(self, texts: Sequence[str], explain: bool) -> Batch:
        vote, probabilities = self._decide(texts)
        if not explain:  # Leaving out the phrases is many times quicker.
            return Batch(texts, self.labels, probabilities)
        results = predictions.explain(self.pipeline, vote, probabilities, self.labels)
        key_phrases = KeyPhraseColumns.of([result.key_phrases for result in results])
        return Batch(
            texts,
            self.labels,
            probabilities,
            key_phrases,
            lambda row, **fields: dataclasses.replace(results[row], **fields),
        )

    def _decide(self, texts: Sequence[str]) -> tuple[Vote, Float[np.ndarray, "texts classes"]]:
        vote = self.pipeline.decide(self.pipeline.prepare(texts))
        probabilities = vote.ballot.probabilities(self.calibration)
        probabilities[vote.voters.lattice.texts.lengths == 0] = labels.blank_probabilities(self.labels)
        return vote, probabilities

    def save(self, folder: PathLike) -> None:
        """Writes a self-contained model folder."""
        pipeline, network = self.pipeline, self.pipeline.network
        tables, parts = pipeline.tables.to_parts()
        parts["weights"] = {name: getattr(pipeline, name) for name in _ARRAYS}
        if network:
            parts["network"] = network.to_arrays()
        description = {
            "labels": self.labels,
            "language": self.language,
            "oracle": False,
            "resources": [credit._asdict() for credit in self.resources],
            "calibration": self.calibration,
            "pipeline": {name: getattr(pipeline, name) for name in _SETTINGS},
            "knowledge": tables,
            "network": network and {"kind": network.kind, "size": network.size, "weight": network.weight},
        }
        storage.save(folder, KIND, description, parts)

    @classmethod
    def read(cls, folder: Path) -> "Model":
        """Opens a folder that `save` wrote."""
        manifest = storage.read_manifest(folder, KIND)
        parts = {name: storage.read_part(folder, manifest, name) for name in manifest["parts"]}
        pipeline = Pipeline(
            FeatureTables.from_parts(manifest["knowledge"], parts),
            network=manifest["network"] and NeuralClassifier(**manifest["network"], **parts["network"]),
            **manifest["pipeline"],
            **parts["weights"],
        )
        credits = tuple(Credit(**credit) for credit in manifest["resources"])
        return cls(
            tuple(manifest["labels"]),
            pipeline,
            tuple(manifest["calibration"]),
            credits,
            language=manifest.get("language"),
        )
