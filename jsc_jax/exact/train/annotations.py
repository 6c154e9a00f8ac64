"""What training is told of each text, by people or by a teacher."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from phrasewise_core.data.examples import Examples
from phrasewise_core.protocols import Prediction, Span

KINDS = ("negative", "positive")


class Mark(NamedTuple):
    """A signed span, in code points.

    Attributes:
      start: Where it starts.
      end: Where it ends.
      kind: Its place in `KINDS`.
      weight: The probability that it is one unit of that kind.
      targets: The start and end of each thing that it is about, or None where nobody said.
    """

    start: int
    end: int
    kind: int
    weight: float = 1.0
    targets: Sequence[Sequence[int]] | None = None


class Annotation(NamedTuple):
    """A text with each class's probability and its marks. Either may be None: not known."""

    text: str
    probabilities: Sequence[float] | None
    marks: Sequence[Mark] | None


def _marks(spans: Iterable[Span], has_targets: bool) -> list[Mark]:
    """A phrase that is listed once for each of its targets becomes one mark."""
    targets: dict[tuple[int, int, int], list[tuple[int, int]]] = {}
    for span in spans:
        if span.label in KINDS:
            own = targets.setdefault((span.start, span.end, KINDS.index(span.label)), [])
            own += [span.target] if span.target and span.target not in own else []
    return [Mark(*place, 1.0, own if has_targets else None) for place, own in targets.items()]


def from_examples(examples: Examples, classes: Sequence[str]) -> list[Annotation]:
    """People's labels and spans. If any span has a target, then those without one have none."""
    has_targets = any(span.target for spans in examples.spans for span in spans or ())
    certain = {name: [float(name == each) for each in classes] for name in classes}
    return [
        Annotation(text, certain.get(label), None if spans is None else _marks(spans, has_targets))
        for text, label, spans in zip(examples.texts, examples.labels, examples.spans, strict=True)
    ]


def from_prediction(result: Prediction) -> Annotation:
    """A model's probabilities, and its key phrases taken as certain."""
    marks = [Mark(phrase.start, phrase.end, KINDS.index(phrase.label)) for phrase in result.key_phrases]
    return Annotation(result.text, list(result.probabilities.values()), marks)
