import random

from launch.identities import find_identities, read_identities, swap_identities


def test_every_kind_has_every_part_of_speech():
    pairs = {(identity.kind, identity.part) for identity in read_identities()}
    assert len(pairs) == 7 * 3


def test_the_longest_term_is_found_and_ambiguous_ones_are_not():
    text = "An old black case for my african american neighbours, both Sikhs, from @gay_times"
    assert [(text[start:end], identity.part) for start, end, identity in find_identities(text)] == [
        ("african american", "adjective"),
        ("Sikhs", "plural"),
    ]


def test_a_swap_keeps_the_part_of_speech_and_mends_the_article():
    rng = random.Random(0)
    swapped = {swap_identities("Ask an immigrant today", rng) for _ in range(2000)}
    assert {"Ask a rabbi today", "Ask an amputee today"} <= swapped
    assert not {"Ask an rabbi today", "Ask a amputee today", "Ask a Sikhs today"} & swapped
