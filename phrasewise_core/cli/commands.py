"""What the commands of all three programs share: a paper's parts, printing scores, and `sweep`."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from phrasewise_core.cli.flags import Call, Command
from phrasewise_core.errors import UserError

if TYPE_CHECKING:
    from phrasewise_core.predict.batch import Batch
    from phrasewise_core.predict.screening import Screen
    from phrasewise_core.runs.sweep_jobs import Train


@dataclasses.dataclass(frozen=True)
class Paper:
    """What the shared `predict` and `evaluate` need from one paper's package.

    Attributes:
      load: Opens the model that `--model` names.
      evaluate: Scores that model on `--input`.
      predict_trees: Analyses the bracketed trees of a command line. None if its models take only text.
      open_screen: Gives that model's first stage without loading JAX, or None if it has none of its own.
    """

    load: Callable[[str], Any]
    evaluate: Callable[[Any, Call], dict[str, Any]]
    predict_trees: Callable[[Any, Call], Iterator["Batch"]] | None = None
    open_screen: Callable[[str], "Screen | None"] = lambda name: None

    def require_trees(self) -> None:
        if not self.predict_trees:
            raise UserError("Only a PESN model reads or writes trees. Give one, such as --model=pesn-english.")


def print_json(value: Any) -> None:
    print(json.dumps(value))


def show_scores(found: Mapping[str, Any], title: str) -> None:
    """Shows the headline scores, the scores by class and the confusion matrix on standard error."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from phrasewise_core.io.console import printable

    console = Console(stderr=True, highlight=False)
    summary = ", ".join(f"{key} {value:.4f}" for key, value in found.items() if isinstance(value, float))
    console.print(Text(f"{title}: {summary}"))
    if "per_class" not in found:
        return
    names = [Text(printable(name)) for name in found["labels"]]

    def table(*headers: str | Text) -> Table:
        return Table(*(Column(header, overflow="fold") for header in headers), box=None)

    by_class = table("class", "precision", "recall", "F1")
    confusion = table("gold", *(Text("as\n") + name for name in names))
    for name, scores, counts in zip(names, found["per_class"].values(), found["confusion"], strict=True):
        by_class.add_row(name, *(f"{scores[key]:.3f}" for key in ("precision", "recall", "f1")))
        confusion.add_row(name, *map(str, counts))
    console.print(by_class, confusion)


def report_training(results: Mapping[str, Any]) -> None:
    """Shows a run's last split on standard error, and prints all its results as JSON."""
    last = "test" if "test" in results else "dev"
    show_scores(results[last], last)
    print_json(results)


def download_command(defaults: Callable[[], Sequence[str]] = tuple) -> Command:
    """Makes `download` for a program, given the names that it fetches if the user gives none."""

    def download(call: Call) -> None:
        """Fetches data sets and lexicons by name. Without one, jsc-jax and pesn-jax fetch what their paper needs."""
        from phrasewise_core.data.download import download

        download(call.arguments or defaults())

    return Command(download, arguments="[NAME ...]", computes=False)


def sweep(
    call: Call,
    get_config: Callable[[str], Any],
    package: Path,
    train: "Train",
    metrics: Sequence[str],
    shapeless: tuple[str, ...] = (),
) -> int:
    """Runs a sweep file and prints its table. Returns 1 if a run failed."""
    from phrasewise_core.runs.configuration import read_config_file
    from phrasewise_core.runs.sweep import run_sweep

    defined, base = read_config_file(call.flags.config, package), get_config(call.flags.config)
    sharing = {flag: call.flags[flag].value for flag in ("workers", "process_count", "process_id")}
    changes = call.config_changes()
    table, failed = run_sweep(defined, base, changes, call.flags.workdir, train, metrics, shapeless, **sharing)
    print(table, end="")
    return int(failed)
