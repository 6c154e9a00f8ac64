"""A prediction drawn for the terminal, or as a page."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from jsc_jax.explain.predictions import Prediction
from phrasewise_core.explain import pages
from phrasewise_core.explain.output import headline, paint


def terminal(prediction: Prediction, colour: bool) -> str:
    """One line: the label, then each unit in brackets, with its score unless it is neutral."""
    units = [
        paint(f"[{phrase.text}]" + f"{phrase.score:+.2f}" * (phrase.label != "neutral"), phrase.label, colour)
        for phrase in prediction.phrases
    ]
    return f"{headline(prediction, colour)}  {' '.join(units)}".rstrip() + "\n"


def page(predictions: Iterable[Prediction], whole: bool = True) -> Iterator[str]:
    results = ({"prediction": prediction} for prediction in predictions)
    return pages.render(Path(__file__).parent, "JSC: phrases and votes", results, whole)
