"""The `jsc-jax` command. Each function imports what it needs, so that a prediction starts quickly."""

import functools
from collections.abc import Sequence
from pathlib import Path

import jsc_jax
from phrasewise_core.cli import commands, evaluate, predict, program
from phrasewise_core.cli.flags import TABLE_FLAGS, TRAIN_FLAGS, Call, Command
from phrasewise_core.errors import UserError
from phrasewise_core.explain import formats


def train(call: Call) -> None:
    """Trains a model, or resumes its run, and prints the results."""
    from jsc_jax import get_config, train_and_evaluate

    config = get_config(call.flags.config, call.config_changes())
    commands.report_training(train_and_evaluate(config, call.flags.workdir))


def distill(call: Call) -> None:
    """Has a teacher label a corpus, and trains a small student on its answers."""
    from jsc_jax import get_config, training

    config = get_config(call.flags.config or "distill", call.config_changes())
    commands.report_training(training.distill(config, call.flags.teacher, call.flags.input, call.flags.workdir))


def sweep(call: Call) -> int:
    """Runs the settings of a sweep file, and writes tables and figures."""
    from jsc_jax import config, training

    base = functools.partial(config.get_config, changes=call.config_changes())
    return commands.sweep(call, base, config.PACKAGE, training.train_each, ("macro_f1",))


def pretrain(call: Call) -> None:
    """Learns a phrase table, and vectors for words and phrases, from a corpus."""
    from phrasewise_core.data.corpora import read_corpus
    from phrasewise_core.io import storage
    from phrasewise_core.pretrain import named_resources, skip_gram

    settings = skip_gram.Pretraining(**{name: call.flags[name].value for name in _PRETRAINING_FLAGS})
    if not (settings.size and settings.window and settings.epochs):
        raise UserError("--size, --window and --epochs must each be at least 1.")
    call.refuse("label_map", "on pretrain, which reads no labels")
    formats.choose(call.flags.word2vec, ["text"], flag="word2vec")
    folder = Path(call.flags.output)
    if (folder / storage.MANIFEST).exists():
        storage.read_manifest(folder, "vectors")  # Refuses to replace a model.
    folder.mkdir(parents=True, exist_ok=True)
    texts = (text for text, _ in read_corpus(call.flags.input, call.table_options, labelled=False))
    vectors = skip_gram.pretrain(texts, call.flags.tokens, settings)
    description = {"settings": vars(settings), "terms": named_resources.corpus_terms(call.flags.input)}
    storage.save(folder, "vectors", description, {"vectors": vectors.to_arrays()})
    if call.flags.word2vec:
        vectors.export_word2vec(call.flags.word2vec)


def lexicon(call: Call) -> None:
    """Writes a model's words and phrases with their learned polarity."""
    from jsc_jax import load
    from jsc_jax.learned_lexicon import learned_lexicon
    from phrasewise_core.resources.lexicon import write_lexicon

    formats.choose(call.flags.output, ["tsv"])
    write_lexicon(learned_lexicon(load(call.flags.model)).entries(), call.flags.output)


def _paper_sources() -> list[str]:
    return ["semeval2013", "clusters", *jsc_jax.get_config("paper").lexicons]


_PRETRAINING_FLAGS = {
    "passes": (3, "How many times pairs are joined."),
    "threshold": (5.0, "The score by eq. 1 that a phrase must pass."),
    "discount": (10.0, "Eq. 1's delta."),
    "min_count": (5, "How often a word or phrase must occur."),
    "size": (64, "The vectors' length."),
    "window": (5, "Skip-gram's window."),
    "epochs": (3, "Skip-gram's epochs."),
    "seed": (0, "The random seed."),
}
_PRETRAIN_EXTRAS = {
    "tokens": ("tweet", "The tokeniser: tweet for JSC, treebank for PESN.", ["tweet", "treebank"]),
    "word2vec": ("", "A file to export the vectors to, in word2vec's text format."),
}
_DISTILL_FLAGS = {
    "teacher": ("", "Any model of ours, or the hub name or folder of a BERT or RoBERTa classifier."),
    "input": ("", "The texts that the teacher labels: a file, a folder or a corpus's name."),
}
PAPER = commands.Paper(lambda name: jsc_jax.load(name), evaluate.evaluate_table)
COMMANDS = {
    "train": Command(train, "workdir", TRAIN_FLAGS),
    "evaluate": evaluate.command(lambda _: PAPER),
    "predict": predict.command(lambda _: PAPER),
    "sweep": Command(sweep, "config workdir", f"{TRAIN_FLAGS} workers"),
    "distill": Command(distill, "teacher input workdir", TRAIN_FLAGS, own=_DISTILL_FLAGS),
    "pretrain": Command(
        pretrain, "input output", TABLE_FLAGS, own=_PRETRAINING_FLAGS | _PRETRAIN_EXTRAS, computes=False
    ),
    "lexicon": Command(lexicon, "output", "model"),
    "download": commands.download_command(_paper_sources),
}


def main(words: Sequence[str] | None = None) -> int:
    """Runs a command line, by default the process's own, and returns its exit status."""
    return program.main("jsc-jax", COMMANDS, words)
