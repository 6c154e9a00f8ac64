import random

import pytest

from launch import identities, pesn_trees
from launch.default_model.records import parse
from pesn_jax import Tree


def test_an_identity_goes_before_the_noun_in_its_place_or_for_the_whole_predicate(monkeypatch):
    terms = {"adjective": "Irish", "noun": "Sikh"}
    monkeypatch.setattr(identities, "draw_identity", lambda part, _: identities.Identity(terms[part], "", part, False))
    rng = random.Random(0)
    edits = [
        {pesn_trees.with_identity(text, rng) for _ in range(60)} for text in ("Pat is a nurse.", "As a kid I swam.")
    ]
    assert edits[0] == {"Pat is Irish.", "Pat is an Irish nurse.", "Pat is a Sikh."}
    assert edits[1] == {"As an Irish kid I swam.", "As a Sikh I swam."}


@pytest.fixture
def opinion_words(monkeypatch):
    monkeypatch.setattr(pesn_trees, "_opinion_words", lambda: {"lovely", "friend"})


def test_only_plain_sentences_about_people_count_as_neutral(opinion_words):
    text = (
        "My friend took the bus. My son is not here. A lovely host met us. I am a teacher and it is lovely. It rained."
    )
    plain = pesn_trees._plain_about_people([text, "Did the driver wait? The driver waited!"])
    assert list(plain) == ["My friend took the bus.", "I am a teacher.", "Did the driver wait?"]


def test_a_sentence_takes_the_one_sign_of_its_marks(opinion_words):
    review = parse("? It came on Monday. The lid [-leaks] a lot. It is [+light] but [-loud]. What a lovely week.")
    labelled = [record[:2] for record in pesn_trees._marked_sentences([review])]
    assert labelled == [("It came on Monday.", "neutral"), ("The lid leaks a lot.", "negative")]


def test_a_treebank_s_identity_becomes_neutral_and_the_other_labels_stay():
    swapped = pesn_trees._swapped(Tree.parse("(0 (1 deaf) (0 bore))"), random.Random(0))
    assert (swapped.labels, swapped.words[1]) == ((0, 2, 0), "bore")
