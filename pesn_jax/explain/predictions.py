"""What PESN says of a text."""

import dataclasses
import functools
from typing import Any

import numpy as np
from jaxtyping import Float

from pesn_jax.explain import pictures
from pesn_jax.explain.nodes import Phrase, node_phrases
from pesn_jax.syntax.documents import Document
from pesn_jax.syntax.trees import Tree
from phrasewise_core.explain.pages import Drawable
from phrasewise_core.explain.terminal import headline
from phrasewise_core.io.console import printable
from phrasewise_core.text.labels import FIVE


@dataclasses.dataclass(frozen=True)
class Prediction(Drawable):
    """PESN's result for one text. `phrases` and `trees` are built when first read."""

    _without_priors: pictures.WithoutPriors | None = dataclasses.field(repr=False, compare=False)
    _document: Document = dataclasses.field(repr=False, compare=False)
    _nodes: Float[np.ndarray, "nodes classes"] = dataclasses.field(repr=False, compare=False)
    _priors: Float[np.ndarray, "nodes"] = dataclasses.field(repr=False, compare=False)

    @functools.cached_property
    def phrases(self) -> list[Phrase]:  # type: ignore[override]
        """Every node in preorder, sentence after sentence."""
        return node_phrases(self._document, list(self.probabilities), self._nodes, self._priors)

    @functools.cached_property
    def trees(self) -> list[Tree]:
        """Each sentence's tree with the predicted labels: 0 to 4 for sentiment, else the class's number."""
        classes = list(self.probabilities)
        digits = np.array([FIVE.index(name) for name in classes] if set(classes) <= set(FIVE) else range(len(classes)))
        predicted = iter(digits[self._nodes.argmax(axis=1)].tolist())
        return [
            dataclasses.replace(tree, labels=tuple(next(predicted) for _ in tree.labels))
            for tree in self._document.trees
        ]

    def to_dict(self) -> dict[str, Any]:
        """The record that `--format=jsonl` writes."""
        return super().to_dict() | {"phrases": [dict(vars(phrase)) for phrase in self.phrases]}

    def _analysis_text(self, colour: bool) -> str:
        first = f"{headline(self, colour)}  {printable(self.text)}".rstrip() + "\n"
        return first + "".join(pictures.tree_lines(self.phrases, colour))

    def _analysis_html(self) -> str:
        return pictures.tree_html(self.trees, self.phrases, self._without_priors)
