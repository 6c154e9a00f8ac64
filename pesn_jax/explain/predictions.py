"""What PESN says of a text."""

import dataclasses
import functools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float

from pesn_jax.syntax.documents import Document
from pesn_jax.syntax.trees import Tree
from phrasewise_core.text.labels import FIVE

if TYPE_CHECKING:
    from pesn_jax.model import Model


@dataclasses.dataclass(frozen=True)
class Phrase:
    """A node. `parent` indexes the prediction's phrases, and `prior` is the lexicon's score where one was merged in."""

    text: str
    start: int
    end: int
    label: str
    probabilities: dict[str, float]
    parent: int | None
    sentence: int
    prior: float | None


class Prediction:
    """A text's label and probabilities. `phrases` and `trees` are built when first read."""

    def __init__(
        self,
        model: "Model",
        document: Document,
        probabilities: list[float],
        nodes: Float[np.ndarray, "nodes classes"],
        priors: Float[np.ndarray, "nodes"],
    ) -> None:
        self.text: str = document.text
        self.probabilities: dict[str, float] = dict(zip(model.labels, probabilities, strict=True))
        self.label: str = model.labels[probabilities.index(max(probabilities))]
        self._model, self._document, self._nodes, self._priors = model, document, nodes, priors

    @functools.cached_property
    def phrases(self) -> list[Phrase]:
        """Every node in preorder, sentence after sentence."""
        classes = self._model.labels
        nodes = zip(self._nodes.tolist(), self._priors.tolist(), strict=True)
        phrases: list[Phrase] = []
        for sentence, (tree, tokens) in enumerate(
            zip(self._document.trees, self._document.sentence_tokens(), strict=True)
        ):
            root = len(phrases)
            for first, last, parent, (shares, prior) in zip(
                tree.starts, tree.ends, tree.parents(), nodes, strict=False
            ):
                start, end = tokens[first].start, tokens[last - 1].end
                label, probabilities = classes[shares.index(max(shares))], dict(zip(classes, shares, strict=True))
                above = None if parent is None else root + parent
                phrases.append(
                    Phrase(
                        self.text[start:end],
                        start,
                        end,
                        label,
                        probabilities,
                        above,
                        sentence,
                        None if math.isnan(prior) else prior,
                    )
                )
        return phrases

    @functools.cached_property
    def trees(self) -> list[Tree]:
        """Each sentence's tree with the predicted labels: 0 to 4 for sentiment, else the class's number."""
        classes = self._model.labels
        digits = np.array([FIVE.index(name) for name in classes] if set(classes) <= set(FIVE) else range(len(classes)))
        found = iter(digits[self._nodes.argmax(axis=1)].tolist())
        return [
            dataclasses.replace(tree, labels=tuple(next(found) for _ in tree.labels)) for tree in self._document.trees
        ]

    def to_dict(self) -> dict[str, Any]:
        """The record that `--format=jsonl` writes."""
        phrases = [dict(vars(phrase)) for phrase in self.phrases]
        return {"text": self.text, "label": self.label, "probabilities": self.probabilities, "phrases": phrases}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prediction) and self.to_dict() == other.to_dict()

    def __repr__(self) -> str:
        return f"Prediction(text={self.text!r}, label={self.label!r}, probabilities={self.probabilities})"

    def _repr_html_(self) -> str:
        from pesn_jax.explain.pictures import page

        return "".join(page([self], whole=False))
