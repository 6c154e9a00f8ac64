"""The corpora and learned resources of one run: free of its held-out texts, and the same whenever it resumes."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phrasewise_core.data.corpora import CorpusRow, corpus_files, read_corpus
from phrasewise_core.data.examples import squeezed
from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, file_hash, value_hash
from phrasewise_core.pretrain import cache
from phrasewise_core.text.seeds import strip_seeds


def _fingerprint(text: str) -> int:
    """A number that texts share when they differ only in case, spacing, or the seeds that label them."""
    letters = squeezed(strip_seeds(text).strip() or text).encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(letters, digest_size=8).digest(), "little")


@dataclasses.dataclass(frozen=True)
class Corpus:
    """A corpus by the name that a config gives it, less the texts whose fingerprints are in `left_out`."""

    name: str
    left_out: frozenset[int] = frozenset()

    @functools.cached_property
    def key(self) -> list[str]:
        """Hashes that identify its texts, wherever its files lie."""
        hashes = [file_hash(path) for path in corpus_files(self.name)]
        return [*hashes, value_hash(sorted(self.left_out))] if self.left_out else hashes

    def rows(self, labelled: bool = True) -> Iterator[CorpusRow]:
        """Streams each text with its polarity. Without `labelled`, a label column is not read."""
        rows = read_corpus(self.name, labelled=labelled)
        return (row for row in rows if _fingerprint(row[0]) not in self.left_out) if self.left_out else rows


class RunInputs:
    """Gives a run its corpora and what is learned from them.

    Dev and test texts are left out of every corpus. What cannot be built twice alike, such as skip-gram's vectors,
    is copied into the workdir by `keep`. It is found there again by its recipe and its corpus's hashes, so a run
    resumes on the very vectors that its checkpoint learned on, whatever became of the cache.

    Args:
      workdir: The run's folder, which need not exist yet.
      held_out: The texts of dev and test.
      trained: The training texts. One that is also held out, as when a model is scored on its training file on
        purpose, stays in the corpora.

    Attributes:
      left_out: For each corpus that held dev or test texts, how many.
    """

    def __init__(
        self, workdir: PathLike | None = None, held_out: Sequence[str] = (), trained: Sequence[str] = ()
    ) -> None:
        self._folder = Path(workdir, "resources") if workdir else None
        self._held_out, self._trained = held_out, trained
        self._corpora: dict[str, Corpus] = {}
        self._to_keep: dict[str, tuple[str, Any, storage.Arrays]] = {}
        self.left_out: dict[str, int] = {}

    @functools.cached_property
    def _forbidden(self) -> set[int]:
        return set(map(_fingerprint, self._held_out)).difference(map(_fingerprint, self._trained))

    def corpus(self, name: str) -> Corpus:
        """The corpus of this name without the held-out texts. `left_out` counts them for each corpus."""
        if name not in self._corpora:
            self._corpora[name] = self._checked(Corpus(name)) if self._held_out else Corpus(name)
        return self._corpora[name]

    def _checked(self, whole: Corpus) -> Corpus:
        texts = (text for text, _ in whole.rows(labelled=False))
        arrays, _ = cache.cached(
            "fingerprints", whole.key, lambda: {"texts": np.fromiter(map(_fingerprint, texts), np.uint64)}
        )
        shared = arrays["texts"][np.isin(arrays["texts"], np.fromiter(self._forbidden, np.uint64))]
        if not len(shared):
            return whole
        if len(shared) == len(arrays["texts"]):
            raise UserError(f"Every text of the corpus {whole.name} is in dev or test. Give a corpus of other texts.")
        log.warning(
            f"{len(shared):,} of the {len(arrays['texts']):,} texts of the corpus {whole.name} are in dev or test, "
            "and are left out."
        )
        self.left_out[whole.name] = len(shared)
        return Corpus(whole.name, frozenset(shared.tolist()))

    def learned(self, kind: str, key: Any, build: Callable[[], storage.Arrays]) -> tuple[storage.Arrays, str]:
        """Like `cache.cached`, for arrays that would come out otherwise if built again: the run's copy comes first."""
        name = cache.entry_name(kind, key)
        if self._folder and (self._folder / name / storage.MANIFEST).exists():
            return cache.read_entry(self._folder / name, kind)
        arrays, digest = cache.cached(kind, key, build)
        self._to_keep[name] = kind, key, arrays
        return arrays, digest

    def keep(self) -> None:
        """Writes the run's copies. Call it inside `Run`, which has accepted the workdir, on the host that writes."""
        if self._folder is None:
            return
        for name, (kind, key, arrays) in self._to_keep.items():
            storage.save(self._folder / name, kind, {"key": key}, {kind: arrays})
        self._to_keep.clear()
