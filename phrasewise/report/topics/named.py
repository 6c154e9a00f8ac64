"""Reading the user's own topics."""

import re
from collections.abc import Iterable, Mapping

from phrasewise_core.data.tables import Source, TableOptions, open_table
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log
from phrasewise_core.text.labels import fold

# A table with `topic` and perhaps `words`, names alone, or each name's words as a list or joined by semicolons.
NamedTopics = Source | Mapping[str, str | Iterable[str]]


def _pairs(source: NamedTopics) -> list[tuple[str, str]]:
    if isinstance(source, list | tuple) and all(isinstance(name, str) for name in source):
        source = dict.fromkeys(map(str, source), "")
    if isinstance(source, Mapping):
        return [(name, words if isinstance(words, str) else ";".join(words or ())) for name, words in source.items()]
    try:
        with open_table(source, TableOptions(text_column="topic"), labelled=False, quiet=True) as table:
            names, rows = [fold(name) for name in table.layout.columns], list(table.rows)
    except UserError as error:
        cause = str(error).split(" Give ")[0].replace(" for --text_column", "")
        raise UserError(f"--topics needs a table with a column topic and, if you like, one of words. {cause}") from None
    if "words" not in names and (others := [name for name in names if name not in ("", "topic")]):
        log.warning(f"{table.name} has no column words, so the column {others[0]} is not used.")
    return [(cells[table.layout.text], cells[names.index("words")] if "words" in names else "") for _, cells in rows]


def read_topics(source: NamedTopics) -> dict[str, list[str]]:
    """Each topic's name with its examples in lower case: the name, its parts as in "Food & drink", and its words."""
    topics: dict[str, tuple[str, list[str]]] = {}
    for name, words in _pairs(source):
        name, words = str(name).strip(), words.strip()
        if ";" in name or (words and not name):
            raise UserError(f"--topics: {name or words!r} needs a name without semicolons, and its words beside it.")
        if name:
            examples = re.split(r"\s*(?:[;,/&|+\n]|\band\b)\s*", f"{name};{words}".lower().replace("_", " "))
            topics.setdefault(fold(name), (name, []))[1].extend(list(filter(None, examples)) or [name])
    if not topics:
        raise UserError("--topics lists no topic. Write one on each row, under the header topic.")
    return dict(topics.values())
