"""The commands that both programs have. Each is a function of the program and its parsed flags."""

import dataclasses
import itertools
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phrasewise_core.data.tables import TableOptions, open_table, report_skipped
from phrasewise_core.errors import UserError
from phrasewise_core.explain import output
from phrasewise_core.io.files import open_output
from phrasewise_core.limits import check_text

if TYPE_CHECKING:
    from phrasewise_core.runs.sweep import Train


@dataclasses.dataclass(frozen=True)
class Call:
    """A command line: absl's flag values, the `--config.a.b` overrides, and the words after the command."""

    flags: Any
    overrides: dict[str, str]
    arguments: list[str]

    @property
    def table_options(self) -> TableOptions:
        return TableOptions(**{name: self.flags[name].value for name in TableOptions.__dataclass_fields__})

    def config_changes(self) -> dict[str, str]:
        """The overrides, with the flags that are short for config keys."""
        keys = {name: f"data.{name}" for name in ["train", "dev", "test", *TableOptions.__dataclass_fields__]} | {
            "init": "init"
        }
        return self.overrides | {key: self.flags[name].value for name, key in keys.items() if self.flags[name].present}


def print_json(value: Any) -> None:
    print(json.dumps(value))


def show_scores(found: Mapping[str, Any], title: str) -> None:
    """The scores by class and the confusion matrix, on standard error."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from phrasewise_core.io.console import printable

    names = [Text(printable(name)) for name in found["labels"]]

    def table(*headers: str | Text) -> Table:
        return Table(*(Column(header, overflow="fold") for header in headers), box=None)

    by_class = table("class", "precision", "recall", "F1")
    confusion = table("gold", *(Text("as\n") + name for name in names))
    for name, scores, counts in zip(names, found["per_class"].values(), found["confusion"], strict=True):
        by_class.add_row(name, *(f"{scores[key]:.3f}" for key in ("precision", "recall", "f1")))
        confusion.add_row(name, *map(str, counts))
    summary = ", ".join(f"{key} {value:.4f}" for key, value in found.items() if isinstance(value, float))
    Console(stderr=True, highlight=False).print(Text(f"{title}: {summary}"), by_class, confusion)


def report_training(results: Mapping[str, Any]) -> None:
    last = "test" if "test" in results else "dev"
    show_scores(results[last], last)
    print_json(results)


def report_evaluation(found: Mapping[str, Any], oracle: bool) -> None:
    show_scores(found, "oracle scores" if oracle else "scores")
    print_json({**found, "oracle": oracle})


def sweep(
    call: Call,
    get_config: Callable[[str], Any],
    package: Path,
    train: "Train",
    metrics: Sequence[str],
    shapeless: tuple[str, ...] = (),
) -> int:
    from phrasewise_core.runs import configuration, sweep_report
    from phrasewise_core.runs import sweep as sweeping
    from phrasewise_core.runs.workdir import locked

    defined, workdir = configuration.read_config_file(call.flags.config, package), Path(call.flags.workdir).absolute()
    jobs = sweeping.plan(defined, get_config(call.flags.config), call.config_changes(), workdir)
    if "-" in (jobs[0].config.data[split] for split in ("train", "dev", "test")):
        raise UserError("A sweep reads its data many times, so it cannot come from a pipe. Give a file.")
    count, number = call.flags.process_count or 1, call.flags.process_id or 0
    if count > 1:
        with locked(workdir / f".process{number}"):
            sweeping.run_jobs(jobs[number::count], train, shapeless, call.flags.workers)
        return int(any(job.error for job in jobs))
    with locked(workdir):
        sweeping.run_jobs(jobs, train, shapeless, call.flags.workers)
        found = sweep_report.Report(jobs, workdir)
        print(sweep_report.write_report(found, defined, metrics), end="")
        if "draw" in defined:
            configuration.call_config(defined["__file__"], lambda: defined["draw"](found))
    return int(any(job.error for job in jobs))


def output_format(call: Call, formats: Sequence[str]) -> str:
    """`--format`, else the format that `--output` is named for, else text."""
    suffix = Path(call.flags.output).suffix[1:].lower()
    chosen = call.flags.format or (suffix if suffix in formats else "text")
    if chosen not in formats:
        raise UserError(f"--format={chosen} is not one of {', '.join(formats)}.")
    return chosen


def input_rows(call: Call) -> tuple[list[str], Iterator[tuple[list[str], str]]]:
    """The columns of what is to be analysed, and a stream of each row's cells and text."""
    if bool(call.arguments) == bool(call.flags.input):
        raise UserError('Give either texts, as in predict "not bad", or --input=FILE (- for standard input).')
    if call.arguments:
        return ["text"], (([text], check_text(text, f"Text {number}")) for number, text in enumerate(call.arguments, 1))

    def read() -> Iterator[Any]:
        with open_table(call.flags.input, call.table_options, labelled=False) as table:
            yield table.layout.columns
            for line, cells in table.rows:
                yield cells, check_text(cells[table.layout.text], f"{table.name}, line {line}")
            report_skipped(table.name, table.skipped)

    rows = read()
    return next(rows), rows


def write_predictions(
    call: Call,
    chosen: str,
    classes: Sequence[str],
    source: tuple[list[str], Iterator[tuple[list[str], Any]]],
    classify: Callable[[Iterable[Any]], Iterator[list[float]]],
    render: Callable[[Iterable[Any], bool], Iterable[str]],
) -> None:
    """Streams the inputs through `classify` for CSV, which needs no phrases, or else through `render`."""
    columns, rows = source
    with open_output(call.flags.output) as stream:
        if chosen == "csv":
            kept, rows = itertools.tee(rows)
            output.write_csv(
                stream, columns, classes, ((next(kept)[0], shares) for shares in classify(item for _, item in rows))
            )
        else:
            colour = stream is sys.stdout and stream.isatty() and not os.environ.get("NO_COLOR")
            stream.writelines(render((item for _, item in rows), colour))
