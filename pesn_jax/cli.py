"""The `pesn-jax` command. Each function imports what it needs, so that a prediction starts quickly."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from phrasewise_core.cli import commands, program
from phrasewise_core.cli.commands import Call
from phrasewise_core.cli.program import TABLE_FLAGS, TRAIN_FLAGS, Command
from phrasewise_core.errors import UserError
from phrasewise_core.io.files import display_name, open_output, read_lines


def train(call: Call) -> None:
    """Trains a model, or resumes its run, and prints the results."""
    from pesn_jax import get_config, train_and_evaluate

    commands.report_training(
        train_and_evaluate(get_config(call.flags.config, call.config_changes()), call.flags.workdir)
    )


def sweep(call: Call) -> int:
    """Runs the settings of a sweep file, and writes tables and figures."""
    from pesn_jax import config
    from pesn_jax.train import run

    return commands.sweep(
        call,
        config.get_config,
        config.PACKAGE,
        run.train_together,
        ("root_accuracy", "node_accuracy"),
        run.SHAPELESS_KEYS,
    )


def evaluate(call: Call) -> None:
    """Scores a model on labelled trees or a labelled table."""
    from pesn_jax import load
    from pesn_jax.fast import inference
    from pesn_jax.train import evaluation, splits

    model = load(call.flags.model)
    split = splits.make_split(splits.read_labelled(call.flags.input, call.table_options), model.labels, model.parser)
    forest = split.labelled(model.encoder.encode(split.trees), model.labels)
    probabilities = inference.node_probabilities(model.network, model.params, forest)
    commands.report_evaluation(evaluation.measure(split, forest, probabilities, model.labels)[0], model.oracle)


def _tree_rows(call: Call) -> tuple[list[str], Iterator[tuple[list[str], Any]]]:
    from pesn_jax.syntax.trees import Tree, parse_trees

    if bool(call.arguments) == bool(call.flags.input):
        raise UserError("Give either trees, or --input=FILE (- for standard input).")
    found = parse_trees(read_lines(call.flags.input, call.flags.encoding), display_name(call.flags.input))
    trees = map(Tree.parse, call.arguments) if call.arguments else (tree for _, tree in found)
    return ["text"], (([tree.text], tree) for tree in trees)


def predict(call: Call) -> None:
    """Analyses texts or, with --input_format=trees, bracketed trees."""
    from pesn_jax import model as models
    from pesn_jax.explain import pictures
    from phrasewise_core.explain import output

    chosen, takes_trees = (
        commands.output_format(call, ("text", "jsonl", "csv", "html", "trees")),
        call.flags.input_format == "trees",
    )
    model = models.load(call.flags.model)

    def analyse(items: Iterable[Any]) -> Iterator[Any]:
        return models.stream_trees(model, items) if takes_trees else model.predict_stream(items)

    def render(items: Iterable[Any], colour: bool) -> Iterable[str]:
        if chosen in ("jsonl", "html"):
            return (output.json_lines if chosen == "jsonl" else pictures.page)(analyse(items))
        return (
            pictures.brackets(found.trees) if chosen == "trees" else pictures.terminal(found, colour)
            for found in analyse(items)
        )

    def classify(items: Iterable[Any]) -> Iterator[list[float]]:
        return (list(found.probabilities.values()) for found in analyse(items))

    commands.write_predictions(
        call, chosen, model.labels, _tree_rows(call) if takes_trees else commands.input_rows(call), classify, render
    )


def parse(call: Call) -> None:
    """Turns text into binary trees, one sentence a line."""
    from pesn_jax.explain import pictures
    from pesn_jax.syntax import documents
    from pesn_jax.syntax.parser import load_parser
    from phrasewise_core.text import ragged

    parser, _ = load_parser(call.flags.model or "english")
    _, rows = commands.input_rows(call)
    with open_output(call.flags.output) as stream:
        for texts in ragged.batches((text for _, text in rows), 200_000, lambda text: len(text) + 20):
            stream.writelines(pictures.brackets(document.trees) for document in documents.parse_texts(parser, texts))


def score(call: Call) -> None:
    """Scores any system's labelled trees against gold ones."""
    from pesn_jax.syntax.trees import parse_trees
    from pesn_jax.train import evaluation, splits
    from phrasewise_core.data.tables import TableOptions
    from phrasewise_core.text.labels import FIVE

    gold = splits.make_split(splits.read_labelled(call.flags.gold, TableOptions(input_format="trees")), FIVE, None)
    name = display_name(call.flags.predicted)
    found = evaluation.compare_trees(gold, list(parse_trees(read_lines(call.flags.predicted), name)), name)
    commands.show_scores(found, "scores")
    commands.print_json(found)


def lexicon(call: Call) -> None:
    """Learns the polarity of n-grams from labels, or from hashtags and emoticons."""
    from phrasewise_core.data.corpora import read_corpus
    from phrasewise_core.pretrain import pmi
    from phrasewise_core.resources.lexicon import read_lexicon, write_lexicon
    from phrasewise_core.text.seeds import SEEDS
    from phrasewise_core.text.tokens import normalise

    seeds = SEEDS
    if call.flags.seeds:
        seeds = {
            normalise(entry.phrase): 1 if entry.score > 0 else -1
            for entry in read_lexicon(call.flags.seeds)
            if entry.score
        }
    if not 1 <= call.flags.min_words <= call.flags.max_words:
        raise UserError("--min_words must be at least 1, and at most --max_words.")
    found = pmi.learn_lexicon(
        read_corpus(call.flags.input, call.table_options), "treebank", seeds, call.flags.max_words, call.flags.min_count
    )
    write_lexicon(found.keep(found.index.lengths() >= call.flags.min_words).entries(), call.flags.output)


def download(call: Call) -> None:
    """Fetches data sets and lexicons; by default, those that the paper config needs."""
    from phrasewise_core.data import download as downloading

    downloading.download(call.arguments or ["sst", "nrc-hashtag"])


_LEXICON_FLAGS = {
    "min_words": (1, "The shortest n-gram."),
    "max_words": (3, "The longest n-gram."),
    "min_count": (6, "How often an n-gram must occur."),
    "seeds": ("", "A lexicon of single hashtags or emoticons, in place of the built-in seeds."),
}
_SCORE_FLAGS = {"gold": ("", "The gold trees."), "predicted": ("", "The same trees, with predicted labels.")}
COMMANDS = {
    "train": Command(train, "workdir", f"{TRAIN_FLAGS} coordinator"),
    "evaluate": Command(evaluate, "input", f"model {TABLE_FLAGS}"),
    "predict": Command(predict, "", f"model input output format {TABLE_FLAGS}", "[TEXT ...]"),
    "sweep": Command(sweep, "config workdir", f"{TRAIN_FLAGS} workers"),
    "parse": Command(parse, "", f"model input output {TABLE_FLAGS}", "[TEXT ...]"),
    "score": Command(score, "gold predicted", own=_SCORE_FLAGS, computes=False),
    "lexicon": Command(lexicon, "input output", TABLE_FLAGS, own=_LEXICON_FLAGS, computes=False),
    "download": Command(download, arguments="[NAME ...]", computes=False),
}


def main(words: Sequence[str] | None = None) -> int:
    return program.main("pesn-jax", COMMANDS, words)
