import pytest

from phrasewise_core.protocols import KeyPhrase, Span, Target
from phrasewise_core.runs.phrase_metrics import pair_f1, pair_outcomes


def test_f1_counts_pairs_of_a_white_space_word_and_a_sign_over_all_texts():
    texts = ["the soup, not good at all", "fine day"]
    marked = [[Span(10, 18, "negative", (4, 8)), Span(19, 21, "neutral", (0, 3))], [Span(0, 4, "positive")]]
    found = [
        [KeyPhrase("ood at", 15, 21, "negative", -1, [Target("the soup", 0, 8)])],
        [KeyPhrase("fine", 0, 4, "negative", -1)],
    ]
    # Marked: not, good, fine+. Found: good, at, fine-. Targets marked: soup. Found: the, soup.
    assert pair_f1(pair_outcomes(texts, marked, found, targets=False)) == pytest.approx(2 * 1 / 6)
    assert pair_f1(pair_outcomes(texts, marked, found, targets=True)) == pytest.approx(2 * 1 / 3)
    assert pair_f1(pair_outcomes(["a"], [[]], [[]], targets=False)) == 0


def test_every_target_of_a_phrase_counts():
    marked = [[Span(13, 17, "negative", (0, 3)), Span(13, 17, "negative", (8, 12))]]
    phrase = KeyPhrase("cold", 13, 17, "negative", -1, [Target("tea", 0, 3), Target("soup", 8, 12)])
    assert pair_f1(pair_outcomes(["tea and soup cold"], marked, [[phrase]], targets=True)) == 1
