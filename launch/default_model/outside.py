"""Scores models on VADER's rated tweets and product snippets, which nothing here trains on by name.

python -m launch.default_model.outside english jsc-english
"""

import sys

import phrasewise
from phrasewise_core.data import catalogue
from phrasewise_core.data.examples import Examples
from phrasewise_core.io.files import read_lines
from phrasewise_core.runs.evaluation import evaluate

_FILES = ("tweets_GroundTruth.txt", "amazonReviewSnippets_GroundTruth.txt")


def rated(name: str) -> Examples:
    """Every second text that Hutto and Gilbert's crowd workers rated at least 0.5 from zero, labelled by its sign."""
    rows = [line.split("\t", 2) for _, line in read_lines(catalogue.data_dir() / "samples" / name)]
    kept = [(text, float(rating)) for _, rating, text in rows if abs(float(rating)) >= 0.5][::2]
    labels = ["positive" if rating > 0 else "negative" for _, rating in kept]
    return Examples(name, [text for text, _ in kept], labels, list(range(1, len(kept) + 1)))


if __name__ == "__main__":
    for model in sys.argv[1:]:
        for examples in map(rated, _FILES):
            found, _ = evaluate(phrasewise.load(model), examples, fold=True)
            print(f"{model}, {examples.name}: {found['binary_macro_f1']:.1%} of {len(examples):,}")
