"""Has a release store small runs, models, phrase tables and lexicons, and records what it answers with them.

Run it once for each release, with that release first on the path:

    PYTHONPATH=RELEASE python tests/released/write_fixtures.py tests/released/COMMIT
"""

import importlib
import json
import os
import shutil
import sys
from pathlib import Path

TEXTS = [
    "the soup is not bad",
    "The film is good, but the room isn't lovely!",
    "The app is DULL... sooo awful :( #notgood @someone",
    "I dont think the soup is fun. The film is lovely.",
    "zzz",
]
TREES = ["(2 (2 (2 the) (2 soup)) (2 (2 not) (2 bad)))", "(2 (2 a) (2 (2 lovely) (2 zzz)))"]
EXACT = "--train=marked.jsonl --config.segmenter=exact --config.rounds=3 --config.exact.passes=12"
EXACT += " --config.exact.unit_size=4 --config.exact.learning_rate=0.03"
TABLE = f"{EXACT} --config.encoder.word_size=4"
GRU = f"{TABLE} --config.options.encoder.gru.size=4"
# Each run's program and flags. Those in WITH_CHECKPOINT keep their whole workdir, and the others only their model.
RUNS = {
    "beam": "jsc --train=texts.csv --config.rounds=2 --config.beam=4 --config.top=3 --config.classifier.cost=0.1"
    " --config.vectors=tiny.vec --config.lexicons=tiny.tsv --config.network.kind=gru --config.network.size=4",
    "pesn": "pesn --train=trees.txt --config.epochs=3 --config.parser= --config.model.size=4 --config.model.word_size=4"
    " --config.words.vectors=tiny.vec --config.words.lexicons=tiny.tsv --config.optimiser.learning_rate=0.05",
    "exact-gru": f"jsc {GRU}",
    "exact-words": f"jsc {TABLE} --config.encoder.kind=words",
    "exact-pieces": f"jsc {GRU} --config.encoder.pretrained=bert",
    "exact-transformer": f"jsc {EXACT} --config.encoder.kind=transformer --config.encoder.pretrained=bert",
}
WITH_CHECKPOINT = ("beam", "pesn", "exact-gru")


def answers(program, folder):
    """What a model says of TEXTS, or of TREES if it is a PESN, whose fixture has no parser."""
    model = importlib.import_module(f"{program}_jax").load(str(folder))
    results = model.predict_trees(TREES) if program == "pesn" else model.predict(TEXTS)
    return [
        {
            "label": result.label,
            "probabilities": [round(float(share), 6) for share in result.probabilities.values()],
            "key_phrases": [[each.text, each.label] for each in getattr(result, "key_phrases", ())],
        }
        for result in results
    ]


def _command(program, *words):
    assert importlib.import_module(f"{program}_jax.cli").main([str(word) for word in words]) == 0


def main(folder):
    os.chdir(Path(__file__).with_name("inputs"))
    record = {}
    for name, words in RUNS.items():
        program, *flags = words.split()
        if name.startswith("exact") and not importlib.util.find_spec("jsc_jax.exact"):
            continue
        _command(program, "train", f"--workdir={folder / name}", *flags)
        record[name] = answers(program, folder / name)
        kept = {"model", "checkpoints", "identity.json", "results.json", "outcomes.safetensors"}
        for path in (folder / name).iterdir():
            if path.name not in (kept if name in WITH_CHECKPOINT else {"model"}):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for path in sorted((folder / name).glob("checkpoints/[0-9]*"))[:-1]:
            shutil.rmtree(path)
    table = [
        "--size=4",
        "--min_count=1",
        "--discount=0",
        "--threshold=0.5",
        f"--word2vec={folder / 'phrase-table.txt'}",
    ]
    _command("jsc", "pretrain", "--input=texts.csv", f"--output={folder / 'phrase-table'}", *table)
    _command("jsc", "lexicon", f"--model={folder / 'beam'}", f"--output={folder / 'jsc-lexicon.tsv'}")
    _command("pesn", "lexicon", "--input=texts.csv", "--min_count=2", f"--output={folder / 'pesn-lexicon.tsv'}")
    (folder / "answers.json").write_text(json.dumps(record, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
