"""Measures the report: its topics against people's marked targets, and how often its intervals cover the truth.

python -m launch.report_study topics [--split=dev] [--model=M]
python -m launch.report_study coverage [--model=M]
"""

import argparse
from collections import Counter
from collections.abc import Iterator

import numpy as np
from jaxtyping import Float, Int

import phrasewise
from phrasewise.report.rows import RowStore
from phrasewise.report.shares import Estimator
from phrasewise.report.summary import SIDES
from phrasewise.report.topics.ranking import Topics
from phrasewise_core.data import catalogue
from phrasewise_core.data.datasets import load_examples
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.nn import devices
from phrasewise_core.predict.model import Model
from phrasewise_core.text import labels


def _words(text: str) -> frozenset[str]:
    """A name's words without a plural's ending. It is cruder than the report's own merging, and apart from it."""
    return frozenset(word.removesuffix("s").removesuffix("e") for word in text.lower().split())


def topics(model: Model, split: str) -> Iterator[str]:
    """Compares the report's topics with the targets that people marked in the restaurant reviews.

    A topic matches a target when the words of one are among the other's.
    """
    marked = load_examples(f"phrases-restaurants:{split}", TableOptions(), marked=True)
    rows = RowStore()
    for number, found in enumerate(model.predict_stream(marked.texts), 1):
        rows.add(number, found)
    ours = Topics(rows)
    yield "| side | five commonest targets in the top ten | precision | recall |\n|---|---|---|---|"
    for title, side in SIDES.items():
        gold = [
            {
                _words(text[slice(*span.target)])
                for span in spans or ()
                if span.target and labels.sign(span.label) == side
            }
            for text, spans in zip(marked.texts, marked.spans, strict=True)
        ]
        said: list[set[frozenset[str]]] = [set() for _ in gold]
        for row, topic in ours.mentions[ours.mentions["side"] == side][["row", "topic"]].tolist():
            said[row].add(_words(ours.name(side, topic)))

        def matched(these: list[set[frozenset[str]]], those: list[set[frozenset[str]]]) -> float:
            pairs = zip(these, those, strict=True)
            return float(np.mean([any(a <= b or b <= a for b in row) for own, row in pairs for a in own]))

        counts = Counter(name for row in gold for name in row)
        commonest = sorted(counts, key=lambda name: (-counts[name], sorted(name)))[:5]
        ten = {_words(ours.name(side, topic)) for topic, _ in ours.counts(ours.mentions, side)[:10]}
        hits = round(5 * matched([set(commonest)], [ten]))
        yield f"| {title} | {hits} | {matched(said, gold):.2f} | {matched(gold, said):.2f} |"


def simulate(
    probabilities: Float[np.ndarray, "rows classes"],
    gold: Int[np.ndarray, "rows"],
    groups: Int[np.ndarray, "rows"],
    rows: int,
    labelled: int,
    draws: int,
) -> dict[str, tuple[float, float, float]]:
    """Draws files of `rows` rows from a labelled set, and reveals the labels of `labelled` rows of each.

    Returns:
      For the whole file and for its groups: how often an interval holds the set's true share, the same for the
      class and group where that is least often, and the intervals' mean width.
    """
    chance, classes = np.random.default_rng(0), probabilities.shape[1]
    cuts = {"whole file": np.zeros_like(groups), "groups": groups}
    truths = {
        name: np.stack([np.eye(classes)[gold[cut == number]].mean(axis=0) for number in range(cut.max() + 1)])
        for name, cut in cuts.items()
    }
    covered: dict[str, list[np.ndarray]] = {name: [] for name in cuts}
    widths: dict[str, list[np.ndarray]] = {name: [] for name in cuts}
    for _ in range(draws):
        file = chance.integers(len(gold), size=rows)
        own = probabilities[file]
        estimator = Estimator(own, own.argmax(axis=1), dict(enumerate(gold[file[:labelled]].tolist())), {})
        for name, truth in truths.items():
            shares = estimator.shares(cuts[name][file], len(truth))
            covered[name].append((shares.low <= truth) & (truth <= shares.high))
            widths[name].append(shares.high - shares.low)
    return {
        name: (float(np.mean(hits)), float(np.mean(hits, axis=0).min()), float(np.mean(widths[name])))
        for name, hits in covered.items()
    }


def coverage(model: Model, split: str) -> Iterator[str]:
    """Simulates reports on SemEval's tweets. The groups are cut by length, on which the model's errors depend."""
    examples = load_examples(f"semeval2013:{split}", TableOptions()).within(model.labels)
    probabilities = np.concatenate(list(model.classify(examples.texts)))
    lengths = np.array([len(text) for text in examples.texts])
    groups = np.searchsorted(np.quantile(lengths, [0.05, 0.2, 0.5]), lengths)
    gold = examples.numbers(model.labels)
    yield "| labelled rows | of | coverage | at worst | width | width from the labels alone |"
    yield "|---|---|---|---|---|---|"
    for labelled in (0, 50, 200, 500):
        blind = simulate(np.full_like(probabilities, 1 / len(model.labels)), gold, groups, 3000, labelled, 200)
        for name, (mean, worst, width) in simulate(probabilities, gold, groups, 3000, labelled, 2000).items():
            alone = f"{blind[name][2]:.1%}" if labelled else ""
            yield f"| {labelled} | {name} | {mean:.1%} | {worst:.1%} | {width:.1%} | {alone} |"


def main() -> None:
    studies = {"topics": topics, "coverage": coverage}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--model")
    parser.add_argument("--split", default="test", choices=["dev", "test"])
    arguments = parser.parse_args()
    devices.start("auto", catalogue.cache_dir() / "xla")
    print(*studies[arguments.study](phrasewise.load(arguments.model), arguments.split), sep="\n")


if __name__ == "__main__":
    main()
