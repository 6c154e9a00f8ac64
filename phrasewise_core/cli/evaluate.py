"""The `evaluate` command of all three programs."""

from collections.abc import Callable
from typing import Any

from phrasewise_core.cli.commands import Paper, print_json, show_scores
from phrasewise_core.cli.flags import TABLE_FLAGS, Call, Command


def evaluate_table(model: Any, call: Call) -> dict[str, Any]:
    """Scores any model on the labelled or marked texts that `--input` names."""
    from phrasewise_core.data.datasets import load_examples
    from phrasewise_core.runs import evaluation

    return evaluation.evaluate(model, load_examples(call.flags.input, call.table_options, marked=True), fold=True)[0]


def command(paper_of: Callable[[str], Paper]) -> Command:
    """Makes `evaluate` for a program, given the paper that each value of `--model` belongs to."""

    def evaluate(call: Call) -> None:
        """Scores a model on labelled texts, marked phrases or, for PESN, labelled trees."""
        paper = paper_of(call.flags.model)
        if call.flags.input_format == "trees":
            paper.require_trees()
        model = paper.load(call.flags.model)
        found, oracle = paper.evaluate(model, call), getattr(model, "oracle", False)
        show_scores(found, "oracle scores" if oracle else "scores")
        print_json({**found, "oracle": oracle})

    return Command(evaluate, "input", f"model {TABLE_FLAGS}")
