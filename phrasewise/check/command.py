"""The `phrasewise check` command."""

from collections.abc import Mapping
from typing import Any

from phrasewise_core.cli.commands import print_json
from phrasewise_core.cli.flags import Call, Command


def _explained(failure: Mapping[str, Any]) -> str:
    """A failure in two lines: its text, and then what was expected and what came."""
    text, got = failure["text"], "{label} ({lean:+.2f})".format_map(failure)
    if len(text) >= 120:
        text = f"{text[:55]} … {text[-55:]}"
    if "phrase" in failure["expected"]:
        got = ", ".join(map("{text} ({label})".format_map, failure["key_phrases"])) or "none"
    if "beside" in failure:
        got += " beside {label} ({lean:+.2f})".format_map(failure["beside"])
    return f"{text}\n  expected {failure['expected']}; got {got}"


def _show(results: Mapping[str, Any]) -> None:
    """Each capability's pass rate and its shortest failure, on standard error."""
    from rich.console import Console
    from rich.table import Column, Table

    columns = [Column("capability", no_wrap=True), Column("passed", justify="right", no_wrap=True), Column("a failure")]
    table = Table(*columns, box=None)
    for name, capability in results["capabilities"].items():
        failure = min(capability["failures"], key=lambda failure: len(failure["text"]), default=None)
        table.add_row(name, "{pass_rate:.0%} of {count}".format_map(capability), failure and _explained(failure))
    table.add_row("mean", f"{results['pass_rate']:.1%}", "")
    Console(stderr=True, highlight=False, markup=False, emoji=False).print(table)


def check(call: Call) -> None:
    """Tests how a model treats negation, names, typos, plain facts and more, on sentences made for that."""
    from phrasewise import models
    from phrasewise.check.scoring import run_suite

    results = run_suite(models.load(call.flags.model, phrases=call.flags.phrases or None))
    _show(results)
    print_json(results)


COMMAND = Command(check, "", "model phrases")
