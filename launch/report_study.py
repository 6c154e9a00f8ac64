"""Measures the report, and prints the figures of docs/report.md.

python -m launch.report_study {grouping,named,quotes,changes,coverage} [--choose] [--model=M]

With `--choose`, the topics are scored on the domains that their thresholds were chosen on.
"""

import argparse
import dataclasses
import functools
import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

import phrasewise
from launch.default_model.records import Record, public
from phrasewise.report import findings
from phrasewise.report.shares import Estimator
from phrasewise.report.topics.ranking import SIDES
from phrasewise_core.data import catalogue
from phrasewise_core.data.datasets import load_examples, read_stars
from phrasewise_core.data.tables import TableOptions
from phrasewise_core.nn import devices
from phrasewise_core.predict.batch import Batch, KeyPhraseColumns
from phrasewise_core.predict.model import Model
from phrasewise_core.protocols import KeyPhrase, Span, Target
from phrasewise_core.text import labels

CHOSEN_ON = ("memd-restaurant", "memd-laptop", "memd-books")
REPORTED_ON = ("memd-hotel", "oats-hotels", "memd-clothing", "oats-food")
# The categories' names for the thing itself.
_WHOLES = {"restaurant", "laptop", "book", "hotel", "shoes", "clothing", "top", "bottom", "socks"}
# What a user might give as --topics, under the name of the marked aspect that each stands for.
_HOTEL = {"service": "staff; reception", "location": "area; transport", "rooms": "bed; bathroom"}
_PRICE = {"price": "cost; value"}
NAMED = {
    "memd-restaurant": {"food": "dish; taste", "service": "staff; waiter", "ambience": "decor; music"} | _PRICE,
    "memd-laptop": {"display": "screen; brightness", "battery": "charge; power", "keyboard": "keys; typing"} | _PRICE,
    "memd-hotel": _HOTEL | {"cleanliness": "clean; dirty"},
    "oats-hotels": _HOTEL | _PRICE,
}
# The marked complaints that are made to rise.
_PLANTED = {"memd-restaurant": "price service", "memd-laptop": "keyboard", "oats-hotels": "rooms service"}
_PLANTED |= {"memd-clothing": "size", "oats-food": "price"}


@functools.cache
def _unseen(name: str) -> list[Record]:
    """The texts of a marked set that no model learned from."""
    return public(f"{name}:dev") + public(f"{name}:test")


def _aspect(span: Span, domain: str) -> str:
    """What a marked category would be as a topic: the part, or else the quality of the thing itself, or `overall`."""
    entity, _, attribute = span.category.partition("#")
    if attribute.startswith("price"):
        return "price"
    if entity not in _WHOLES and (entity, domain) != ("food", "oats-food"):
        return entity
    return "overall" if attribute in ("general", "recommendation") else attribute


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Marks(Model):
    """Answers its texts, in order, each with one span that people marked."""

    spans: Iterator[Span]

    def score_batch(self, texts: Sequence[str], explain: bool) -> Batch:
        spans = [next(self.spans) for _ in texts]
        signs = np.array([labels.sign(span.label) for span in spans])
        targets = [[Target("", *span.target)] if span.target else [] for span in spans]
        phrases = [[KeyPhrase("", *span[:3], sign, own)] for span, sign, own in zip(spans, signs, targets, strict=True)]
        return Batch(texts, self.labels, np.c_[signs < 0, signs > 0].astype(float), KeyPhraseColumns.of(phrases))

    def save(self, folder: Any) -> None:
        raise NotImplementedError


def _b_cubed(found: Sequence[Hashable], marked: Sequence[Hashable]) -> str:
    """Of the items grouped with one, the share of its category; the reverse; and their harmonic mean."""
    both = Counter(zip(found, marked, strict=True))
    precision, recall = (
        sum(count**2 / sizes[pair[side]] for pair, count in both.items()) / len(found)
        for side, sizes in enumerate([Counter(found), Counter(marked)])
    )
    return f"{precision:.2f} | {recall:.2f} | {2 * precision * recall / (precision + recall):.2f}"


