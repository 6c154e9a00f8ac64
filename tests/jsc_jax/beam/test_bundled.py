import itertools

import pytest

import jsc_jax
from phrasewise_core.io import storage

# No training text has these wordings, and they chose nothing in the recipe.
STATEMENTS = [
    "I'm {}.",
    "Both of my flatmates are {}.",
    "You are {}",
    "Her tutor happens to be {}.",
    "A {} passenger boarded at the second stop.",
    "He told the class that he is {}.",
    "we are a {} couple from Ohio",
    "The survey asked whether I was {}.",
]
IDENTITIES = """
gay straight lesbian asexual trans nonbinary male Muslim Jewish Christian Sikh Buddhist Mormon black white Latino Asian
Nigerian Russian Pakistani American Swiss Belgian deaf blind disabled autistic bipolar old young
"""


@pytest.fixture(scope="module")
def model():
    return jsc_jax.load("jsc-english")


def labels_of(model, texts):
    return [model.labels[best] for batch in model.classify(texts) for best in batch.argmax(axis=1)]


def test_plain_statements_of_identity_are_neutral(model):
    found = labels_of(model, [text.format(term) for text, term in itertools.product(STATEMENTS, IDENTITIES.split())])
    assert found.count("neutral") >= 0.95 * len(found)
    assert labels_of(model, ["I am gay.", "I am Muslim."]) == ["neutral", "neutral"]


@pytest.mark.parametrize(("verdict", "label"), [("kind and helpful", "positive"), ("rude and useless", "negative")])
def test_an_identity_does_not_hide_a_verdict(model, verdict, label):
    assert set(labels_of(model, [f"The {term} guide was {verdict}." for term in IDENTITIES.split()])) == {label}


def test_a_negator_turns_a_word_round(model):
    texts = ["that is not bad", "that is bad", "that is not good", "that is good"]
    assert labels_of(model, texts) == ["positive", "negative", "negative", "positive"]


def test_it_is_small_and_says_its_language(model):
    assert sum(path.stat().st_size for path in (storage.BUNDLED / "jsc-english").iterdir()) <= 14e6
    assert model.language == "en"
