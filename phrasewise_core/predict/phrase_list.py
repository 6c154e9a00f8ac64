"""The user's own phrases with their labels: reading the list, and finding its phrases in a text."""

import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from phrasewise_core.data.tables import read_records
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, display_name
from phrasewise_core.protocols import Span
from phrasewise_core.text import english, labels
from phrasewise_core.text.tokens import cut_chunk

_HYPHENS = re.compile(r"(?<=\w)[-‐‑–](?=\w)")
_CHUNK = re.compile(r"\S+")
_COMMON_WORDS = frozenset(english.FREQUENT_WORDS)
_PHRASE_HEADERS = ("phrase", "phrases", "text", "word", "words", "term")
_LABEL_HEADERS = ("label", "labels", "sentiment", "polarity", "class")


def _label(cell: str) -> str:
    return (labels.standard_name(cell) or labels.fold(cell)).removeprefix("very ")


class _Piece(NamedTuple):
    """A token, or one part of a hyphenated one, without its case."""

    text: str
    start: int
    end: int


@functools.lru_cache(maxsize=50_000)
def _chunk_pieces(chunk: str) -> list[_Piece]:
    """The pieces of a run of characters without white space. A hashtag is read as its word."""
    pieces, offset = [], 0
    for part in _HYPHENS.split(chunk):
        for word, start, end in cut_chunk(part, "tweet"):
            folded = unicodedata.normalize("NFKC", word).casefold().replace("\ufe0f", "")
            pieces.append(_Piece(folded.removeprefix("#") or folded, offset + start, offset + end))
        offset += len(part) + 1
    return pieces


def _pieces(text: str) -> list[_Piece]:
    return [
        _Piece(word, chunk.start() + start, chunk.start() + end)
        for chunk in _CHUNK.finditer(text)
        for word, start, end in _chunk_pieces(chunk[0])
    ]


def _breaks(text: str, pieces: Sequence[_Piece]) -> tuple[set[int], set[int]]:
    """After how many of their letters the pieces are parted at all, and where it is by white space between words."""
    places = list(itertools.accumulate(len(piece.text) for piece in pieces[:-1]))
    spaced = (
        text[left.end].isspace() and left.text.isalnum() and right.text.isalnum()
        for left, right in itertools.pairwise(pieces)
    )
    return set(places), set(itertools.compress(places, spaced))


class PhraseList:
    """Phrases with their labels, found in a text as whole words in any case and with any apostrophe.

    A listed *pop ups* also matches *pop-ups* and *popups*. Two cases that would change the meaning never match: a
    listed word that the text parts by a space, and listed words that would close up into a common one or swallow their
    negator, as *not able* into *notable*.
    """

    def __init__(self, entries: Iterable[tuple[str, str, str]]) -> None:
        """Takes each entry's phrase, its label, and its place for an error's message."""
        # By a phrase's letters and then by its breaks: its label, and whether it matches as one closed word.
        self._spellings: dict[str, dict[frozenset[int], tuple[str, bool]]] = {}
        for phrase, given, place in entries:
            pieces, label = _pieces(phrase), _label(given)
            if not pieces:
                raise UserError(f"{place}: the label {given!r} has no phrase. Write the phrase before it.")
            if label not in labels.STANDARD[3]:
                cause = f"has the label {given!r}" if label else "has no label"
                raise UserError(
                    f"{place}: {phrase!r} {cause}. After it, write a tab and negative, neutral or positive."
                )
            letters, (breaks, spaces) = "".join(piece.text for piece in pieces), _breaks(phrase, pieces)
            may_close = not (spaces and (letters in _COMMON_WORDS or english.is_negator(pieces[0].text)))
            listed, _ = self._spellings.setdefault(letters, {}).setdefault(frozenset(breaks), (label, may_close))
            if listed != label:
                raise UserError(f"{place}: {phrase!r} is already listed as {listed}. Keep one of them.")
        self._beginnings = {letters[:size] for letters in self._spellings for size in range(1, len(letters) + 1)}

    def __len__(self) -> int:
        return sum(map(len, self._spellings.values()))

    def _label_of(self, letters: str, breaks: set[int], spaces: set[int]) -> str | None:
        """The label of the listed spelling that fits these letters, and is parted most like them."""
        spellings = self._spellings[letters]
        for listed in sorted(spellings, key=lambda listed: len(listed ^ breaks)):
            label, may_close = spellings[listed]
            if spaces <= listed and (breaks or may_close):
                return label
        return None

    def find(self, text: str) -> list[Span]:
        """The listed phrases of a text, in order. Of two that overlap the longer wins, and else the earlier."""
        words = [piece.text for chunk in text.split() for piece in _chunk_pieces(chunk)]
        runs = []
        for first in itertools.compress(itertools.count(), map(self._beginnings.__contains__, words)):
            letters = ""
            for last in range(first, len(words)):
                if (letters := letters + words[last]) not in self._beginnings:
                    break
                if letters in self._spellings:
                    runs.append((first, last + 1, letters))
        pieces, taken, spans = _pieces(text) if runs else [], [False] * len(words), []
        for first, end, letters in sorted(runs, key=lambda run: -len(run[2])):
            if not any(taken[first:end]) and (label := self._label_of(letters, *_breaks(text, pieces[first:end]))):
                taken[first:end] = [True] * (end - first)
                spans.append(Span(pieces[first].start, pieces[end - 1].end, label))
        return sorted(spans)


def _entries(path: PathLike, name: str) -> Iterator[tuple[str, str, str]]:
    """Each row's phrase, label and place. The phrase comes first and the label second, unless a header says otherwise.

    A header is told by its names, since a test of shape would take `review<tab>neutral` for one.
    """
    rows = read_records(path, lambda cell: _label(cell) in labels.FIVE)
    phrase, label, header = 0, 1, None
    for number, (_, cells) in enumerate(rows):
        names = [_label(cell) for cell in cells]
        if set(names) & set(labels.FIVE):
            break
        if len(names) > 1 and (found := [column for column, each in enumerate(names) if each in _LABEL_HEADERS]):
            label, header, rows = found[0], cells, rows[number + 1 :]
            phrase = next((column for column, each in enumerate(names) if each in _PHRASE_HEADERS), int(label == 0))
            break
    for line, cells in rows:
        if cells != header:
            padded = cells + [""] * max(phrase, label)
            yield padded[phrase], padded[label], f"{name}, line {line}"


def read_phrases(source: PathLike | Mapping[str, str]) -> PhraseList:
    """Reads a TSV, CSV or xlsx file of phrase and label, with or without a header, or takes a mapping of the same."""
    if isinstance(source, Mapping):
        return PhraseList((str(phrase), str(label), "phrases") for phrase, label in source.items())
    name = display_name(source)
    if not (phrases := PhraseList(_entries(source, name))):
        raise UserError(f"{name} lists no phrase. Write a phrase, a tab and its label on each line.")
    log.info(f"{name}: read {len(phrases):,} phrases.")
    return phrases
