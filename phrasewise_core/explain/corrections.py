"""Any model, overruled by the user's own phrases without training."""

import copy
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from jaxtyping import Float

from phrasewise_core.errors import UserError
from phrasewise_core.explain.phrase_list import PhraseList, read_phrases
from phrasewise_core.io.files import PathLike
from phrasewise_core.limits import checked_texts
from phrasewise_core.protocols import Constrainable, KeyPhrase, Model, Prediction, Span
from phrasewise_core.text import labels, ragged

__all__ = ["Corrected", "read_phrases"]

# A listed phrase multiplies the odds of its side by e to this power, which is also its score.
STRENGTH = 3.0

_BATCH_CHARACTERS = 200_000


def _blanked(text: str, spans: Sequence[Span]) -> str:
    """The text with spaces in place of the spans, so that every other word keeps its offset."""
    characters = list(text)
    for span in spans:
        characters[span.start : span.end] = " " * (span.end - span.start)
    return "".join(characters)


def _shifted(probabilities: Mapping[str, float], spans: Sequence[Span]) -> dict[str, float]:
    """Adds the listed phrases' evidence to the probabilities of the rest of the text.

    A text with a positive or negative phrase is no longer neutral, so nine tenths of neutral's probability go to
    those phrases' classes. Each phrase then raises the odds of its side.
    """
    signs = [labels.sign(span.label) for span in spans if span.label != "neutral"]
    shares = dict(probabilities)
    if not signs:
        return shares
    if "neutral" in shares:
        for sign in signs:
            side = [name for name in shares if labels.sign(name) == sign]
            shares[min(side, key=len)] += 0.9 * probabilities["neutral"] / len(signs)
        shares["neutral"] *= 0.1
    lead = max(-10, min(10, sum(signs)))
    odds = {name: share * math.exp(STRENGTH * max(0, lead * labels.sign(name))) for name, share in shares.items()}
    return {name: each / sum(odds.values()) for name, each in odds.items()}


def _overruled(whole: Prediction, rest: Prediction, spans: Sequence[Span]) -> Prediction:
    """Corrects the prediction for a `whole` text, given the one for its `rest` without the listed phrases."""
    text, probabilities = whole.text, _shifted(rest.probabilities, spans)
    phrases = [phrase for phrase in rest.key_phrases if text[phrase.start : phrase.end] == phrase.text]
    for start, end, label, *_ in spans:
        if label != "neutral":
            phrases.append(KeyPhrase(text[start:end], start, end, label, STRENGTH * labels.sign(label)))
    corrected = copy.copy(whole)
    vars(corrected).update(
        label=max(probabilities, key=probabilities.__getitem__),
        probabilities=probabilities,
        key_phrases=sorted(phrases, key=lambda phrase: phrase.start),
    )
    return corrected


class Corrected:
    """A model that obeys a list of phrases. A text without any of them gets exactly the model's own answer.

    A `Constrainable` model reads each listed phrase as one unit with the listed label. Any other model reads the
    text without them, and their evidence is added afterwards; its `phrases` stay its own reading of the whole text.
    """

    def __init__(self, model: Model, phrases: PhraseList) -> None:
        if not {-1, 1} <= set(map(labels.sign, model.labels)):
            raise UserError(
                f"Your own phrases need a model with negative and positive classes, not {', '.join(model.labels)}."
            )
        self._model, self._phrases = model, phrases

    @property
    def labels(self) -> tuple[str, ...]:
        return self._model.labels

    def predict(self, texts: str | Iterable[str]) -> list[Prediction]:
        """One result for each text, in a list even for a single one."""
        return list(self.predict_stream(texts))

    def predict_stream(self, texts: str | Iterable[str]) -> Iterator[Prediction]:
        """The same results in order, holding only a batch of texts at a time."""
        for batch in ragged.batches(
            self._model.predict_stream(texts), _BATCH_CHARACTERS, lambda one: len(one.text) + 20
        ):
            rows, spans = self._listed([found.text for found in batch])
            corrected = dict(zip(rows, self._correct([batch[row] for row in rows], spans), strict=True))
            yield from (corrected.get(row, found) for row, found in enumerate(batch))

    def classify(self, texts: Iterable[str]) -> Iterator[Float[np.ndarray, "texts classes"]]:
        """The probabilities alone, a batch at a time."""
        kept, texts = itertools.tee(checked_texts(texts))
        for probabilities in self._model.classify(texts):
            batch, probabilities = list(itertools.islice(kept, len(probabilities))), np.array(probabilities)
            rows, spans = self._listed(batch)
            own = [Prediction(batch[row], "", {}) for row in rows]
            for row, found in zip(rows, self._correct(own, spans), strict=True):
                probabilities[row] = list(found.probabilities.values())
            yield probabilities

    def save(self, folder: PathLike) -> None:
        """Refuses, since a model folder has no place for the list."""
        raise UserError("A model is saved without your own phrases. Load it without them to save it.")

    def _listed(self, texts: Sequence[str]) -> tuple[list[int], list[list[Span]]]:
        """The rows that hold a listed phrase, and their spans."""
        found = {row: spans for row, text in enumerate(texts) if (spans := self._phrases.find(text))}
        return list(found), list(found.values())

    def _correct(self, own: Sequence[Prediction], spans: Sequence[Sequence[Span]]) -> Sequence[Prediction]:
        texts = [found.text for found in own]
        if texts and isinstance(self._model, Constrainable):
            return self._model.predict_marked(texts, spans)
        return list(map(_overruled, own, self._model.predict(map(_blanked, texts, spans)), spans))