def grouping(model: Model, domains: Sequence[str]) -> Iterator[str]:
    """Groups the spans that people marked, and compares that and their targets' last words with their categories."""
    yield "| set | spans | precision | recall | F1 | by the target's last word: precision | recall | F1 |"
    for name in domains:
        pairs = [(text, span) for text, _, spans in _unseen(name) for span in spans or () if span.label != "neutral"]
        marks = _Marks(("negative", "positive"), (span for _, span in pairs))
        mentions = phrasewise.report([text for text, _ in pairs], marks)._summary.topics.mentions
        best = mentions[np.argsort(mentions["merit"] * (mentions["topic"] >= 0))]
        topics = dict(best[["row", "topic"]].tolist())
        words = [span.target and text[slice(*span.target)].lower().split()[-1].rstrip("s") for text, span in pairs]
        marked = [_aspect(span, name) for _, span in pairs]
        found = [topics.get(row, -1) for row in range(len(pairs))]
        yield f"| `{name}` | {len(pairs):,} | {_b_cubed(found, marked)} | {_b_cubed(words, marked)} |"


def named(model: Model, domains: Sequence[str]) -> Iterator[str]:
    """Gives four topics with two words each, and compares each row's side with the marks of that category."""
    yield "| set | found and marked | same side | found that are marked | marked that are found | said and found |"
    for name in filter(NAMED.__contains__, domains):
        records, counts = _unseen(name), Counter[str]()
        rows = phrasewise.report([record.text for record in records], model, topics=NAMED[name]).rows()
        for (text, _, spans), row in zip(records, rows, strict=True):
            for topic in NAMED[name]:
                own = [span for span in spans or () if topic == _aspect(span, name) or topic in span.category]
                marked = np.sign(sum(labels.sign(span.label) for span in own))
                found = sum(side for title, side in SIDES.items() if topic in row[title])
                said = bool(re.search(rf"\b{topic.removesuffix('s')}", text.lower()))
                counts.update(found=abs(found), marked=abs(marked), both=abs(found * marked), said=int(said))
                counts.update(same=int(found * marked > 0), covered=abs(found) * said)
        ratios = [("same", "both"), ("both", "found"), ("both", "marked"), ("covered", "said")]
        yield f"| `{name}` | {counts['both']} | {' | '.join(f'{counts[a] / counts[b]:.0%}' for a, b in ratios)} |"


def quotes(model: Model, domains: Sequence[str]) -> Iterator[str]:
    """Checks the page's quotes for the top ten topics: did people mark that phrase or its word, and with that sign?"""
    yield "| set | quotes | marked | of those, with that sign |"
    for name in (*domains, *(() if domains == CHOSEN_ON else ("dmaste-electronics", "dmaste-grocery", "dmaste-home"))):
        records = _unseen(name)
        total, signs = phrasewise.report([record.text for record in records], model)._summary.whole(6), []
        for title, side in SIDES.items():
            for quote in (quote for topic in total[title][:10] for quote in topic["examples"]):
                text, _, spans = records[quote["row"] - 1]
                own = [span for span in spans or () if span.start < quote["end"] and quote["start"] < span.end] or [
                    span for span in spans or () if span.target and quote["word"] in text[slice(*span.target)].lower()
                ]
                signs.append(max((side * labels.sign(span.label) for span in own), default=np.nan))
        marked = np.array(signs)[np.isfinite(signs)]
        yield f"| `{name}` | {len(signs)} | {len(marked) / len(signs):.0%} | {np.mean(marked > 0):.0%} |"


