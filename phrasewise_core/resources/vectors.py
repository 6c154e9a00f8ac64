"""Vectors for words and phrases, with the phrase table that they were trained with."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import numpy.typing as npt
from jaxtyping import Float, Int, Shaped

from phrasewise_core.errors import UserError
from phrasewise_core.io import storage
from phrasewise_core.io.files import PathLike, open_bytes, open_output, read_lines
from phrasewise_core.text.phrase_index import ANY_NUMBER, PhraseIndex, Words
from phrasewise_core.text.tokens import HANDLE, LINK, normalise

_COLUMNS = ("matrix", "scale", "counts", "association")
_FASTTEXT_START = b"\xba\x16\x4f\x2f"
# GloVe's Twitter vectors were trained with these placeholders, each of which stands for some of our tokens.
_PLACEHOLDERS = {
    "<user>": [HANDLE],
    "<url>": [LINK],
    "<number>": [ANY_NUMBER],
    "<heart>": ["<3"],
    "<smile>": [":)", ":-)", ":))", ";)", ";-)", "=)", ":d", ":-d", "(:"],
    "<sadface>": [":(", ":-(", ":((", ":'(", "=(", "):"],
    "<lolface>": [":p", ":-p", ";p"],
    "<neutralface>": [":|", ":/", ":-/"],
}


@dataclasses.dataclass(frozen=True)
class Vectors:
    """Vectors of words and phrases. A row's vector is `matrix[row] * scale[row]`.

    Attributes:
      index: Gives every word and phrase a row.
      matrix: The numbers, as floats or, once compacted, as bytes.
      scale: Each row's factor. It is 0 on a row without a vector.
      counts: How often each row was seen in the corpus, or 0.
      association: How strongly a phrase's words belong together (JSC's eq. 1). It is 0 for single words.
    """

    index: PhraseIndex
    matrix: Shaped[np.ndarray, "rows size"]
    scale: Float[np.ndarray, "rows"]
    counts: Int[np.ndarray, "rows"]
    association: Float[np.ndarray, "rows"]

    @classmethod
    def build(
        cls,
        phrases: Sequence[Words],
        matrix: Float[np.ndarray, "phrases size"],
        counts: Int[np.ndarray, "phrases"] | int = 0,
        association: Float[np.ndarray, "phrases"] | float = np.inf,
    ) -> "Vectors":
        """Indexes tokenised phrases, with a vector for each."""
        index, rows = PhraseIndex.build(phrases)

        def spread(values: npt.ArrayLike, dtype: type, *shape: int) -> np.ndarray:
            full: np.ndarray = np.zeros((len(index), *shape), dtype)
            full[rows] = values
            return full

        return cls(
            index,
            spread(matrix, np.float32, matrix.shape[1]),
            spread(matrix.any(axis=1), np.float32),
            spread(counts, np.int32),
            spread(np.where(rows >= len(index.words), association, 0), np.float32),
        )

    @property
    def size(self) -> int:
        return self.matrix.shape[1]

    @property
    def spread(self) -> float:
        """The typical size of a vector's numbers: their root mean square over the first 10,000 vectors."""
        sample = self.at(np.flatnonzero(self.scale)[:10_000])
        return float(np.sqrt(np.mean(sample**2))) if sample.size else 1.0

    def at(self, rows: Int[np.ndarray, "*shape"] | int) -> Float[np.ndarray, "*shape size"]:
        """The vectors of these rows, and zeros for a row without one."""
        return self.matrix[rows] * self.scale[rows][..., None]

    def select(self, rows: Int[np.ndarray, "kept"], size: int | None = None) -> "Vectors":
        """A smaller table with only these rows and, given a `size`, only the first dimensions."""
        phrases = self.index.phrases()
        kept = [phrases[row] for row in rows]
        return Vectors.build(kept, self.at(rows)[:, :size], self.counts[rows], self.association[rows])

    def compact(self) -> "Vectors":
        """Rounds each number to one byte, which makes a saved model a quarter of the size."""
        matrix = self.at(np.arange(len(self.index)))
        scale = np.abs(matrix).max(axis=1) / np.float32(127)
        rounded = np.rint(matrix / np.maximum(scale, 1e-12)[:, None]).astype(np.int8)
        return dataclasses.replace(self, matrix=rounded, scale=scale)

    def to_arrays(self) -> storage.Arrays:
        return {**vars(self), "index": self.index.to_arrays()}

    @classmethod
    def from_arrays(cls, arrays: storage.Arrays) -> "Vectors":
        return cls(PhraseIndex.from_arrays(arrays["index"]), *(arrays[name] for name in _COLUMNS))

    def export_word2vec(self, path: PathLike) -> None:
        """Writes word2vec's text format. `_` joins words, so a word's own is written `%5F`."""
        rows = np.flatnonzero(self.scale)
        phrases = self.index.phrases()
        with open_output(path) as stream:
            stream.write(f"{len(rows)} {self.size}\n")
            for row in rows.tolist():
                name = "_".join(word.replace("%", "%25").replace("_", "%5F") for word in phrases[row])
                stream.write(f"{name} {' '.join(map('{:.6g}'.format, self.at(row).tolist()))}\n")


