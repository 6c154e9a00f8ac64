"""The `predict` command of all three programs."""

import contextlib
import itertools
import operator
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from phrasewise_core.cli import scoring
from phrasewise_core.cli.commands import Paper
from phrasewise_core.cli.flags import TABLE_FLAGS, Call, Command
from phrasewise_core.errors import UserError
from phrasewise_core.io import console

if TYPE_CHECKING:
    from phrasewise_core.data.tables import Table
    from phrasewise_core.predict.batch import Batch


def _table_of(texts: Iterable[str]) -> "Table":
    from phrasewise_core.data.tables import Layout, Table

    return Table("The texts", Layout(["text"], (0,), None, 0), enumerate(([text] for text in texts), 1))


def open_input(call: Call) -> contextlib.AbstractContextManager["Table"]:
    """Opens the texts of a command line as a table: its arguments, or the file that `--input` names."""
    from phrasewise_core.data.tables import open_table

    if bool(call.arguments) == bool(call.flags.input):
        raise UserError('Give either texts, as in predict "not bad", or --input=FILE (- for standard input).')
    if call.flags.input:
        return open_table(call.flags.input, call.table_options, labelled=False)
    call.refuse(TABLE_FLAGS.removeprefix("input_format" * (call.flags.input_format == "text")), "without --input")
    return contextlib.nullcontext(_table_of(call.arguments))


def _counted(batches: Iterable["Batch"], labels: Counter[str], reasons: Counter[str]) -> Iterator["Batch"]:
    for batch in batches:
        labels.update(batch.labels)
        reasons.update(batch.reasons.values())
        yield batch


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _check_flags(call: Call, paper: Paper, chosen: str) -> None:
    """Refuses each flag that this model, input or format could not honour."""
    call.refuse("label_map", "on predict, which reads no labels")
    call.refuse_sharing("input phrases", "standard input")
    if "trees" in (chosen, call.flags.input_format):
        paper.require_trees()
        call.refuse("phrases", "on trees")
    if chosen == "trees" and call.flags["explain"].present:
        raise UserError("--explain has no effect on --format=trees. Leave it out.")
    if chosen not in ("text", "jsonl", "json", "html"):
        call.refuse("details", f"on --format={chosen}")


def _predict(call: Call, paper: Paper) -> None:
    from phrasewise_core.explain import formats, output

    flags = call.flags
    chosen = formats.choose(flags.output, (*output.FORMATS, "trees"), flags.format)
    _check_flags(call, paper, chosen)
    on_screen = flags.output in ("", "-") and sys.stdout.isatty()
    # Scripts parse what `jsc-jax` and `pesn-jax` print, so those lines change only on request or for a person.
    expected = chosen == "html" or (chosen == "text" and (on_screen or flags.details or bool(flags.phrases)))
    explain = flags.explain or (expected and not flags["explain"].present)
    with contextlib.ExitStack() as stack:
        if paper.predict_trees and flags.input_format == "trees":
            model = scoring.load(call, paper)
            batches, for_table = itertools.tee(paper.predict_trees(model, call))
            table = _table_of(text for batch in for_table for text in batch.texts)
            texts: Any = table.texts()
        else:
            table = stack.enter_context(open_input(call))
            texts, for_model = itertools.tee(table.texts())
            # `mixed` comes from the key phrases, so only --noexplain saves a table the time of finding them.
            needs_phrases = explain or chosen not in output.TABLES or not flags["explain"].present
            strings = map(operator.itemgetter(2), for_model)
            model, batches = scoring.score(call, paper, stack, strings, needs_phrases)
        labels, reasons = Counter(dict.fromkeys(model.labels, 0)), Counter[str]()
        batches, texts = _counted(batches, labels, reasons), console.track_long(texts, "texts", bar=not on_screen)
        results = output.Results(table, model.labels, batches, texts, explain=explain, details=flags.details)
        output.write(flags.output, chosen, results)
    if flags.input:
        console.log.info(
            f"Labelled {labels.total():,} texts: {_listed(labels)}{f' ({_listed(reasons)})' * bool(reasons)}."
        )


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
        "format": (
            "",
            "text, jsonl, json, csv, tsv, xlsx, parquet, html or, for PESN, trees. By default as --output is named.",
        ),
        "explain": (explain, "Gives key phrases and the table's columns in every format. --noexplain turns it off."),
        "details": (False, "Also draws the model's whole analysis as text or html: its units, candidates or trees."),
    }
    return Command(predict, "", f"model input output phrases {TABLE_FLAGS}", "[TEXT ...]", own, starts_itself=True)
