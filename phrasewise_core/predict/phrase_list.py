"""The user's own phrases with their labels: reading the list, and finding its phrases in a text."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping

import regex

from phrasewise_core.data.tables import read_records
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.io.files import PathLike, display_name
from phrasewise_core.protocols import Span
from phrasewise_core.text import labels

_APOSTROPHES = str.maketrans("’‘ʼ´`", "'''''")
_WORD = regex.compile(r"@?[\p{L}\p{N}]\w*+(?:'[\p{L}\p{N}]\w*+)*+|[^\s\p{M}\p{Cf}]\p{M}*+")
_SHORT = {"neg": "negative", "neu": "neutral", "pos": "positive"}
_PHRASE_HEADERS = ("phrase", "phrases", "text", "word", "words", "term")
_LABEL_HEADERS = ("label", "labels", "sentiment", "polarity", "class")


def _label(cell: str) -> str:
    label = labels.fold(cell).removeprefix("very ")
    return _SHORT.get(label, label)


def _fold(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold().replace("\ufe0f", "")


def _words(text: str) -> tuple[str, ...]:
    return tuple(map(_fold, _WORD.findall(text.translate(_APOSTROPHES), concurrent=False)))


class PhraseList:
    """Phrases with their labels, found in a text as whole words in any case and with any apostrophe."""

    def __init__(self, entries: Iterable[tuple[str, str, str]]) -> None:
        """Takes each entry's phrase, its label, and its place for an error's message."""
        self._labels: dict[tuple[str, ...], str] = {}
        self._lengths: dict[str, set[int]] = {}
        for phrase, given, place in entries:
            words, label = _words(phrase), _label(given)
            if not words:
                raise UserError(f"{place}: the label {given!r} has no phrase. Write the phrase before it.")
            if label not in labels.STANDARD[3]:
                cause = f"has the label {given!r}" if label else "has no label"
                raise UserError(
                    f"{place}: {phrase!r} {cause}. After it, write a tab and negative, neutral or positive."
                )
            if self._labels.setdefault(words, label) != label:
                raise UserError(f"{place}: {phrase!r} is already listed as {self._labels[words]}. Keep one of them.")
            self._lengths.setdefault(words[0], set()).add(len(words))

    def __len__(self) -> int:
        return len(self._labels)

    def find(self, text: str) -> list[Span]:
        """The listed phrases of a text, in order. Of two that overlap the longer wins, and else the earlier."""
        words = _words(text)
        if self._lengths.keys().isdisjoint(words):
            return []
        matches = [
            (first, length)
            for first, word in enumerate(words)
            for length in self._lengths.get(word, ())
            if first + length <= len(words) and words[first : first + length] in self._labels
        ]
        places = [match.span() for match in _WORD.finditer(text.translate(_APOSTROPHES))] if matches else []
        taken, spans = [False] * len(words), []
        for first, length in sorted(matches, key=lambda match: -match[1]):
            last = first + length
            if not any(taken[first:last]):
                taken[first:last] = [True] * length
                spans.append(Span(places[first][0], places[last - 1][1], self._labels[words[first:last]]))
        return sorted(spans)


def _entries(path: PathLike, name: str) -> Iterator[tuple[str, str, str]]:
    """Each row's phrase, label and place. The phrase comes first and the label second, unless a header says otherwise.

    The general reader of tables does not serve here: it would take `review<tab>neutral` for a header.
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
    if not (found := PhraseList(_entries(source, name))):
        raise UserError(f"{name} lists no phrase. Write a phrase, a tab and its label on each line.")
    log.info(f"{name}: read {len(found):,} phrases.")
    return found
