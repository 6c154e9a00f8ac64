"""Texts as arrays of words, each with its place in the text, its grammatical role and its pieces."""

import dataclasses
import functools
import re
import struct
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Int

from jsc_jax.exact.vocabulary import Vocabulary
from phrasewise_core.text import tokens

# A word's roles, as bits. They decide which units may be shown as key phrases, and where windows end.
SPACED, CONTENT, NEGATOR, FILLER, PUNCTUATION, CLITIC, STOP, LINKING, GOVERNS, _VOID = (1 << bit for bit in range(10))

_NEGATORS = frozenset("no not never none nothing nobody neither nor without hardly barely zero".split())  # noqa: SIM905
# What may stand between a negator and the word that it negates.
_FILLERS = frozenset("a an the very so too that really be been being at all as quite even exactly any".split())  # noqa: SIM905
_LINKING = frozenset("a an the am is are was were and or but".split())  # noqa: SIM905
_FUNCTION_WORDS = frozenset(
    """i me my you your he him his she her it its we us our they them their this these those there here who which what
    am is are was were do does did have has had will would can could shall should and or but if of to in on for with by
    from about than then just @ http""".split()  # noqa: SIM905
)
_PUNCTUATION = re.compile(r"""[.,!?…]+|-+|[:;'"`()\[\]{}/\\|&*#~_=+<>^%$]""")
_STOP = re.compile(r"[.!?…]+")
_BARE_NEGATIVE = re.compile(r"(?i)(do|does|did|is|was|are|were|ca|wo|ai|has|have|had|could|would|should)nt")
_HASHTAG_PART = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[^\W\dA-Z_]+|[A-Z]|\d+")
_STEMS = {"ca": "can", "wo": "will", "ai": "is"}
_SAME = {"n't": "not", tokens.HANDLE: "@", tokens.LINK: "http"}
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])
_CACHED_CHUNKS, _CACHED_WORDS = 1 << 19, 1 << 17
_PLACE = struct.Struct("=2i")


@functools.lru_cache(_CACHED_WORDS)
def _word_of(token: str) -> tuple[str, bool]:
    """The word under which a token is looked up, and whether the token is a negative that lacks its apostrophe."""
    form = tokens.normalise(token)
    if form.endswith("nt") and (bare := _BARE_NEGATIVE.fullmatch(form)):
        return _STEMS.get(bare[1], bare[1]), True
    return token if token.istitle() and token.lower() == form else _SAME.get(form, form), False


def chunk_words(chunk: str, vocabulary: Vocabulary) -> Iterator[tuple[str, int, int]]:
    """The words of a run of characters without white space, with their offsets.

    A negative contraction is two words, as in *do* and *not*, and a hashtag is the words that it joins.
    """
    plain = chunk.isascii() and chunk.isalpha() and chunk.lower() != "cannot"
    found = [(chunk, 0, len(chunk))] if plain else tokens.cut_chunk(chunk, "treebank")
    for token, start, end in found:
        if token[0] == "#" and (parts := list(_HASHTAG_PART.finditer(token))) and len(token) == end - start:
            for part in parts:
                place = start + part.start()
                for each in vocabulary.split_run(part[0].lower()) if part[0].isascii() else [part[0]]:
                    yield each, place, place + len(each)
                    place += len(each)
            continue
        word, bare = _word_of(token)
        if bare:
            yield from ((word, start, end - 2), ("not", end - 2, end))
        else:
            yield _STEMS.get(word.lower(), word) if end < found[-1][2] else word, start, end


def _roles(word: str, glued: bool) -> int:
    """`glued` says that the word continues the one before it, with nothing between."""
    word = word.lower()
    if _PUNCTUATION.fullmatch(word):
        return PUNCTUATION | STOP * bool(_STOP.fullmatch(word))
    clitic = word[0] == "'" or word == "not"
    role = NEGATOR if word in _NEGATORS else FILLER if word in _FILLERS else 0
    role = role or CONTENT * (word not in _FUNCTION_WORDS and not clitic)
    return role | CLITIC * (clitic and glued) | LINKING * (word in _LINKING) | GOVERNS * (word == "worth")


