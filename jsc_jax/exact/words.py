"""Texts as arrays of words, each with its place in the text, its grammatical role and its pieces."""

import dataclasses
import functools
import itertools
import re
import struct
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Int

from jsc_jax.exact.vocabulary import Vocabulary
from phrasewise_core.text import english, tokens

# A word's roles, as bits. They decide which units may be shown as key phrases, and where windows and sentences end.
# A `PAUSE` is a `STOP` after which the sentence may go on.
SPACED, CONTENT, NEGATOR, FILLER, PUNCTUATION, CLITIC, STOP, PAUSE, FULL_STOP, LINKING, PRONOUN, _SKIPPED = (
    1 << bit for bit in range(12)
)

_SAME = {"n't": "not", tokens.HANDLE: "@", tokens.LINK: "http"}
_NEGATORS, _FUNCTION_WORDS = english.NEGATORS | english.NEAR_NEGATORS, english.FUNCTION_WORDS | {"@", "http"}
_PUNCTUATION = re.compile(r"""[.,!?…]+|-+|[:;'"`()\[\]{}/\\|&*#~_=+<>^%$]""")
_STOP = re.compile(r"[.!?…]+")
_BARE_NEGATIVE = re.compile(english.BARE_NEGATIVE)
_HASHTAG_PART = re.compile(r"[A-Z]{2,}(?![a-z])|[A-Z]?[^\W\dA-Z_]+|[A-Z]|\d+")
# Letters that `chunk_words` leaves as they are: none stretched, and no negative such as *dont* or *cannot*.
_ONE_WORD = re.compile(r"(?!.*(.)\1\1\1)[a-z]+(?<!nt)(?<!cannot)", re.ASCII | re.IGNORECASE)
# Plain words, marks and emoji that do not change each other when they touch. They recur far more often than the whole.
_CHANGED_BY_NEIGHBOURS = "|".join([english.ABBREVIATION, *english.CONTRACTED_STEMS, "cannot|gonna|wanna|www"])
_EMOJI = r"[\u2600-\u2767\U0001f300-\U0001f3fa\U0001f400-\U0001faff]"
_PART = re.compile(
    rf"(?!(?i:{_CHANGED_BY_NEIGHBOURS})\b)(?<![A-Za-z])[A-Za-z]{{2,}}|[.!?…]+|,"
    rf"|{_EMOJI}(?:[\ufe0f\U0001f3fb-\U0001f3ff]|\u200d{_EMOJI})*",
    re.ASCII,
)
# Tags of HTML and of forums' BBCode, and line ends that an export has spelled out.
_TAG_NAME = r"(?:a|b|blockquote|body|br|center|code|div|em|font|h[1-6r]|html|i|img|li|[ou]l|p|pre|quote|s|small|span"
_TAG_NAME += r"|strong|su[bp]|t[dhr]|table|tbody|u|url)"
_ATTRIBUTE = r"""[ \t]+[\w:-]+=(?:"[^"\n]{0,2000}"|'[^'\n]{0,2000}'|[^\s<>"']{1,2000})"""
_TAG_REST = rf"/?{_TAG_NAME}(?:{_ATTRIBUTE}){{0,20}}[ \t]?/?(?:>|&gt;)"
_TAG = re.compile(  # Each choice opens with a plain character, which lets the search skip ahead.
    rf"<(?i:{_TAG_REST})|&(?i:lt;{_TAG_REST})|\[(?i:/?{_TAG_NAME}(?:=[^\s\]]{{1,2000}})?\])|\\[nrNR]"
)
_QUOTES = "\"'`´‘’‚“”„«»‹›_"
_MARKUP = frozenset(_QUOTES + "*#>•")
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])
_CACHED_CHUNKS, _CACHED_WORDS = 1 << 19, 1 << 17
_PLACE = struct.Struct("=2i")  # How far a word ends after the one before it in its chunk, and its own width.


@functools.lru_cache(_CACHED_WORDS)
def _word_of(token: str) -> tuple[str, bool]:
    """The word under which a token is looked up, and whether the token is a negative that lacks its apostrophe."""
    form = tokens.normalise(token)
    if form.endswith("nt") and (bare := _BARE_NEGATIVE.fullmatch(form)):
        return english.CONTRACTED_STEMS.get(bare[1], bare[1]), True
    return token if token.istitle() and token.lower() == form else _SAME.get(form, form), False


def chunk_words(chunk: str, vocabulary: Vocabulary) -> Iterator[tuple[str, int, int]]:
    """The words of a run of characters without white space, with their offsets.

    A negative contraction is two words, as in *do* and *not*, and a hashtag is the words that it joins.
    """
    if chunk.isascii() and chunk.isalpha() and chunk.lower() != "cannot":
        parted = [(chunk, 0, len(chunk))]
    else:
        parted = tokens.cut_chunk(chunk, "treebank")
    for token, start, end in parted:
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
            yield english.CONTRACTED_STEMS.get(word.lower(), word) if end < parted[-1][2] else word, start, end


