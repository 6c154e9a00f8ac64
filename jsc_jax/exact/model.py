"""A trained exact JSC, such as the default model: prediction, and its folder."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Bool

from jsc_jax.exact import corrections
from jsc_jax.exact.analysis import Analysis
from jsc_jax.exact.decoding import decode
from jsc_jax.exact.encoders import ENCODERS, Recurrent, folded
from jsc_jax.exact.folder import KIND, read_design, word_reader
from jsc_jax.exact.network import UnitScorer
from jsc_jax.exact.predictions import as_batch
from jsc_jax.exact.segmenters import SEGMENTERS
from jsc_jax.exact.spec import ModelSpec
from jsc_jax.exact.targets import Targets, find_targets
from jsc_jax.exact.vocabulary import Vocabulary
from jsc_jax.exact.windows import (
    FEW_WIDTHS,
    MANY_WIDTHS,
    PACKED_WIDTH,
    TRANSFORMER_WIDTHS,
    Group,
    PaddedWords,
    Places,
    Windows,
)
from jsc_jax.exact.words import WordReader, Words
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.nn import devices
from phrasewise_core.predict.batch import Batch
from phrasewise_core.predict.model import Model as BaseModel
from phrasewise_core.protocols import Span
from phrasewise_core.text import labels, ragged

# The padded words in one program: for a few windows, on a CPU, and on an accelerator.
_FEW_CELLS, _CPU_CELLS, _ACCELERATOR_CELLS = 48, 9216, 36_864
_FEW_WINDOWS, _MANY_WINDOWS = 8, 1000


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model(BaseModel):
    """Made by `load` or by training.

    Attributes:
      spec: Its shape.
      vocabulary: How it spells words.
      params: The network's weights.
      threshold: How probable it must be that a word lies in a signed unit, for it to be in a key phrase.
      resources: The name, hash and terms of what it was made from.
    """

    spec: ModelSpec
    vocabulary: Vocabulary
    params: Any
    threshold: float
    resources: tuple[Mapping[str, str], ...]

    batch_characters = 500_000
    # On a CPU one program keeps little more than one core busy, so each thread runs its own.
    batch_threads = min(max(devices.core_count(), 2), 4)

    @functools.cached_property
    def network(self) -> UnitScorer:
        """What `apply` and `loss` take with `params`."""
        return self.spec.network(self.labels)

    @functools.cached_property
    def _reader(self) -> WordReader:
        return word_reader(self.spec, self.vocabulary)

    @functools.cached_property
    def _placed(self) -> Any:
        return jax.device_put(self.params)

    @functools.cached_property
    def _folded(self) -> tuple[UnitScorer, Any]:
        encoder, params = folded(self.network.encoder, self._placed["encoder"])
        return self.network.clone(encoder=encoder), {**self._placed, "encoder": params}

    def score_batch(self, texts: Sequence[str], explain: bool) -> Batch:
        return self.score_words(texts, self._reader.read(texts), explain)

    def score_words(self, texts: Sequence[str], words: Words, explain: bool) -> Batch:
        analysis = self._decode(words)
        analysis.pool_windows(self.spec.format_1)
        if not explain:
            return Batch(texts, self.labels, analysis.probabilities())
        return as_batch(analysis, self.targets(analysis), texts)

    def score_marked(self, texts: Sequence[str], spans: Sequence[Sequence[Span]]) -> Batch:
        listed = corrections.find_listed(words := self._reader.read(texts), spans)
        analysis = self._decode(corrections.with_stand_ins(words, listed, self.vocabulary))
        corrections.impose(analysis, listed)
        analysis.pool_windows(self.spec.format_1)
        return as_batch(analysis, self.targets(analysis), texts)

    def cut(self, texts: Sequence[str]) -> tuple[Windows, Bool[np.ndarray, "words lengths"] | None]:
        """The texts' windows, and which of their units the segmenter allows."""
        return self._cut(self._reader.read(texts))

    def _cut(self, words: Words) -> tuple[Windows, Bool[np.ndarray, "words lengths"] | None]:
        windows = Windows.of(words, self.spec.transformer)
        segmenter = SEGMENTERS.find(self.spec.segmenter)
        return windows, segmenter(windows, self.spec.max_words, **self.spec.segmenter_options)

    def analyse(self, texts: Sequence[str], with_marginals: bool = False, mesh: Mesh | None = None) -> Analysis:
        """Runs the network on a batch of texts.

        Args:
          texts: The texts.
          with_marginals: Whether to keep every unit's probabilities.
          mesh: Devices of this host to split the work over.
        """
        analysis = self._decode(self._reader.read(texts), with_marginals, mesh)
        analysis.pool_windows(self.spec.format_1)
        return analysis

    def targets(self, analysis: Analysis) -> Targets:
        """The targets of an analysis's key phrases."""
        assert analysis.vectors_of
        weights = jax.tree.map(np.asarray, {**self.params["projections"], "by_distance": self.params["by_distance"]})
        phrases, several = analysis.key_phrases(), not self.spec.format_1
        return find_targets(analysis.windows, analysis.vectors_of, weights, *phrases, several)

    def _groups(self, windows: Windows, multiple: int) -> list[Group]:
        """The windows in batches. Each shape is a program to compile, so they are packed if the encoder allows it."""
        count, cpu = len(windows.lengths), devices.on_cpu()
        cells = _FEW_CELLS if count <= _FEW_WINDOWS else _CPU_CELLS if cpu else _ACCELERATOR_CELLS
        if count > _FEW_WINDOWS and type(self.network.encoder) is Recurrent:
            return windows.pack(ragged.round_up(cells // PACKED_WIDTH, multiple), PACKED_WIDTH)
        widths: Sequence[int] = MANY_WIDTHS if count > _MANY_WINDOWS and cpu else FEW_WIDTHS
        if self.spec.transformer and count > 100:
            widths = TRANSFORMER_WIDTHS
        # A batch without a word still runs once, which gives the results their shapes.
        batches = windows.split(np.arange(count), cells, widths, multiple) or [(np.arange(0), multiple, widths[0])]
        return [windows.group(*batch) for batch in batches]

    def _start(self, batches: list[PaddedWords], many: bool, with_marginals: bool, mesh: Mesh | None) -> list[Any]:
        """Sets `decode` going on every batch. Unless the windows are `many`, getting ready is most of the time."""
        network, params = self._folded if many else (self.network, self._placed)
        settings = devices.SMALL_STEPS if many and not self.spec.transformer else ()
        if mesh:
            params, batches = devices.place(params, mesh), devices.place(batches, mesh, 0)
        run = devices.jitted(decode, settings, static_argnums=(0, 5))
        signs = np.array([labels.sign(name) for name in self.labels], np.float32)
        return [run(network, params, each, signs, self.threshold, with_marginals) for each in batches]

    def _decode(self, words: Words, with_marginals: bool = False, mesh: Mesh | None = None) -> Analysis:
        windows, allowed = self._cut(words)
        groups = self._groups(windows, mesh.size if mesh else 1)
        padded, many = [windows.pad(group, allowed) for group in groups], len(windows.lengths) > _FEW_WINDOWS
        parts, vectors = zip(*self._start(padded, many, with_marginals, mesh), strict=True)
        places, bias = Places(groups, len(words.roles)), np.asarray(self.params["bias"], float)
        decoded = jax.tree.map(places.unpad, *parts)
        return Analysis(self.labels, bias, windows, decoded, functools.partial(places.pick, vectors))

    def _stored_params(self) -> Any:
        params = jax.tree.map(np.asarray, self.params)
        if "table" in params["encoder"]:
            params["encoder"]["table"] = params["encoder"]["table"].astype(np.float16)
        return params

    def as_stored(self) -> "Model":
        """The model as it comes back from its folder, which keeps the word table in half precision."""
        return dataclasses.replace(self, params=_single_precision(self._stored_params()))

    def save(self, folder: PathLike) -> None:
        """Writes a self-contained model folder."""
        description = {
            "labels": self.labels,
            "language": self.language,
            "oracle": False,
            "resources": [dict(each) for each in self.resources],
            "design": dataclasses.asdict(self.spec),
            "threshold": self.threshold,
        }
        parts = {"network": self._stored_params(), "vocabulary": self.vocabulary.to_arrays()}
        storage.save(folder, KIND, description, parts)

    @classmethod
    def read(cls, folder: Path) -> "Model":
        """Opens a model folder."""
        manifest, spec, vocabulary = read_design(folder)
        ENCODERS.find(spec.encoder), SEGMENTERS.find(spec.segmenter)  # A user's part that is missing is named now.
        params = _single_precision(storage.read_part(folder, manifest, "network"))
        classes, resources, language = tuple(manifest["labels"]), tuple(manifest["resources"]), manifest.get("language")
        return cls(classes, spec, vocabulary, params, manifest["threshold"], resources, language=language)


def _single_precision(params: Any) -> Any:
    return jax.tree.map(lambda each: each.astype(np.float32, copy=False), params)
