"""The `phrasewise` command, for a model of either paper."""

import sys
from collections.abc import Sequence

from phrasewise.papers import paper_of
from phrasewise_core.cli import commands, evaluate, predict, program
from phrasewise_core.cli.flags import Command


def _other_commands() -> dict[str, Command]:
    from phrasewise import tuning
    from phrasewise.check import command as check
    from phrasewise.report import command as report

    return {
        "evaluate": evaluate.command(paper_of),
        "report": report.COMMAND,
        "check": check.COMMAND,
        "train": tuning.COMMAND,
        "download": commands.download_command(),
    }


def main(words: Sequence[str] | None = None) -> int:
    """Runs a command line, by default the process's own, and returns its exit status."""
    words = list(sys.argv[1:] if words is None else words)
    others = {} if words[:1] == ["predict"] else _other_commands()  # A prediction imports only what it needs.
    return program.main("phrasewise", {"predict": predict.command(paper_of, explain=True), **others}, words)