@dataclasses.dataclass(frozen=True)
class Words:
    """The words of many texts, end to end.

    Attributes:
      joined: The texts, with a line feed between each two.
      origins: Where each text starts in `joined`.
      counts: How many words each text has.
      starts: Where each word starts in `joined`.
      ends: Where each word ends in `joined`.
      roles: Each word's bits, such as `NEGATOR`.
      pieces: Each word's rows in the encoder's table, padded with -1.
    """

    joined: str
    origins: Int[np.ndarray, "texts"]
    counts: Int[np.ndarray, "texts"]
    starts: Int[np.ndarray, "words"]
    ends: Int[np.ndarray, "words"]
    roles: Int[np.ndarray, "words"]
    pieces: Int[np.ndarray, "words most"]

    def spell(self) -> list[str]:
        """Each word as it was written."""
        return [self.joined[start:end] for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True)]


class WordReader(dict[str, bytes]):
    """Turns texts into `Words`. It keeps the packed words of each chunk, so a chunk met before costs one look-up."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._rest = struct.Struct(f"={1 + vocabulary.most}i")
        self._described = functools.lru_cache(_CACHED_WORDS)(self._describe)

    def _describe(self, word: str, first: bool, glued: bool) -> bytes:
        """A word's roles and pieces, packed. `first` says that it opens its chunk."""
        pieces = self._vocabulary.spell(word, first or word[0].isalpha())
        padding = [-1] * (self._vocabulary.most - len(pieces))
        return self._rest.pack(_roles(word, glued) | SPACED * first, *pieces, *padding)

    def __missing__(self, chunk: str) -> bytes:
        records: list[bytes] = []
        previous_end = -1
        for word, start, end in chunk_words(chunk, self._vocabulary):
            records.append(_PLACE.pack(start, end) + self._described(word, not records, start == previous_end))
            previous_end = end
        if not records:
            records = [_PLACE.pack(0, 0), self._rest.pack(SPACED | _VOID, *[-1] * self._vocabulary.most)]
        if len(self) >= _CACHED_CHUNKS:
            self.clear()
        self[chunk] = packed = b"".join(records)
        return packed

    def read(self, texts: Sequence[str]) -> Words:
        joined = "\n".join(texts)
        records = np.frombuffer(b"".join(map(self.__getitem__, joined.split())), np.int32)
        records = records.reshape(-1, 3 + self._vocabulary.most)
        codes = np.frombuffer(f" {joined}".encode("utf-32-le", "surrogatepass"), np.uint32)
        space = _IS_SPACE.take(codes, mode="clip")
        chunk_starts = np.flatnonzero(space[:-1] & ~space[1:])[np.cumsum(records[:, 2] & SPACED) - 1]
        kept = records[:, 2] & _VOID == 0
        records, chunk_starts = records[kept], chunk_starts[kept]
        bounds = np.cumsum([0, *(len(text) + 1 for text in texts)])
        starts, ends = chunk_starts + records[:, 0], chunk_starts + records[:, 1]
        counts = np.diff(np.searchsorted(starts, bounds))
        pieces = np.ascontiguousarray(records[:, 3:])  # `take` would copy a strided array whole for every batch.
        return Words(joined, bounds[:-1], counts, starts, ends, records[:, 2].astype(np.uint16), pieces)


def touched_words(
    words: Words, starts: Int[np.ndarray, "spans"], ends: Int[np.ndarray, "spans"]
) -> tuple[Int[np.ndarray, "spans"], Int[np.ndarray, "spans"]]:
    """For spans of `words.joined`: the first word that each touches, and the one after its last."""
    return np.searchsorted(words.ends, starts, "right"), np.searchsorted(words.starts, ends)
