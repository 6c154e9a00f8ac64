"""A batch of texts as the exact JSC has read it, and how the windows of a text come to one answer."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Float, Int

from jsc_jax.exact.decoding import Decoded
from jsc_jax.exact.lattice import FORBIDDEN
from jsc_jax.exact.network import text_scales
from jsc_jax.exact.targets import VectorsOf
from jsc_jax.exact.windows import Windows
from phrasewise_core.text import labels, ragged


@dataclasses.dataclass(frozen=True, eq=False)
class Analysis:
    """The model's reading of some texts, with all their words end to end. Methods change `decoded` in place."""

    classes: tuple[str, ...]
    bias: Float[np.ndarray, "classes"]
    windows: Windows
    decoded: Decoded
    vectors_of: VectorsOf | None = None

    @functools.cached_property
    def class_signs(self) -> Float[np.ndarray, "classes"]:
        return np.array([labels.sign(name) for name in self.classes], float)

    @functools.cached_property
    def owners(self) -> Int[np.ndarray, "words"]:
        """Each word's text."""
        return ragged.owners(self.windows.words.counts)

    def units(self) -> tuple[Int[np.ndarray, "units"], Int[np.ndarray, "units"]]:
        """The first word and the size of each unit of the cut."""
        first = np.flatnonzero(self.decoded.begins)
        return first, np.diff(first, append=len(self.owners))

    def key_phrases(self) -> tuple[Int[np.ndarray, "phrases"], Int[np.ndarray, "phrases"]]:
        """The first word and the size of each signed unit."""
        first, sizes = self.units()
        signed = np.flatnonzero(self.decoded.signs[first])
        return first[signed], sizes[signed]

    def unit_scores(
        self, first: Int[np.ndarray, "units"], sizes: Int[np.ndarray, "units"]
    ) -> Float[np.ndarray, "units classes"]:
        """What each of these units adds to each class's logit."""
        evidence = self.decoded.evidence[ragged.ranges(first, sizes)].astype(float)
        return np.add.reduceat(evidence, ragged.starts(sizes)) if len(first) else evidence

    def _summed(self, lengths: Int[np.ndarray, "groups"]) -> Float[np.ndarray, "groups classes"]:
        """The evidence of each run of words, such as a text or a window, given the lengths of all."""
        sums, filled = np.zeros((len(lengths), len(self.classes))), np.flatnonzero(lengths)
        sums[filled] = np.add.reduceat(self.decoded.evidence, ragged.starts(lengths)[filled], dtype=float)
        return sums

    def probabilities(self) -> Float[np.ndarray, "texts classes"]:
        """The softmax of the bias plus each text's evidence."""
        counts = self.windows.words.counts
        logits = self.bias + self._summed(counts)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds[counts == 0] = labels.blank_probabilities(self.classes)
        return odds / odds.sum(axis=1, keepdims=True)

    def set_units(
        self, first: Int[np.ndarray, "units"], sizes: Int[np.ndarray, "units"], signs: Int[np.ndarray, "units"]
    ) -> None:
        """Puts units into the cut. They must overlap no key phrase, and not each other."""
        begins, ends = self.decoded.begins, first + sizes
        begins[ragged.ranges(first, sizes)] = False
        begins[first] = begins[ends[ends < len(begins)]] = True
        self.decoded.signs[first] = signs

    def pool_windows(self, format_1: bool) -> None:
        """Scales each text's evidence as `text_scales` says, and sees that its label has a key phrase to show for it.

        Args:
          format_1: As in `ModelSpec`.
        """
        windows, evidence, counts = self.windows, self.decoded.evidence, self.windows.words.counts
        if format_1:
            self._show_verdicts(windows.lengths)
            window = ragged.owners(windows.lengths)
            shows = np.bincount(window, self.decoded.signs != 0, len(windows.lengths)) > 0
            evidence[(~shows & (windows.lengths < counts[windows.owners]))[window]] = 0
            return
        mass, heaviest = self._summed(windows.lengths).sum(axis=1), np.zeros(len(counts))
        np.maximum.at(heaviest, windows.owners, mass)
        scales = text_scales(np.bincount(windows.owners, mass, len(counts)), heaviest).astype(np.float32)
        evidence *= np.repeat(scales, counts * evidence.shape[1]).reshape(evidence.shape)
        self._show_verdicts(counts)

    def _show_verdicts(self, lengths: Int[np.ndarray, "groups"]) -> None:
        """Gives each run of words whose label has a sign, but no key phrase of that sign, its likeliest such unit."""
        decoded, (first, sizes), groups = self.decoded, self.key_phrases(), ragged.owners(lengths)
        verdicts = self.class_signs.astype(int)[(self.bias + self._summed(lengths)).argmax(axis=1)]
        verdicts[groups[first][decoded.signs[first] == verdicts[groups[first]]]] = 0
        word = ragged.ranges(ragged.starts(lengths)[verdicts != 0], lengths[verdicts != 0])
        kind = (verdicts[groups[word]] > 0).astype(int)
        gains, size = decoded.spare_gains[word, kind], decoded.spare_sizes[word, kind].astype(int)
        shown = ragged.ranges(first, sizes)
        free = (gains > FORBIDDEN) & (np.searchsorted(shown, word) == np.searchsorted(shown, word + size))
        order = np.flatnonzero(free)[np.argsort(-gains[free], kind="stable")]
        best = order[np.unique(groups[word[order]], return_index=True)[1]]
        word, size, signs = word[best], size[best], verdicts[groups[word[best]]]
        agrees = self.unit_scores(word, size) @ self.class_signs * signs > 0  # A correction may have silenced it.
        self.set_units(word[agrees], size[agrees], signs[agrees])
