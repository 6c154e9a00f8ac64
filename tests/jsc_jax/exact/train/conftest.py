import json

import numpy as np
import pytest

import jsc_jax

SIGNS = {"good": "positive", "fine": "positive", "bad": "negative", "poor": "negative"}
OPPOSITE = {"positive": "negative", "negative": "positive"}


@pytest.fixture(scope="session")
def tiny():
    """The config changes of an exact JSC that learns the toy language in a few seconds."""
    sizes = {"encoder.kind": "words", "encoder.word_size": 16, "exact.unit_size": 16, "exact.max_words": 3}
    sizes["exact.batch_words"] = 960  # Twenty windows, which two devices can share.
    return sizes | {
        "segmenter": "exact",
        "rounds": 2,
        "exact.passes": 8,
        "exact.learning_rate": 0.02,
        "exact.dropout": 0,
    }


@pytest.fixture(scope="session")
def toy(tmp_path_factory):
    """`toy(*fields)` is a file of a small language with negation and targets. It has the text and these fields."""
    folder, random, rows = tmp_path_factory.mktemp("toy"), np.random.default_rng(0), []
    for number in range(300):
        thing, word, negated = random.choice(["soup", "room", "film"]), random.choice(list(SIGNS)), number % 2
        head, phrase = f"{number} the {thing} is ", "not " * negated + word
        label = OPPOSITE[SIGNS[word]] if negated else SIGNS[word]
        target = {"start": head.index(thing), "end": head.index(thing) + 4}
        span = {"start": len(head), "end": len(head + phrase), "label": label, "target": target}
        rows.append({"text": f"{head}{phrase} today", "label": label, "spans": [span]})

    def write(*fields):
        path = folder / f"{'-'.join(['text', *fields])}.jsonl"
        path.write_text("".join(json.dumps({key: row[key] for key in ("text", *fields)}) + "\n" for row in rows))
        return str(path)

    return write


@pytest.fixture(scope="session")
def taught(tiny, toy, tmp_path_factory):
    """The workdir of a run on the toy language's labels and spans."""
    workdir = tmp_path_factory.mktemp("taught")
    jsc_jax.train_and_evaluate(jsc_jax.get_config("", tiny | {"data.train": toy("label", "spans")}), workdir)
    return workdir