def _rise_is_found(model: Model, name: str, topic: str, quarters: int, chance: np.random.Generator) -> bool:
    """Draws 600 texts a quarter. People marked a complaint about `topic` in 2% of them, and from halfway in 8%."""
    pools: dict[bool, list[str]] = {False: [], True: []}
    for text, _, spans in _unseen(name):
        pools[any(span.label == "negative" and _aspect(span, name) == topic for span in spans or ())].append(text)
    days = np.arange(600 * quarters) * 91 // 600
    planted = np.arange(len(days)) % 50 < np.where(days < 91 * quarters // 2, 1, 4)
    rows = [
        {"text": pools[own][chance.integers(len(pools[own]))], "day": str(np.datetime64("2024-01-01") + day)}
        for day, own in zip(days, planted.tolist(), strict=True)
    ]
    summary = phrasewise.report(rows, model, text_column="text", date_column="day")._summary
    risen = [(each["kind"], each["name"]) for each, _ in summary.changes if each["after"] > each["before"]]
    return any(feature[:2] in risen and planted[feature[2]].mean() > 0.5 for feature in summary._features)


def changes(model: Model, domains: Sequence[str]) -> Iterator[str]:
    """Deals real reviews into periods and groups at random, and then plants a rise of marked complaints."""
    summary = phrasewise.report([text for text, _ in read_stars("stars-grocery")[:6000]], model)._summary
    has = np.stack([np.isin(range(6000), rows) for _, _, rows in summary._features], axis=1)
    chance, draws = np.random.default_rng(0), 400
    yield "| rows | periods or groups | any `apart` | any `changes` | a rise from 2% to 8% in the last 600 rows |"
    for rows, parts in [(300, 4), (1200, 2), (1200, 26), (2400, 4), (2400, 12), (2400, 52), (6000, 30)]:
        strata, shown = np.arange(rows) * parts // rows, np.zeros(3)
        for _ in range(draws):
            hits = np.add.reduceat(
                has[chance.permutation(6000)[:rows]], np.searchsorted(strata, range(parts)), dtype=int
            )
            counts = findings.Counts(hits, np.bincount(strata))
            rising = np.bincount(strata, chance.random(rows) < np.where(np.arange(rows) < rows - 600, 0.02, 0.08))
            risen = findings.changes(counts._replace(hits=np.c_[rising.astype(int), hits]))
            shown += bool(findings.apart(counts)), bool(findings.changes(counts)), any(not f.feature for f in risen)
        yield f"| {rows:,} | {parts} | {' | '.join(f'{count / draws:.1%}' for count in shown[: 2 + (rows > 600)])} |"
    yield "\n| set | complaint | found in 10 files of two quarters | of four |"
    for name, topic in [(own, each) for own in domains for each in _PLANTED.get(own, "").split()]:
        found = [sum(_rise_is_found(model, name, topic, quarters, chance) for _ in range(10)) for quarters in (2, 4)]
        yield f"| `{name}` | {topic} | {found[0]} | {found[1]} |"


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


def coverage(model: Model, domains: Sequence[str]) -> Iterator[str]:
    """Simulates reports on SemEval's tweets. The groups are cut by length, on which the model's errors depend."""
    examples = load_examples("semeval2013:test", TableOptions()).within(model.labels)
    probabilities = np.concatenate(list(model.classify(examples.texts)))
    lengths = np.array([len(text) for text in examples.texts])
    groups = np.searchsorted(np.quantile(lengths, [0.05, 0.2, 0.5]), lengths)
    gold = examples.numbers(model.labels)
    yield "| labelled rows | of | coverage | at worst | width | width from the labels alone |"
    for labelled in (0, 50, 200, 500):
        blind = simulate(np.full_like(probabilities, 1 / len(model.labels)), gold, groups, 3000, labelled, 200)
        for name, (mean, worst, width) in simulate(probabilities, gold, groups, 3000, labelled, 2000).items():
            alone = f"{blind[name][2]:.1%}" if labelled else ""
            yield f"| {labelled} | {name} | {mean:.1%} | {worst:.1%} | {width:.1%} | {alone} |"


def main() -> None:
    studies = {study.__name__: study for study in (grouping, named, quotes, changes, coverage)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("studies", choices=studies, nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--choose", action="store_true")
    arguments = parser.parse_args()
    devices.start("auto", catalogue.cache_dir() / "xla")
    model = phrasewise.load(arguments.model)
    for name in arguments.studies:
        print(*studies[name](model, CHOSEN_ON if arguments.choose else REPORTED_ON), "", sep="\n")


if __name__ == "__main__":
    main()
