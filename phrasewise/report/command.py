"""The `phrasewise report` command."""

import dataclasses
from pathlib import Path

from phrasewise_core.cli.flags import TABLE_FLAGS, Call, Command
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import log


def report(call: Call) -> None:
    """Sums up a file of texts: the split of sentiment, the top complaints and praise, by group and over time."""
    from phrasewise.report import build
    from phrasewise_core.explain import formats

    flags = call.flags
    formats.choose(flags.output, build.FORMATS)
    if flags.to_label:
        formats.choose(flags.to_label, build.TO_LABEL_FORMATS, flag="to_label")
        if Path(flags.to_label).resolve() == Path(flags.output).resolve():
            raise UserError(f"--output and --to_label are both {flags.output}. Give each a name of its own.")
    if [flags.input, flags.labelled, flags.phrases].count("-") > 1:
        raise UserError("Only one of --input, --labelled and --phrases can be standard input. Give the others a file.")
    found = build.report(
        flags.input,
        flags.model or None,
        group_by=flags.group_by,
        date_column=flags.date_column,
        date_order=flags.date_order,
        labelled=flags.labelled or None,
        phrases=flags.phrases or None,
        **dataclasses.asdict(call.table_options),
    )
    found.save(flags.output)
    if flags.to_label:
        found.save_to_label(flags.to_label)
    log.info(repr(found))


COMMAND = Command(
    report,
    "input output",
    f"model phrases {TABLE_FLAGS}",
    own={
        "output": ("", "Where to write. Its ending chooses the format: .html, .xlsx or .json."),
        "group_by": ("", "The column whose values are compared, by name or number."),
        "date_column": ("", "The column of dates, by name or number."),
        "date_order": ("", "dmy, mdy or ymd, where dates such as 03/04/2024 leave it open."),
        "labelled": ("", "A random sample of the same rows with a label column, by which the shares are corrected."),
        "to_label": ("", "Also writes rows for you to label, as .csv, .tsv or .xlsx, which --labelled and train read."),
    },
)
