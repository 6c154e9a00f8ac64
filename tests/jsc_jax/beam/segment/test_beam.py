from hypothesis import given
from hypothesis import strategies as st

from jsc_jax.beam.segment.beam import beam_search


def cuts(tables, texts, width):
    candidates = beam_search(tables.lattice(texts), width)
    sizes, found = candidates.lattice.sizes[candidates.units].tolist(), [[] for _ in texts]
    for text, start, count in zip(candidates.texts, candidates.starts, candidates.counts, strict=True):
        found[text].append(sizes[start : start + count])
    return found


def every_cut(words, phrases):
    if not words:
        return [[]]
    sizes = [size for size in range(1, len(words) + 1) if size == 1 or " ".join(words[:size]) in phrases]
    return [[size, *rest] for size in sizes for rest in every_cut(words[size:], phrases)]


def test_table_2(make_tables):
    found = cuts(make_tables(["is not", "not bad", "is not bad"]), ["that is not bad"], 16)
    assert found == [[[1, 3], [1, 2, 1], [1, 1, 2], [1, 1, 1, 1]]]


def runs(shortest, longest):
    return st.lists(st.sampled_from("abc"), min_size=shortest, max_size=longest).map(" ".join)


@given(st.lists(runs(2, 5), min_size=1, max_size=12), st.lists(runs(0, 9), max_size=5), st.sampled_from([1, 2, 5, 64]))
def test_the_beam_equals_enumeration(make_tables, phrases, texts, width):
    for text, found in zip(texts, cuts(make_tables(phrases), texts, width), strict=True):
        *joined, by_word = sorted(every_cut(text.split(), phrases), key=lambda cut: (len(cut), cut[::-1]))
        assert found == [*joined[: width - 1], by_word]
