"""The `phrasewise report` command."""

import contextlib
import dataclasses
import functools

from phrasewise.papers import paper_of
from phrasewise_core.cli import scoring
from phrasewise_core.cli.flags import TABLE_FLAGS, Call, Command
from phrasewise_core.io.console import log


def report(call: Call) -> None:
    """Sums up a file of texts: the split of sentiment, the top complaints and praise, and what changed."""
    from phrasewise.report import build

    flags = call.flags
    outputs = {flag: flags[flag].value for flag in call.given("output rows to_label")}
    for flag, path in outputs.items():
        build.choose_format(path, flag)
    call.refuse_sharing("input labelled phrases topics", "standard input")
    call.refuse_sharing("output rows to_label", "standard output")
    own = call.given("phrases group_by date_column date_order rating_column topics labelled")
    stated = {name: flags[name].value for name in own} | dataclasses.asdict(call.table_options)
    with contextlib.ExitStack() as stack:
        model = build.Deferred(functools.partial(scoring.score, call, paper_of(flags.model), stack))
        result = build.report(flags.input, model, **stated)
    savers = {"output": result.save, "rows": result.save_rows, "to_label": result.save_to_label}
    for flag, path in outputs.items():
        savers[flag](path)
    log.info(repr(result))


COMMAND = Command(
    report,
    "input output",
    f"model phrases {TABLE_FLAGS}",
    own={
        "output": ("", "Where to write. Its ending chooses the format: .html, .xlsx or .json."),
        "rows": ("", "Also writes your table as predict would, with each row's complaints and praise."),
        "topics": ("", "A table of your own topics: a column topic and, if you like, words, separated by semicolons."),
        "group_by": ("", "The column whose values are compared, by name or number. For a survey, its questions."),
        "date_column": ("", "The column of dates, by name or number."),
        "date_order": ("", "dmy, mdy or ymd, where dates such as 03/04/2024 leave it open."),
        "rating_column": ("", "The column of stars or scores, by name or number. Each topic gets its rows' mean."),
        "labelled": ("", "A random sample of the same rows with a label column, by which the shares are corrected."),
        "to_label": ("", "Also writes rows for you to label, as .csv, .tsv or .xlsx, which --labelled and train read."),
    },
    starts_itself=True,
)
