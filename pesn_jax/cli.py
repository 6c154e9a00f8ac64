"""The `pesn-jax` command. Each function imports what it needs, so that a prediction starts quickly."""

from collections.abc import Iterator, Sequence
from typing import Any

import pesn_jax
from phrasewise_core.cli import commands, evaluate, predict, program
from phrasewise_core.cli.flags import TABLE_FLAGS, TRAIN_FLAGS, Call, Command
from phrasewise_core.errors import UserError
from phrasewise_core.explain import formats
from phrasewise_core.io.files import display_name, open_output, read_lines

_COLUMN_FLAGS = "text_column label_column label_map separator"
# On a table each text is one root and one node, so the measures of trees repeat those of texts.
_TREE_NAMES = {
    "root_accuracy": "accuracy",
    "node_accuracy": "accuracy",
    "roots": "count",
    "nodes": "count",
    "root_macro_f1": "macro_f1",
    "binary_root_accuracy": "binary_accuracy",
    "binary_roots": "binary_count",
    "root_confusion": "confusion",
}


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


def _evaluate(model: Any, call: Call) -> dict[str, Any]:
    """Scores every node of labelled trees, or the texts of a table under the names that trees have too."""
    from pesn_jax.fast import inference
    from pesn_jax.train import evaluation, splits

    name, options = call.flags.input, call.table_options
    if not splits.names_trees(name, options):
        scores = evaluate.evaluate_table(model, call)
        if model.labels == ("negative", "positive") and "accuracy" in scores:
            scores |= {f"binary_{key}": scores[key] for key in ("macro_f1", "accuracy", "count")}
        if "accuracy" in scores:
            scores |= {tree: scores[text] for tree, text in _TREE_NAMES.items() if text in scores} | {"by_depth": {}}
        return scores
    call.refuse(_COLUMN_FLAGS, "on trees")
    split = splits.make_split(splits.read_labelled(name, options), model.labels, model.parser)
    forest = split.labelled(model.featuriser.encode(split.trees), model.labels)
    probabilities = inference.node_probabilities(model.network, model.params, forest)
    return evaluation.measure(split, forest, probabilities, model.labels)[0]


def _predict_trees(model: Any, call: Call) -> Iterator[Any]:
    """Analyses the bracketed trees that are given as arguments, or in `--input`."""
    from pesn_jax.model import stream_trees
    from pesn_jax.syntax.trees import Tree, parse_trees

    if bool(call.arguments) == bool(call.flags.input):
        raise UserError("Give either trees, or --input=FILE (- for standard input).")
    call.refuse(_COLUMN_FLAGS, "on trees")
    if call.arguments:
        call.refuse("encoding", "without --input")
        return stream_trees(model, map(Tree.parse, call.arguments))
    numbered = parse_trees(read_lines(call.flags.input, call.flags.encoding), display_name(call.flags.input))
    return stream_trees(model, (tree for _, tree in numbered))


def parse(call: Call) -> None:
    """Turns text into binary trees, one sentence a line."""
    from pesn_jax.syntax import documents
    from pesn_jax.syntax.parser import load_parser
    from phrasewise_core.explain.output import brackets
    from phrasewise_core.limits import checked_texts
    from phrasewise_core.text import ragged

    formats.choose(call.flags.output, ["trees"])
    call.refuse("label_map", "on parse, which reads no labels")
    if call.flags.input_format == "trees":
        raise UserError("parse reads text, not trees. To label trees, use predict --input_format=trees.")
    parser, _ = load_parser(call.flags.model or "english")
    with predict.open_input(call) as table, open_output(call.flags.output) as stream:
        for texts in ragged.text_batches(checked_texts(text for _, _, text, _ in table.texts()), 200_000):
            stream.writelines(brackets(document.trees) for document in documents.parse_texts(parser, texts))


def score(call: Call) -> None:
    """Scores any system's labelled trees against gold ones."""
    from pesn_jax.syntax.trees import parse_trees
    from pesn_jax.train import evaluation, splits
    from phrasewise_core.data.tables import TableOptions
    from phrasewise_core.text.labels import FIVE

    gold = splits.make_split(splits.read_labelled(call.flags.gold, TableOptions(input_format="trees")), FIVE, None)
    name = display_name(call.flags.predicted)
    scores = evaluation.compare_trees(gold, list(parse_trees(read_lines(call.flags.predicted), name)), name)
    commands.show_scores(scores, "scores")
    commands.print_json(scores)


def lexicon(call: Call) -> None:
    """Learns the polarity of n-grams from labels, or from hashtags and emoticons."""
    from phrasewise_core.data.corpora import read_corpus
    from phrasewise_core.pretrain import pmi
    from phrasewise_core.resources.lexicon import read_lexicon, write_lexicon
    from phrasewise_core.text.english import SEEDS
    from phrasewise_core.text.tokens import normalise

    formats.choose(call.flags.output, ["tsv"])
    seeds = SEEDS
    if call.flags.seeds:
        seeds = {
            normalise(entry.phrase): 1 if entry.score > 0 else -1
            for entry in read_lexicon(call.flags.seeds)
            if entry.score
        }
    if not 1 <= call.flags.min_words <= call.flags.max_words:
        raise UserError("--min_words must be at least 1, and at most --max_words.")
    learned = pmi.learn_lexicon(
        read_corpus(call.flags.input, call.table_options), "treebank", seeds, call.flags.max_words, call.flags.min_count
    )
    write_lexicon(learned.keep(learned.index.lengths() >= call.flags.min_words).entries(), call.flags.output)


_LEXICON_FLAGS = {
    "min_words": (1, "The shortest n-gram."),
    "max_words": (3, "The longest n-gram."),
    "min_count": (6, "How often an n-gram must occur."),
    "seeds": ("", "A lexicon of single hashtags or emoticons, in place of the built-in seeds."),
}
_SCORE_FLAGS = {"gold": ("", "The gold trees."), "predicted": ("", "The same trees, with predicted labels.")}
PAPER = commands.Paper(lambda name: pesn_jax.load(name), _evaluate, _predict_trees)
COMMANDS = {
    "train": Command(train, "workdir", TRAIN_FLAGS),
    "evaluate": evaluate.command(lambda _: PAPER),
    "predict": predict.command(lambda _: PAPER),
    "sweep": Command(sweep, "config workdir", f"{TRAIN_FLAGS} workers"),
    "parse": Command(parse, "", f"model input output {TABLE_FLAGS}", "[TEXT ...]"),
    "score": Command(score, "gold predicted", own=_SCORE_FLAGS, computes=False),
    "lexicon": Command(lexicon, "input output", TABLE_FLAGS, own=_LEXICON_FLAGS, computes=False),
    "download": commands.download_command(lambda: ["sst", "nrc-hashtag"]),
}


def main(words: Sequence[str] | None = None) -> int:
    """Runs a command line, by default the process's own, and returns its exit status."""
    return program.main("pesn-jax", COMMANDS, words)