def _roles(word: str, glued: bool) -> int:
    """`glued` says that the word continues the one before it, with nothing between."""
    word = word.lower()
    if _PUNCTUATION.fullmatch(word):
        return PUNCTUATION | STOP * bool(_STOP.fullmatch(word)) | PAUSE * (".." in word) | FULL_STOP * (word == ".")
    clitic = word[0] == "'" or word == "not"
    role = NEGATOR if word in _NEGATORS else FILLER if word in english.FILLERS else 0
    role = role or CONTENT * (word not in _FUNCTION_WORDS and not clitic)
    role |= LINKING * (word in english.LINKING_WORDS) | PRONOUN * (word in english.ANAPHORS)
    return role | CLITIC * (clitic and glued)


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
    """Turns texts into `Words`. It keeps the packed words of each chunk, so a chunk met before costs one look-up.

    Args:
      vocabulary: How words are spelled.
      skips_markup: Whether tags, quotation marks, Markdown's signs and a text's last full stop are no words, so
        that they cannot change an answer.
    """

    def __init__(self, vocabulary: Vocabulary, skips_markup: bool = True) -> None:
        self._vocabulary, self._skips_markup = vocabulary, skips_markup
        self._rest = struct.Struct(f"={1 + vocabulary.most}i")
        self._skipped = _PLACE.pack(0, 0) + self._rest.pack(SPACED | _SKIPPED, *[-1] * vocabulary.most)
        self._described = functools.lru_cache(_CACHED_WORDS)(self._describe)
        self._glued = functools.lru_cache(_CACHED_WORDS)(functools.partial(self._pack, continues=True))

    def _describe(self, word: str, first: bool, glued: bool) -> bytes:
        """A word's roles and pieces, packed. `first` says that it opens its chunk."""
        pieces = self._vocabulary.spell(word, first or word[0].isalpha())
        padding = [-1] * (self._vocabulary.most - len(pieces))
        return self._rest.pack(_roles(word, glued) | SPACED * first, *pieces, *padding)

    def _pack(self, chunk: str, continues: bool = False) -> bytes:
        """The packed words of a chunk, or of a part that `continues` one."""
        records, previous_end = bytearray(), 0
        bare = chunk.strip(_QUOTES) if self._skips_markup else chunk
        shift = chunk.find(bare)
        for word, start, end in chunk_words(bare, self._vocabulary):
            if not (self._skips_markup and word in _MARKUP):
                first = not (records or continues)
                records += _PLACE.pack(end + shift - previous_end, end - start)
                records += self._described(word, first, start + shift == previous_end and not first)
                previous_end = end + shift
        return bytes(records) or self._skipped

    def __missing__(self, chunk: str) -> bytes:
        if chunk.isalpha() and _ONE_WORD.fullmatch(chunk):
            word = chunk if chunk.istitle() else chunk.lower()
            packed = _PLACE.pack(len(chunk), len(chunk)) + self._describe(word, True, False)
        elif len(parts := _PART.findall(chunk)) > 1 and "".join(parts) == chunk:
            packed = self[parts[0]] + b"".join(map(self._glued, parts[1:]))
        else:
            packed = self._pack(chunk)
        if len(self) >= _CACHED_CHUNKS:
            self.clear()
        self[chunk] = packed
        return packed

    def read(self, texts: Sequence[str]) -> Words:
        """Splits texts into words, in time that grows with their length."""
        joined = seen = "\n".join(texts)
        if self._skips_markup and any(sign in joined for sign in ("<", "&lt;", "[", "\\")):
            seen = _TAG.sub(lambda tag: " " * len(tag[0]), joined)
        # Line by line, so that each chunk is looked up while it is still in the processor's cache.
        chunks = itertools.chain.from_iterable(map(str.split, seen.split("\n")))
        records = np.frombuffer(b"".join(map(self.__getitem__, chunks)), np.int32)
        records = records.reshape(-1, 3 + self._vocabulary.most)
        space = _IS_SPACE.take(np.frombuffer(f" {seen}".encode("utf-32-le", "surrogatepass"), np.uint32), mode="clip")
        roles = records[:, 2].astype(np.uint16)
        opening, reach = np.flatnonzero(roles & SPACED), np.cumsum(records[:, 0], dtype=np.int64)
        shifts = np.flatnonzero(space[:-1] & ~space[1:]) - reach[opening] + records[opening, 0]
        ends = reach + np.repeat(shifts, np.diff(opening, append=len(roles)))
        starts = ends - records[:, 1]
        bounds, kept = np.cumsum([0, *(len(text) + 1 for text in texts)]), np.flatnonzero(roles & _SKIPPED == 0)
        if self._skips_markup:
            edges = np.searchsorted(starts[kept], bounds)
            last = edges[1:][np.diff(edges) > 0] - 1
            kept = np.delete(kept, last[roles[kept[last]] & FULL_STOP > 0])
        counts = np.diff(np.searchsorted(starts[kept], bounds))
        pieces = np.ascontiguousarray(records.take(kept, axis=0)[:, 3:])  # `take` copies a strided array whole.
        return Words(joined, bounds[:-1], counts, starts[kept], ends[kept], roles[kept], pieces)


def touched_words(
    words: Words, starts: Int[np.ndarray, "spans"], ends: Int[np.ndarray, "spans"]
) -> tuple[Int[np.ndarray, "spans"], Int[np.ndarray, "spans"]]:
    """For spans of `words.joined`: the first word that each touches, and the one after its last."""
    return np.searchsorted(words.ends, starts, "right"), np.searchsorted(words.starts, ends)
