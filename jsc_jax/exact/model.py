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
from jsc_jax.exact.network import UnitScorer
from jsc_jax.exact.predictions import as_batch
from jsc_jax.exact.segmenters import SEGMENTERS
from jsc_jax.exact.spec import ModelSpec
from jsc_jax.exact.targets import Targets, find_targets
from jsc_jax.exact.vocabulary import Vocabulary
from jsc_jax.exact.windows import FEW_WIDTHS, MANY_WIDTHS, PACKED_WIDTH, TRANSFORMER_WIDTHS, Group, Windows
from jsc_jax.exact.words import WordReader, Words
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.nn import devices
from phrasewise_core.predict.batch import Batch
from phrasewise_core.predict.model import Model as BaseModel
from phrasewise_core.protocols import Span
from phrasewise_core.text import labels, ragged

KIND = "jsc-exact"

# The padded words in one program: for a few windows, on a CPU, whose cache they should fit, and on an accelerator.
_FEW_CELLS, _CPU_CELLS, _ACCELERATOR_CELLS = 48, 4608, 36_864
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

    batch_characters = 300_000
    # On a CPU one program keeps little more than one core busy. One more thread prepares a batch meanwhile.
    batch_threads = min(devices.core_count(), 4) + 1

    @functools.cached_property
    def network(self) -> UnitScorer:
        """What `apply` and `loss` take with `params`."""
        return self.spec.network(self.labels)

    @functools.cached_property
    def _reader(self) -> WordReader:
        return WordReader(self.vocabulary, skips_markup=not self.spec.format_1)

    @functools.cached_property
    def _placed(self) -> Any:
        return jax.device_put(self.params)

    @functools.cached_property
    def _folded(self) -> tuple[UnitScorer, Any]:
        encoder, params = folded(self.network.encoder, self._placed["encoder"])
        return self.network.clone(encoder=encoder), {**self._placed, "encoder": params}

    def score_batch(self, texts: Sequence[str], explain: bool) -> Batch:
        analysis = self.analyse(texts)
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
        pointers, by_distance = analysis.decoded.pointers, np.asarray(self.params["by_distance"])
        return find_targets(analysis.windows, pointers, by_distance, *analysis.key_phrases(), not self.spec.format_1)

    def _groups(self, windows: Windows, multiple: int) -> list[Group]:
        """The windows in batches. Each shape is a program to compile, so only many windows get many shapes."""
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

    def _decode(self, words: Words, with_marginals: bool = False, mesh: Mesh | None = None) -> Analysis:
        windows, allowed = self._cut(words)
        groups = self._groups(windows, mesh.size if mesh else 1)
        network, params = self._folded if len(windows.lengths) > _FEW_WINDOWS else (self.network, self._placed)
        padded = [windows.pad(group, allowed) for group in groups]
        if mesh:
            params, padded = devices.place(params, mesh), devices.place(padded, mesh, 0)
        signs = np.array([labels.sign(name) for name in self.labels], np.float32)
        # All are started before any is waited for.
        parts = [decode(network, params, each, signs, self.threshold, with_marginals) for each in padded]

        cells, places = np.concatenate([group.cells.T.ravel() for group in groups]), np.empty(len(words.roles) + 1, int)
        places[cells] = np.arange(len(cells))  # The last is for the padding.

        def unpadded(*batches: jax.Array) -> np.ndarray:
            # Few and large calls, since after each one the thread must queue for Python's lock again.
            return np.concatenate([np.asarray(each).reshape(-1, *each.shape[2:]) for each in batches]).take(
                places[:-1], 0
            )

        return Analysis(self.labels, np.asarray(self.params["bias"], float), windows, jax.tree.map(unpadded, *parts))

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
        manifest = storage.read_manifest(folder, KIND)
        spec = ModelSpec(**{"format_1": manifest["format_version"] == 1} | manifest["design"])
        ENCODERS.find(spec.encoder), SEGMENTERS.find(spec.segmenter)  # A user's part that is missing is named now.
        vocabulary = Vocabulary.from_arrays(storage.read_part(folder, manifest, "vocabulary"), not spec.transformer)
        params = _single_precision(storage.read_part(folder, manifest, "network"))
        classes, resources, language = tuple(manifest["labels"]), tuple(manifest["resources"]), manifest.get("language")
        return cls(classes, spec, vocabulary, params, manifest["threshold"], resources, language=language)


def _single_precision(params: Any) -> Any:
    return jax.tree.map(lambda each: each.astype(np.float32, copy=False), params)
