"""The `predict` command of all three programs."""

import itertools
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

from phrasewise_core.cli.commands import Paper, input_rows
from phrasewise_core.cli.flags import TABLE_FLAGS, Call, Command
from phrasewise_core.errors import UserError
from phrasewise_core.io import console

if TYPE_CHECKING:
    from phrasewise_core.explain.output import Row

_FORMATS = ("text", "jsonl", "json", "csv", "tsv", "xlsx", "html", "trees")
_SHEETS = ("csv", "tsv", "xlsx")


def _counted(rows: Iterable["Row"], counts: Counter[str], bar: bool) -> Iterator["Row"]:
    """Passes the rows on, counting their labels and showing progress."""
    for row in console.track_long(rows, "texts", bar):
        counts[row[1].label] += 1
        yield row


def _check_flags(call: Call, paper: Paper, chosen: str) -> None:
    """Refuses each flag that this model, input or format could not honour."""
    call.refuse("label_map", "on predict, which reads no labels")
    if "trees" in (chosen, call.flags.input_format):
        paper.require_trees()
        call.refuse("phrases", "on trees")
    if chosen == "trees" and call.flags["explain"].present:
        raise UserError("--explain has no effect on --format=trees. Leave it out.")
    if chosen in (*_SHEETS, "trees"):
        call.refuse("details", f"on --format={chosen}")


def _predict(call: Call, paper: Paper) -> None:
    from phrasewise_core.explain import formats, output
    from phrasewise_core.predict.model import Corrected
    from phrasewise_core.predict.phrase_list import read_phrases

    flags = call.flags
    chosen = formats.choose(flags.output, _FORMATS, flags.format)
    _check_flags(call, paper, chosen)
    on_screen = flags.output in ("", "-") and sys.stdout.isatty()
    # Scripts parse what `jsc-jax` and `pesn-jax` print, so those lines change only on request or for a person.
    expected = chosen == "html" or (chosen == "text" and (on_screen or flags.details or bool(flags.phrases)))
    explain = flags.explain or (expected and not flags["explain"].present)
    model = paper.load(flags.model)
    if flags.phrases:
        model = Corrected.of(model, read_phrases(flags.phrases))
    rows: Iterable[Row]
    if paper.predict_trees and flags.input_format == "trees":
        columns, rows = (
            ["text"],
            (([found.text], found) for batch in paper.predict_trees(model, call) for found in batch),
        )
    else:
        columns, source = input_rows(call)
        kept, source = itertools.tee(source)
        texts = (text for _, text in source)
        batches = model.predict_batches(texts, explain=explain or chosen not in _SHEETS)
        rows = ((next(kept)[0], found) for batch in batches for found in batch)
    counts = Counter(dict.fromkeys(model.labels, 0))
    rows = _counted(rows, counts, bar=not on_screen)
    output.write(flags.output, chosen, output.Results(columns, model.labels, rows, explain, flags.details))
    if flags.input:
        shares = ", ".join(f"{count:,} {label}" for label, count in counts.items())
        console.log.info(f"Labelled {counts.total():,} texts: {shares}.")


def command(paper_of: Callable[[str], Paper], explain: bool = False) -> Command:
    """Makes `predict` for a program.

    Args:
      paper_of: Gives the paper that a value of `--model` belongs to.
      explain: The default of `--explain`.
    """

    def predict(call: Call) -> None:
        """Labels texts, and marks the phrases that carried the sentiment."""
        _predict(call, paper_of(call.flags.model))

    own = {
        "format": ("", f"{', '.join(_FORMATS[:-1])}; for PESN also trees. By default as --output is named, else text."),
        "explain": (explain, "Gives key phrases and the table's columns in every format. --noexplain turns it off."),
        "details": (False, "Also draws the model's whole analysis as text or html: its units, candidates or trees."),
    }
    return Command(predict, "", f"model input output phrases {TABLE_FLAGS}", "[TEXT ...]", own)
