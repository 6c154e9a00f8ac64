"""Large corpora, streamed as texts with a distant polarity: one taken from an emoticon or stars, not from a reader."""

import csv
import io
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from phrasewise_core.data import catalogue
from phrasewise_core.data.tables import TableOptions, open_table
from phrasewise_core.errors import UserError
from phrasewise_core.io.paths import joined_names
from phrasewise_core.text import labels

_MOST_LOGGED_FILES = 10

# A polarity is -1 or 1; 0 for a row without one; None where the file has no labels at all.
CorpusRow = tuple[str, int | None]


def corpus_files(name: str) -> list[Path]:
    """The files of a named corpus, a file or a folder, or of several joined by `+`."""
    if name in catalogue.CORPORA:
        return catalogue.paths(name)
    if len(parts := joined_names(name)) > 1:
        return [path for part in parts for path in corpus_files(part)]
    if Path(name).is_dir():
        return sorted(path for path in Path(name).rglob("[!.]*") if path.is_file())
    return [Path(name)]


def read_corpus(name: str, options: TableOptions | None = None, labelled: bool = True) -> Iterator[CorpusRow]:
    """Streams a corpus, so that it may be larger than memory.

    Args:
      name: One of `catalogue.CORPORA`, a file, a folder of files, or several of these joined by `+`.
      options: What the user stated about its tables.
      labelled: Whether the polarities are wanted. If not, a table's labels are left unread.

    Yields:
      Each text with its polarity: -1 or 1, 0 for a row without one, or None if the file has no labels.
    """
    paths = corpus_files(name)
    for path in paths:
        try:
            if path.suffix == ".zip":
                rows = _sentiment140(path)
            elif path.name.endswith((".tar.gz", ".tgz")):
                rows = _imdb(path)
            else:
                rows = _table(path, options or TableOptions(), labelled, quiet=len(paths) > _MOST_LOGGED_FILES)
            for text, polarity in rows:
                yield text.replace("<br />", " "), polarity
        except (zipfile.BadZipFile, tarfile.TarError, EOFError) as error:
            raise UserError(f"{path} is cut off or damaged. Download it again.") from error


def _sentiment140(path: Path) -> Iterator[CorpusRow]:
    """The training tweets inside the zip archive that Sentiment140 is published as."""
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if Path(name).name.startswith("training.")]
        if not members:
            raise UserError(f"{path} is not the Sentiment140 download. Unpack it and give the files inside.")
        with io.TextIOWrapper(archive.open(members[0]), "latin-1", newline="") as stream:
            for cells in filter(None, csv.reader(stream)):
                yield cells[-1], {"0": -1, "4": 1}.get(cells[0], 0)


def _imdb(path: Path) -> Iterator[CorpusRow]:
    """The reviews inside the IMDB archive, whose folders give the polarity."""
    polarities = {"neg": -1, "pos": 1, "unsup": 0}
    with tarfile.open(path, "r|gz") as archive:
        for member in archive:
            folder = Path(member.name).parent.name
            if folder in polarities and (stream := archive.extractfile(member)):
                yield stream.read().decode("utf-8", "replace"), polarities[folder]


def _table(path: Path, options: TableOptions, labelled: bool, quiet: bool) -> Iterator[CorpusRow]:
    """A user's table. Numbers as labels need `label_map`, since the rules for them would need the whole file first."""
    source = "-" if str(path) == "-" else path
    with open_table(source, options, bool(options.label_column or options.label_map), quiet) as table:
        text, label = table.layout.text, table.layout.label
        if label is None or not labelled:
            yield from ((cells[text], None) for _, cells in table.rows)
            return
        signs = {"": 0}
        for line, cells in table.rows:
            raw = cells[label].strip()
            if raw not in signs:
                name = labels.name_labels({raw: line}, options.label_map, table.name, use_rules=False)[raw]
                if name not in labels.FIVE:
                    raise UserError(
                        f"{table.name}, line {line}: is the label {raw!r} positive or negative? "
                        "Say with --label_map=OLD:NEW."
                    )
                signs[raw] = labels.sign(name)
            yield cells[text], signs[raw]
