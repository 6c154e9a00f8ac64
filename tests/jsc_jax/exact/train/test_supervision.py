import numpy as np

from jsc_jax.exact.train.annotations import Annotation, Mark
from jsc_jax.exact.train.supervision import Supervision
from jsc_jax.exact.vocabulary import Vocabulary
from jsc_jax.exact.windows import Windows
from jsc_jax.exact.words import WordReader


def laid_out(*annotations, lengths=3):
    words = WordReader(Vocabulary(None, [], mends=True)).read([each.text for each in annotations])
    return Supervision.of(annotations, Windows.of(words, by_pieces=False), 2, lengths)


def units(supervision):
    return {tuple(place): float(supervision.marks[tuple(place)]) for place in np.argwhere(supervision.marks).tolist()}


def test_a_span_becomes_a_unit_without_its_punctuation_and_keeps_its_targets():
    mark = Mark(16, 27, 0, targets=[(0, 8), (13, 16)])
    result = laid_out(Annotation("x", None, None), Annotation("hot soup and tea, not good!", [1, 0], [mark]))
    assert units(result) == {(6, 1, 0): 1} and result.asking.tolist() == [0] * 6 + [2, 0, 0]
    assert result.targets[6].tolist() == [[-5, 2], [-2, 1], [0, 0], [0, 0]]
    assert result.probabilities.tolist() == [[0, 0], [1, 0]] and result.marked.tolist() == [0, 1]


def test_a_target_in_another_sentence_is_taught_only_where_a_pronoun_leads_there():
    texts = "a mop. so bad", "a mop. it bad"
    result = laid_out(*(Annotation(text, None, [Mark(10, 13, 0, targets=[(2, 5)])]) for text in texts))
    assert result.targets[[4, 9], 0].tolist() == [[0, 0], [-3, 1]]


def test_overlapping_spans_never_give_a_word_more_than_certainty():
    """Otherwise the loss would have no lower bound."""
    marks = [Mark(0, 1, 1), Mark(0, 1, 1), Mark(2, 5, 0), Mark(4, 7, 1)]
    assert units(laid_out(Annotation("a b c d", None, marks))) == {(0, 0, 1): 1, (1, 1, 0): 0.5, (2, 1, 1): 0.5}


def test_a_long_span_is_split_and_a_long_text_shares_its_label():
    result = laid_out(Annotation("a " * 96, [0, 1], [Mark(0, 9, 1), Mark(92, 99, 0)]))
    assert units(result) == {(0, 1, 1): 1, (2, 2, 1): 1, (46, 1, 0): 1}
    assert result.probabilities.tolist() == [[0, 0.5]]
