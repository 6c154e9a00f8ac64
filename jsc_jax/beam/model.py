"""A trained JSC: prediction, and its folder."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jsc_jax.beam.classify.network import Network
from jsc_jax.beam.classify.pipeline import Pipeline, Verdict
from jsc_jax.beam.explain.predictions import Prediction, explain
from jsc_jax.beam.features.resources import Knowledge
from jsc_jax.exact import model as exact
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.io.overlap import overlapped
from phrasewise_core.limits import checked_texts
from phrasewise_core.pretrain.named_resources import Credit
from phrasewise_core.text import labels, ragged

KIND = "jsc"
_EXPLAINED_CHARACTERS, _CLASSIFIED_CHARACTERS = 200_000, 2_000_000
_SETTINGS = ("beam", "top", "ranker", "ranker_features", "classifier_features")
_ARRAYS = ("keys", "ranker_weights", "weights")


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model:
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

    def predict(self, texts: str | Iterable[str]) -> list[Prediction]:
        """One result for each text, in a list even for a single one."""
        return list(self.predict_stream(texts))

    def predict_stream(self, texts: str | Iterable[str]) -> Iterator[Prediction]:
        """Results in order, holding only a batch of texts at a time."""
        for batch in _batches(texts, _EXPLAINED_CHARACTERS):
            yield from explain(self.pipeline, *self._decide(batch), self.labels)

    def classify(self, texts: Iterable[str]) -> Iterator[Float[np.ndarray, "texts classes"]]:
        """The probabilities alone, a batch at a time. Leaving out the phrases makes this many times quicker."""
        return overlapped(lambda batch: self._decide(batch)[1], _batches(texts, _CLASSIFIED_CHARACTERS))

    def _decide(self, texts: Sequence[str]) -> tuple[Verdict, Float[np.ndarray, "texts classes"]]:
        verdict = self.pipeline.decide(self.pipeline.prepare(texts))
        probabilities = verdict.ballot.probabilities(self.calibration)
        probabilities[verdict.voters.lattice.texts.lengths == 0] = labels.blank_probabilities(self.labels)
        return verdict, probabilities

    def save(self, folder: PathLike) -> None:
        """Writes a self-contained model folder."""
        pipeline, network = self.pipeline, self.pipeline.network
        knowledge, parts = pipeline.knowledge.to_parts()
        parts["weights"] = {name: getattr(pipeline, name) for name in _ARRAYS}
        if network:
            parts["network"] = network.to_arrays()
        description = {
            "labels": self.labels,
            "oracle": False,
            "resources": [credit._asdict() for credit in self.resources],
            "calibration": self.calibration,
            "pipeline": {name: getattr(pipeline, name) for name in _SETTINGS},
            "knowledge": knowledge,
            "network": network and {"kind": network.kind, "size": network.size, "weight": network.weight},
        }
        storage.save(folder, KIND, description, parts)


def _batches(texts: str | Iterable[str], characters: int) -> Iterator[list[str]]:
    return ragged.batches(checked_texts(texts), characters, lambda text: len(text) + 20)


def load(model: PathLike | None = None) -> Any:
    """Opens a JSC model: the paper's `Model`, or the exact one if the folder holds that.

    Args:
      model: A workdir, a model folder or a bundled model's name. By default, `jsc-english`.
    """
    folder = storage.locate(model) if model else storage.BUNDLED / "jsc-english"
    if storage.read_manifest(folder)["kind"] == exact.KIND:
        return exact.Model.read(folder)
    manifest = storage.read_manifest(folder, KIND)
    parts = {name: storage.read_part(folder, manifest, name) for name in manifest["parts"]}
    pipeline = Pipeline(
        Knowledge.from_parts(manifest["knowledge"], parts),
        network=manifest["network"] and Network(**manifest["network"], **parts["network"]),
        **manifest["pipeline"],
        **parts["weights"],
    )
    credits = tuple(Credit(**credit) for credit in manifest["resources"])
    return Model(tuple(manifest["labels"]), pipeline, tuple(manifest["calibration"]), credits)
