"""The `phrasewise` command, for a model of either paper."""

import dataclasses
from collections.abc import Sequence

from jsc_jax import cli as jsc
from pesn_jax import cli as pesn
from phrasewise import tuning
from phrasewise.check import command as check
from phrasewise.report import command as report
from phrasewise_core.cli import evaluate, predict, program
from phrasewise_core.cli.commands import Paper


def _paper_of(model: str) -> Paper:
    from phrasewise import models

    return dataclasses.replace(pesn.PAPER if models.is_pesn(model) else jsc.PAPER, load=models.load)


COMMANDS = {
    "predict": predict.command(_paper_of, explain=True),
    "evaluate": evaluate.command(_paper_of),
    "report": report.COMMAND,
    "check": check.COMMAND,
    "train": tuning.COMMAND,
}


def main(words: Sequence[str] | None = None) -> int:
    """Runs a command line, by default the process's own, and returns its exit status."""
    return program.main("phrasewise", COMMANDS, words)
