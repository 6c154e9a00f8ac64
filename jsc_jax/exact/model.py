"""A trained exact JSC: prediction, and its folder."""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Bool

from jsc_jax.exact.decoding import Reading, read_windows
from jsc_jax.exact.encoders import ENCODERS
from jsc_jax.exact.network import Network
from jsc_jax.exact.predictions import Analysis
from jsc_jax.exact.segmenters import SEGMENTERS
from jsc_jax.exact.vocabulary import Vocabulary
from jsc_jax.exact.windows import FEW_WIDTHS, MANY_WIDTHS, Group, PaddedWords, Windows
from jsc_jax.exact.words import WordReader, touched_words
from phrasewise_core.encoders.transformer import Architecture
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike
from phrasewise_core.nn import devices
from phrasewise_core.predict.batch import Batch
from phrasewise_core.predict.model import Model as BaseModel
from phrasewise_core.protocols import Span
from phrasewise_core.text import labels, ragged

KIND = "jsc-exact"

_CELLS, _FEW_CELLS = 2048, 48
_MANY_WINDOWS = 1500
_MOST_THREADS = 4


@dataclasses.dataclass(frozen=True)
class Design:
    """All that decides a model's shape, as its folder records it.

    Attributes:
      encoder: The encoder's registered name.
      encoder_options: The arguments of its class.
      segmenter: The segmenter's registered name.
      segmenter_options: Its own keys.
      max_words: The most words in a unit.
      unit_size: The width of the layer that composes a unit.
    """

    encoder: str
    encoder_options: dict[str, Any]
    segmenter: str
    segmenter_options: dict[str, Any]
    max_words: int
    unit_size: int

    @property
    def transformer(self) -> bool:
        return "architecture" in self.encoder_options

    def network(self, classes: Sequence[str]) -> Network:
        options: Any = {
            key: tuple(each) if isinstance(each, list) else each for key, each in self.encoder_options.items()
        }
        if self.transformer:
            options["architecture"] = Architecture(**options["architecture"])
        signs = [None if name == "neutral" else labels.sign(name) for name in classes]
        support = tuple((sign in (-1, 0), sign in (0, 1)) for sign in signs)
        return Network(ENCODERS.find(self.encoder)(**options), support, self.max_words, self.unit_size)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Model(BaseModel):
    """Made by `load` or by training.

    Attributes:
      labels: The names of its classes.
      design: Its shape.
      vocabulary: How it spells words.
      params: The network's weights.
      threshold: How probable it must be that a word lies in a signed unit, for it to be in a key phrase.
      resources: The name, hash and terms of what it was made from.
    """

    labels: tuple[str, ...]
    design: Design
    vocabulary: Vocabulary
    params: Any
    threshold: float
    resources: tuple[Mapping[str, str], ...]

    batch_characters = 300_000

    @functools.cached_property
    def network(self) -> Network:
        return self.design.network(self.labels)

    @functools.cached_property
    def _reader(self) -> WordReader:
        return WordReader(self.vocabulary)

    @functools.cached_property
    def _placed(self) -> Any:
        return jax.device_put(self.params)

    def score_batch(self, texts: Sequence[str], explain: bool) -> Batch:
        with ThreadPoolExecutor(min(devices.core_count(), _MOST_THREADS)) as threads:
            return self._start(texts, threads=threads if devices.on_cpu() else None)().batch(texts)

    def score_marked(self, texts: Sequence[str], spans: Sequence[Sequence[Span]]) -> Batch:
        analysis = self.analyse(texts, spans)
        analysis.impose(spans)
        return analysis.batch(texts)

    def cut(self, texts: Sequence[str]) -> tuple[Windows, Bool[np.ndarray, "words lengths 2"] | None]:
        """The texts' windows, and which of their units the segmenter allows to be plain, and to be signed."""
        design = self.design
        windows = Windows.of(self._reader.read(texts), design.transformer)
        units = SEGMENTERS.find(design.segmenter)(windows, design.max_words, **design.segmenter_options)
        return windows, None if units is None else np.stack([units, units], axis=-1)

    def analyse(
        self,
        texts: Sequence[str],
        plain: Sequence[Sequence[Span]] = (),
        with_marginals: bool = False,
        mesh: Mesh | None = None,
    ) -> Analysis:
        """Runs the network on a batch of texts.

        Args:
          texts: The texts.
          plain: For each text, spans whose words must stay plain units of their own.
          with_marginals: Whether to keep every unit's probabilities.
          mesh: Devices of this host to split the work over.
        """
        return self._start(texts, plain, with_marginals, mesh)()

    def _start(
        self,
        texts: Sequence[str],
        plain: Sequence[Sequence[Span]] = (),
        with_marginals: bool = False,
        mesh: Mesh | None = None,
        threads: Executor | None = None,
    ) -> Callable[[], Analysis]:
        """Hands `analyse`'s work to the device, and returns a function that waits for the result."""
        windows, allowed = self.cut(texts)
        if any(plain):
            allowed = _left_plain(windows, allowed, plain, self.design.max_words)
        count = len(windows.lengths)
        fine = count > _MANY_WINDOWS or (self.design.transformer and count > 100)
        cells, widths = _CELLS if count > 8 else _FEW_CELLS, MANY_WIDTHS if fine else FEW_WIDTHS
        groups = [
            windows.group(*batch) for batch in windows.split(np.arange(count), cells, widths, mesh.size if mesh else 1)
        ]
        params, padded = self._placed, (windows.pad(group, allowed) for group in groups)
        if mesh:
            params, padded = devices.place(params, mesh), (devices.place(each, mesh, 0) for each in padded)
        axis = np.array([labels.sign(name) for name in self.labels], np.float32)

        def read(words: PaddedWords) -> Reading:
            return read_windows(self.network, params, words, axis, self.threshold, with_marginals)

        if threads and count > _MANY_WINDOWS:
            pending: Iterable[Reading] = threads.map(lambda words: jax.block_until_ready(read(words)), padded)
        else:
            pending = list(map(read, padded))
        return functools.partial(self._gather, windows, groups, pending, with_marginals)

    def _gather(
        self, windows: Windows, groups: Sequence[Group], readings: Iterable[Reading], with_marginals: bool
    ) -> Analysis:
        """Puts the readings of padded batches back into the order of the words."""
        words = len(windows.words.roles)
        marginals = np.zeros((words, self.design.max_words, 2), np.float32) if with_marginals else None
        evidence = np.zeros((words, len(self.labels)), np.float32)
        found = Reading._make([evidence, *np.zeros((4, words), np.int32), marginals])
        for group, reading in zip(groups, readings, strict=True):
            real = np.flatnonzero(group.cells >= 0)
            places = group.cells.take(real)
            for whole, part in zip(found, reading, strict=True):
                if whole is not None:
                    whole[places] = np.asarray(part).reshape(-1, *whole.shape[1:]).take(real, axis=0)
        evidence[windows.silent(found.signs)] = 0
        return Analysis(self.labels, np.asarray(self.params["bias"], float), windows.words, found)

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
            "design": dataclasses.asdict(self.design),
            "threshold": self.threshold,
        }
        storage.save(
            folder, KIND, description, {"network": self._stored_params(), "vocabulary": self.vocabulary.to_arrays()}
        )

    @classmethod
    def read(cls, folder: Path) -> "Model":
        """Opens a model folder."""
        manifest = storage.read_manifest(folder, KIND)
        design = Design(**manifest["design"])
        ENCODERS.find(design.encoder), SEGMENTERS.find(design.segmenter)  # A user's part that is missing is named now.
        vocabulary = Vocabulary.from_arrays(storage.read_part(folder, manifest, "vocabulary"), not design.transformer)
        params = _single_precision(storage.read_part(folder, manifest, "network"))
        classes, resources = tuple(manifest["labels"]), tuple(manifest["resources"])
        return cls(
            classes, design, vocabulary, params, manifest["threshold"], resources, language=manifest.get("language")
        )


def _single_precision(params: Any) -> Any:
    return jax.tree.map(lambda each: each.astype(np.float32, copy=False), params)


def _left_plain(
    windows: Windows, allowed: np.ndarray | None, spans: Sequence[Sequence[Span]], lengths: int
) -> Bool[np.ndarray, "words lengths 2"]:
    """`allowed`, less every unit that touches one of the spans but for its words as plain ones."""
    words = windows.words
    places = [
        (origin + span.start, origin + span.end)
        for origin, own in zip(words.origins, spans, strict=True)
        for span in own
    ]
    first, end = touched_words(words, *np.array(places).T)
    under = np.zeros(len(words.roles) + lengths, bool)
    under[ragged.ranges(first, np.maximum(end - first, 0))] = True
    touching = np.logical_or.accumulate(np.lib.stride_tricks.sliding_window_view(under, lengths)[:-1], axis=1)
    allowed = np.stack([np.zeros_like(touching), np.ones_like(touching)], axis=-1) if allowed is None else allowed
    allowed = allowed & ~touching[..., None]
    allowed[:, 0, 0] = True
    return allowed
