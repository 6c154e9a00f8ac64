"""The `phrasewise check` command."""

from collections.abc import Mapping
from typing import Any

from phrasewise_core.cli.commands import print_json
from phrasewise_core.cli.flags import Call, Command


def _show(results: Mapping[str, Any]) -> None:
    """Each capability's pass rate and its shortest failure, on standard error."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Column("capability", no_wrap=True), Column("passed", justify="right", no_wrap=True), Column("a failure")]
    table = Table(*columns, box=None)
    for name, capability in results["capabilities"].items():
        failure = min(capability["failures"], key=lambda failure: len(failure["text"]), default=None)
        shown = ""
        if failure:
            text = (
                failure["text"] if len(failure["text"]) < 120 else f"{failure['text'][:55]} … {failure['text'][-55:]}"
            )
            marked = ", ".join(f"{phrase['text']} ({phrase['label']})" for phrase in failure["key_phrases"]) or "none"
            said = marked if "phrase" in failure["expected"] else f"{failure['label']} ({failure['lean']:+.2f})"
            if beside := failure.get("beside"):
                said += f" beside {beside['label']} ({beside['lean']:+.2f})"
            shown = f"{text}\n  expected {failure['expected']}; got {said}"
        table.add_row(name, f"{capability['pass_rate']:.0%} of {capability['count']}", Text(shown))
    table.add_row("mean", f"{results['pass_rate']:.1%}", "")
    Console(stderr=True, highlight=False).print(table)


def check(call: Call) -> None:
    """Tests how a model treats negation, names, typos, plain facts and more, on sentences made for that."""
    from phrasewise import models
    from phrasewise.check.scoring import run_suite

    results = run_suite(models.load(call.flags.model, phrases=call.flags.phrases or None))
    _show(results)
    print_json(results)


COMMAND = Command(check, "", "model phrases")
