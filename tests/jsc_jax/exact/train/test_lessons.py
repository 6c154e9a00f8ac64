import numpy as np

from jsc_jax.exact.train.lessons import NO_TARGET, Course, Lesson, Mark
from jsc_jax.exact.vocabulary import Vocabulary
from jsc_jax.exact.windows import Windows
from jsc_jax.exact.words import WordReader


def course(*lessons, lengths=3):
    words = WordReader(Vocabulary(None, [], mends=True)).read([lesson.text for lesson in lessons])
    return Course.of(lessons, Windows.of(words, by_pieces=False), 2, lengths)


def units(found):
    return {tuple(place): float(found.marks[tuple(place)]) for place in np.argwhere(found.marks).tolist()}


def test_a_span_becomes_a_unit_without_its_punctuation_and_keeps_its_target():
    found = course(Lesson("x", None, None), Lesson("hot soup, not good!", [1, 0], [Mark(8, 19, 0, 1.0, 0, 8)]))
    assert units(found) == {(4, 1, 0): 1} and found.targets[4].tolist() == [1, -3, 2]
    assert (np.delete(found.targets, 4, axis=0) == -1).all()
    assert found.by_window[0].tolist() == [[0, 0], [1, 0]] and found.by_window[1].tolist() == [0, 1]


def test_overlapping_spans_never_give_a_word_more_than_certainty():
    """Otherwise the loss would have no lower bound."""
    marks = [Mark(0, 1, 1), Mark(0, 1, 1), Mark(2, 5, 0), Mark(4, 7, 1, 1.0, NO_TARGET, NO_TARGET)]
    found = course(Lesson("a b c d", None, marks))
    assert units(found) == {(0, 0, 1): 1, (1, 1, 0): 0.5, (2, 1, 1): 0.5} and found.targets[2, 2] == 0


def test_a_long_span_is_split_and_a_long_text_shares_its_label():
    found = course(Lesson("a " * 96, [0, 1], [Mark(0, 9, 1), Mark(92, 99, 0)]))
    assert units(found) == {(0, 1, 1): 1, (2, 2, 1): 1, (46, 1, 0): 1}
    assert found.by_window[0].tolist() == [[0, 0.5], [0, 0.5]]
