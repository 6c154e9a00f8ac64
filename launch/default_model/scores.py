"""The model card's figures.

python -m launch.default_model.scores test english jsc-english
"""

import sys
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

import phrasewise
from launch.default_model import data, records
from launch.default_model.records import Record
from phrasewise_core.predict.model import Model
from phrasewise_core.protocols import Prediction
from phrasewise_core.runs import metrics, phrase_metrics

_SURE = 0.99


def scored_sets(split: str) -> dict[str, list[Record]]:
    """The sets of the card, by name, for `dev` or `test`."""
    marked = {
        "dmaste, four domains": data.REVIEWS,
        "dmaste, unseen books and groceries": data.UNSEEN_MARKED,
        "memd": [name for name in data.SENTENCES if name.startswith("memd")],
        "oats": [name for name in data.SENTENCES if name.startswith("oats")],
        **{name: [name] for name in ("phrases-restaurants", "phrases-tweets", *data.LABELLED)},
    }
    sets = {
        title: [each for name in names for each in records.public(f"{name}:{split}")] for title, names in marked.items()
    }
    return sets | data.unseen_stars(split)


def _phrase_figures(marked: Sequence[Record], results: Sequence[Prediction]) -> Iterator[tuple[str, float]]:
    texts, spans = [each.text for each in marked], [each.spans or () for each in marked]
    phrases = [result.key_phrases for result in results]
    yield "phrase F1", phrase_metrics.pair_f1(phrase_metrics.pair_outcomes(texts, spans, phrases, False))
    if any(span.target for own in spans for span in own):
        yield "target F1", phrase_metrics.pair_f1(phrase_metrics.pair_outcomes(texts, spans, phrases, True))
    # A complaint counts as found if it shares a character with one of the other side's.
    theirs = [{(span.start, span.end) for span in own if span.label == "negative"} for own in spans]
    ours = [{(each.start, each.end) for each in own if each.label == "negative"} for own in phrases]
    for name, sides in (("complaints marked too", (ours, theirs)), ("complaints shown", (theirs, ours))):
        pairs = zip(*sides, strict=True)
        found = [any(start < high and low < end for low, high in other) for own, other in pairs for start, end in own]
        yield name, float(np.mean(found))


def _label_figures(labelled: Sequence[Record], results: Sequence[Prediction]) -> Iterator[tuple[str, float]]:
    rows = [(each.label, result) for each, result in zip(labelled, results, strict=True)]
    rows = [(label, result) for label, result in rows if label in ("negative", "positive")]
    gold, polarity = np.array([(label == "positive", result.polarity) for label, result in rows]).T
    confusion = metrics.confusion(gold.astype(int), (polarity > 0).astype(int), 2)
    yield "two-class macro-F1", float(metrics.macro_f1(confusion))
    sure = [result.label == label for label, result in rows if max(result.probabilities.values()) >= _SURE]
    share = float(np.mean(sure)) if sure else np.nan
    yield from {"99% sure": len(sure) / len(rows), "right when 99% sure": share}.items()


def figures(model: Model, sets: Mapping[str, Sequence[Record]]) -> Iterator[str]:
    """A line of figures for each set, in per cent."""
    for name, texts in sets.items():
        results = model.predict([each.text for each in texts], screen=False)
        values = [] if texts[0].spans is None else list(_phrase_figures(texts, results))
        values += _label_figures(texts, results)
        yield f"{name} ({len(texts):,}): " + ", ".join(f"{title} {100 * value:.1f}" for title, value in values)


if __name__ == "__main__":
    chosen = scored_sets(sys.argv[1])
    for model_name in sys.argv[2:]:
        print(model_name, *figures(phrasewise.load(model_name), chosen), sep="\n  ")