def read_vectors(path: Path) -> Vectors:
    """Reads a word2vec file (text, or binary if named `.bin`) or a GloVe file.

    Of entries that differ in case alone the first is kept: such files list frequent ones first.
    GloVe's placeholders, such as `<user>`, go to the tokens that they stand for.
    """
    with open_bytes(path) as stream:
        if stream.peek(4).startswith(_FASTTEXT_START):
            raise UserError(f"{path} is a fastText model, which is not supported. Give the .vec file of its vectors.")
    entries: dict[Words, np.ndarray] = {}
    for name, vector in _binary_entries(path) if ".bin" in path.suffixes else _text_entries(path):
        parts = name.split("_")
        entries.setdefault(tuple(normalise(unquote(part)) for part in (parts if all(parts) else [name])), vector)
    if not entries:
        raise UserError(f"{path} holds no vectors. Give a word2vec or GloVe file.")
    for placeholder, tokens in _PLACEHOLDERS.items():
        if (shared := entries.pop((placeholder,), None)) is not None:
            entries.update({(token,): shared for token in tokens if (token,) not in entries})
    return Vectors.build(list(entries), np.stack(list(entries.values())))


def _binary_entries(path: Path) -> Iterator[tuple[str, Float[np.ndarray, "size"]]]:
    """After a line with their count and size, each is a word, a space and the numbers as float32."""
    with open_bytes(path) as stream:
        try:
            count, size = map(int, stream.readline(100).split())
            for _ in range(count):
                name = b"".join(iter(lambda: stream.read(1) or b" ", b" ")).strip().decode(errors="replace")
                vector = np.frombuffer(stream.read(4 * size), "<f4", size)
                if name:
                    yield name, vector
        except (ValueError, MemoryError) as error:
            raise UserError(f"{path} is not a whole binary word2vec file. Get a fresh copy.") from error


def _text_entries(path: Path) -> Iterator[tuple[str, Float[np.ndarray, "size"]]]:
    # Some GloVe words hold white space of other kinds, so only spaces and tabs part the fields.
    rows = ((n, list(filter(None, line.replace("\t", " ").split(" ")))) for n, line in read_lines(path) if line.strip())
    number, first = next(rows, (0, []))
    has_header = len(first) == 2 and all(field.isdecimal() for field in first)
    size = int(first[1]) if has_header else len(first) - 1
    count = 0
    for number, fields in rows if has_header or not first else itertools.chain([(number, first)], rows):  # noqa: B020
        try:
            vector = np.array(fields[-size:], np.float32)
        except ValueError:
            vector = np.full(size, np.nan)
        if not 0 < size < len(fields) or not np.isfinite(vector).all():
            raise UserError(f"{path}, line {number}: expected a word and {size} numbers. Mend or remove the line.")
        count += 1
        yield "_".join(fields[:-size]), vector
    if has_header and count != int(first[0]):
        raise UserError(f"{path}: line 1 announces {first[0]} vectors and {count} follow. Get a fresh copy.")
