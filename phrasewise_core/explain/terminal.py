"""Predictions as lines for a terminal, where users' text is shown and never obeyed."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from phrasewise_core.io.console import printable
from phrasewise_core.protocols import KeyPhrase, Prediction
from phrasewise_core.text.labels import FIVE

# Blue against orange, from the 256 colours that terminals have. Bold marks the "very" classes.
_COLOURS = dict(zip(FIVE, ("1;38;5;202", "38;5;208", "", "38;5;39", "1;38;5;33"), strict=True))


def paint(text: str, label: str, colour: bool) -> str:
    """Makes text safe for a terminal and, with `colour`, tints it by the polarity of `label`."""
    code = _COLOURS.get(label) if colour else None
    return f"\x1b[{code}m{printable(text)}\x1b[0m" if code else printable(text)


def headline(prediction: Any, colour: bool) -> str:
    """The label of a text or a tree's node with its probability, as in `positive (66%)`."""
    if reason := getattr(prediction, "reason", None):
        return f"{prediction.label} ({reason})"
    return f"{paint(prediction.label, prediction.label, colour)} ({prediction.probabilities[prediction.label]:.0%})"


def stretches(prediction: Prediction) -> Iterator[tuple[str, KeyPhrase | None]]:
    """Cuts a text into its key phrases and the plain stretches around them, which come with None."""
    end = 0
    for phrase in prediction.key_phrases:
        yield prediction.text[end : phrase.start], None
        yield phrase.text, phrase
        end = phrase.end
    yield prediction.text[end:], None


def leaning(prediction: Prediction) -> dict[str, str]:
    """`polarity` and, where it holds, `mixed`, as a person is shown them."""
    if prediction.reason:
        return {}
    return {"polarity": f"{round(prediction.polarity, 2) + 0.0:+.2f}"} | ({"mixed": "true"} if prediction.mixed else {})


def marked_line(prediction: Prediction, columns: Mapping[str, str], colour: bool) -> str:
    """The label, the text with each key phrase as `[phrase → target]score`, and the row's other cells."""
    parts = [headline(prediction, colour), "  "]
    for text, phrase in stretches(prediction):
        if phrase:
            about = f" → {', '.join(target.text for target in phrase.targets)}" if phrase.targets else ""
            parts.append(paint(f"[{text}{about}]{phrase.score:+.2f}", phrase.label, colour))
        else:
            parts.append(printable(text))
    parts += [printable(f"  | {name}: {cell}") for name, cell in columns.items()]
    return "".join(parts).rstrip() + "\n"


def units(phrases: Iterable[Any], colour: bool) -> str:
    """Every unit of a cut text in brackets, with its score unless it is neutral."""
    return " ".join(
        paint(f"[{phrase.text}]" + f"{phrase.score:+.2f}" * (phrase.label != "neutral"), phrase.label, colour)
        for phrase in phrases
    )
