"""A model's words and phrases with the polarity that it has learned for them."""

import itertools

import numpy as np
from jaxtyping import Float

from jsc_jax.beam.explain.predictions import polarity_axis
from jsc_jax.beam.explain.unit_effects import margins_as_cut
from jsc_jax.beam.model import Model
from jsc_jax.exact import model as exact
from phrasewise_core.errors import UserError
from phrasewise_core.io.console import track
from phrasewise_core.predict.model import Model as BaseModel
from phrasewise_core.pretrain.named_resources import load_vectors
from phrasewise_core.resources.lexicon import Lexicon
from phrasewise_core.text import ragged
from phrasewise_core.text.token_arrays import Texts, numbering, numbers


def _exact_lexicon(model: exact.Model, axis: Float[np.ndarray, "classes"]) -> Lexicon:
    """The model's own words and the bundled table's phrases, each scored by the logits that it adds as a text."""
    table = load_vectors("english", "tweet")[0]
    phrases: list[tuple[str, ...]] = [(word,) for word in model.vocabulary.whole if not word.startswith(("##", "["))]
    phrases += [
        each for each, kept in zip(table.index.phrases(), table.association > 0, strict=True) if kept and each[1:]
    ]
    logits = np.log(np.concatenate(list(model.classify(map(" ".join, phrases)))).clip(1e-30))
    return Lexicon.from_words(phrases, ((logits - model.params["bias"]) @ axis).round(3), np.zeros(len(phrases), int))


def learned_lexicon(model: BaseModel) -> Lexicon:
    """Lists every word and phrase that a model knows, with its polarity, for `jsc-jax lexicon`.

    A phrase's score is the margin towards positive of a text that is only that phrase, less the median of all scores.
    """
    axis = polarity_axis(model.labels)
    if axis is None:
        raise UserError(f"The classes {', '.join(model.labels)} have no polarity. Give a model of sentiment.")
    if isinstance(model, exact.Model):
        return _exact_lexicon(model, axis)
    assert isinstance(model, Model), "jsc_jax.load opens no other kind"
    tables = model.pipeline.tables
    vectors, spelled = tables.vectors[0], tables.vectors[0].index.phrases()
    rows = np.flatnonzero(tables.usable | ((vectors.scale > 0) & (vectors.index.lengths() == 1)))
    phrases, scores = [spelled[row] for row in rows], []
    for batch in track(ragged.batches(phrases, 20_000, len), "Scoring phrases"):
        words, sizes = numbering(), np.array([len(phrase) for phrase in batch])
        tokens = numbers(words, itertools.chain.from_iterable(batch))
        texts = Texts(list(words), tokens, np.zeros(len(tokens), bool), sizes)
        scores.append(margins_as_cut(model.pipeline, texts, sizes, np.ones_like(sizes)) @ axis)
    margins = np.concatenate(scores)
    return Lexicon.from_words(phrases, (margins - np.median(margins)).round(3), vectors.counts[rows])
