"""Every unit that a batch of texts can be cut into."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Bool, Int, Shaped, UInt64

from phrasewise_core.pretrain.phrase_table import MAX_PHRASE_WORDS
from phrasewise_core.text import ragged
from phrasewise_core.text.phrase_index import PhraseIndex
from phrasewise_core.text.token_arrays import Texts

_NEGATORS = frozenset(
    """no not never none nothing nobody nowhere noone neither nor cannot without hardly
    aint arent cant couldnt didnt doesnt dont hadnt hasnt havent isnt shouldnt wasnt werent wont wouldnt""".split()  # noqa: SIM905
)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def is_negator(word: str) -> bool:
    return word in _NEGATORS or word.endswith("n't")


def _ends_scope(word: str) -> bool:
    return word[0] in ".,:;!?" or word == "but"


@functools.lru_cache(maxsize=1 << 18)
def string_key(text: str) -> int:
    """The name of a sparse feature. Models store these, so the hash is part of their format."""
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8", "surrogatepass"), digest_size=8).digest(), "little")


def join_keys(first: UInt64[np.ndarray, "n"], second: UInt64[np.ndarray, "n"] | int) -> UInt64[np.ndarray, "n"]:
    return (first ^ (first >> np.uint64(29))) * _MIXER + np.asarray(second, np.uint64)


def _negation_scope(texts: Texts) -> Bool[np.ndarray, "tokens"]:
    """The tokens after a negator, as far as the next punctuation mark or `but`."""
    place = np.arange(len(texts.tokens))
    opens, closes = (np.fromiter(map(test, texts.words), bool)[texts.tokens] for test in (is_negator, _ends_scope))
    opened = np.maximum.accumulate(np.where(np.roll(opens, 1), place, -1))
    return opened > np.maximum.accumulate(np.where(closes | (ragged.positions(texts.lengths) == 0), place, -1))


@dataclasses.dataclass(frozen=True)
class Lattice:
    """`units[t, n - 1]` numbers the unit of `n` words that starts at token `t`, or is -1 if there is none.

    Units with the same words and the same negation share a number, so their features are computed
    once. `first` and `sizes` locate one occurrence of each, and `rows` is its row in the phrase table.
    """

    texts: Texts
    strings: Sequence[str]
    negated: Bool[np.ndarray, "tokens"]
    units: Int[np.ndarray, "tokens 5"]
    first: Int[np.ndarray, "units"]
    sizes: Int[np.ndarray, "units"]
    rows: Int[np.ndarray, "units"]
    _looked_up: dict[int, tuple[PhraseIndex, np.ndarray]] = dataclasses.field(default_factory=dict)

    @classmethod
    def build(
        cls, texts: Texts, strings: Sequence[str], index: PhraseIndex, usable: Bool[np.ndarray, "rows"], negation: bool
    ) -> "Lattice":
        """`usable` marks the rows of `index` that may stand as one unit."""
        tokens = index.word_rows(texts.words)[texts.tokens]
        negated = _negation_scope(texts) if negation else np.zeros(len(tokens), bool)
        at = np.arange(len(tokens))
        cells, names, rows = [at * MAX_PHRASE_WORDS], [len(index) + texts.tokens.astype(np.int64)], tokens
        for offset in range(1, MAX_PHRASE_WORDS):
            growing = (rows > 0) & (texts.room[at] > offset)
            at = at[growing]
            rows = index.extend(rows[growing], tokens[at + offset])
            cells.append(at[usable[rows]] * MAX_PHRASE_WORDS + offset)
            names.append(rows[usable[rows]])
        cell = np.concatenate(cells)
        name = 2 * np.concatenate(names) + negated[cell // MAX_PHRASE_WORDS]
        occurrence = np.full(2 * (len(index) + len(texts.words)), -1)
        occurrence[name] = cell
        distinct = np.flatnonzero(occurrence >= 0)
        first, extra = np.divmod(occurrence[distinct], MAX_PHRASE_WORDS)
        occurrence[distinct] = np.arange(len(distinct))
        units = np.full((len(tokens), MAX_PHRASE_WORDS), -1, np.int32)
        units.reshape(-1)[cell] = occurrence[name]
        return cls(texts, strings, negated, units, first, extra + 1, np.where(extra, distinct // 2, tokens[first]))

    @functools.cached_property
    def members(self) -> Int[np.ndarray, "5 units"]:
        """The tokens of each unit, and -1 past its end."""
        offsets = np.arange(MAX_PHRASE_WORDS)[:, None]
        return np.where(offsets < self.sizes, self.first + offsets, -1)

    def of_members(self, values: Shaped[np.ndarray, "tokens"]) -> Shaped[np.ndarray, "5 units"]:
        """A value for each token, laid out by unit, with zeros past a unit's end."""
        return np.append(values, np.zeros(1, values.dtype))[self.members]

    def mark(self, test: Callable[[str], object]) -> Bool[np.ndarray, "tokens"]:
        return np.fromiter(map(bool, map(test, self.texts.words)), bool)[self.texts.tokens]

    @functools.cached_property
    def word_keys(self) -> UInt64[np.ndarray, "words"]:
        return np.fromiter(map(string_key, self.texts.words), np.uint64)

    def token_rows(self, index: PhraseIndex) -> Int[np.ndarray, "tokens"]:
        """Kept for each index, since several features ask."""
        if id(index) not in self._looked_up:
            self._looked_up[id(index)] = index, index.word_rows(self.texts.words)
        return self._looked_up[id(index)][1][self.texts.tokens]

    def look_up(self, index: PhraseIndex) -> tuple[Int[np.ndarray, "tokens"], Int[np.ndarray, "units"]]:
        """The row in `index` of each token, and of each unit."""
        tokens = self.token_rows(index)
        return tokens, index.span_rows(tokens, self.first, self.sizes)
