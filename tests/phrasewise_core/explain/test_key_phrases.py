import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from phrasewise_core.explain.key_phrases import select


def chosen(text, scores, **options):
    spans = [(text.index(part), text.index(part) + len(part), score) for part, score in scores.items()]
    return {phrase.text: phrase.score for phrase in select(text, spans, **options)}


@pytest.mark.parametrize(
    ("text", "scores", "expected"),
    [
        ("Why so late?", {"?": -2, "so": -1}, {}),
        ("Not.", {"Not": -2, ".": -1}, {}),
        ("I did not, sadly", {"did not": -2}, {}),
        ("@airline http://t.co/x 42 &amp;", {"@airline": -1, "http://t.co/x": 1, "42": 1, "&amp;": 1}, {}),
        ('"Awful!!"', {'"Awful!!"': -1}, {"Awful": -1}),
        ("late :( 👍🏽", {":(": -1, "👍": 1}, {":(": -1, "👍🏽": 1}),
        ("It does not work", {"not": -1}, {"not work": -1}),
        ("It is not very good", {"good": -1}, {"not very good": -1}),
        ("The bed wasn’t uncomfortable", {"n’t": 3, "uncomfortable": -1}, {"wasn’t uncomfortable": 2}),
        ("I don`t really love it", {"love": -1}, {"don`t really love": -1}),
        ("No wifi, great view", {"great": 1}, {"great": 1}),
        ("not cheap but tasty", {"tasty": 1}, {"tasty": 1}),
        ("not only tasty", {"tasty": 1}, {"tasty": 1}),
    ],
)
def test_what_becomes_a_key_phrase(text, scores, expected):
    assert chosen(text, scores) == expected


def test_function_words_are_trimmed_and_neighbours_of_one_sign_joined():
    text, scores = "it is super friendly staff", {"is super": 1, "friendly": 1, "staff": -1}
    assert chosen(text, scores) == {"super friendly": 2, "staff": -1}


def test_a_negated_phrase_has_its_own_score_and_threshold():
    found = chosen(
        "fine, not bad", {"fine": 0.4, "bad": -3}, threshold=1, rescore=lambda *_: 0.4, negated_threshold=0.2
    )
    assert found == {"not bad": 0.4}


def test_only_the_strongest_few_stay():
    text = "cold soup, warm beer, rude waiter, dull view"
    spans = [(0, 4, -4), (11, 15, -1), (22, 26, -3), (35, 39, -2)]
    found = select(text, spans)
    assert [phrase.text for phrase in found] == ["cold", "rude", "dull"]


@given(st.data(), st.lists(st.sampled_from(["not", "n't", "good", "the", "but", " ", " ", "!", "😀", "é", "\n"])))
def test_any_spans_give_ordered_separate_stretches_of_the_text(data, parts):
    text = "".join(parts)
    place = st.integers(0, len(text))
    spans = [(min(a, b), max(a, b), c) for a, b, c in data.draw(st.lists(st.tuples(place, place, st.integers(-3, 3))))]
    found = select(text, spans)
    assert all(left.end <= right.start for left, right in itertools.pairwise(found))
    for phrase in found:
        assert phrase.text == text[phrase.start : phrase.end] == phrase.text.strip("! \n") not in ("", "not", "the")
        assert phrase.score > 0 if phrase.label == "positive" else phrase.score < 0
