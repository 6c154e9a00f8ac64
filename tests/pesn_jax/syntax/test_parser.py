import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pesn_jax import Tree
from pesn_jax.syntax import cky
from pesn_jax.syntax.documents import parse_texts
from pesn_jax.syntax.packing import pack_sentences
from pesn_jax.syntax.parser import Sentences, chart_step, load_parser

# What the released parser gave, which put one sentence in each column.
RELEASED = [
    "(X (X (X (X (X (X (X The) (X plot)) (X (X (X is) (X not)) (X tedious))) (X ,)) (X but)) (X (X (X the) (X "
    "cast)) (X (X tries) (X (X too) (X hard))))) (X .))",
    "(X Wow)",
    "(X (X (X (X (X (X A) (X (X quiet) (X (X ,) (X (X well-made) (X film))))) (X (X -LRB-) (X (X (X her) (X third))"
    " (X -RRB-)))) (X that)) (X (X does) (X n't))) (X (X (X know) (X (X when) (X (X to) (X end)))) (X .)))",
    "(X (X I) (X (X expected) (X (X to) (X (X hate) (X it)))))",
]


@pytest.fixture(scope="module")
def parser():
    return load_parser("english")[0]


def test_cky_finds_the_best_of_all_trees_wherever_a_sentence_stands():
    def every(start, end):
        if end - start == 1:
            return [[(start, end)]]
        halves = (itertools.product(every(start, middle), every(middle, end)) for middle in range(start + 1, end))
        return [[(start, end), *left, *right] for left, right in itertools.chain(*halves)]

    scores = np.random.default_rng(0).normal(size=(9, 9, 3)).astype("f4")
    chart = np.asarray(jax.jit(cky.fill_chart)(scores, 9))
    places = [(column, *span) for column in range(3) for span in itertools.combinations(range(10), 2)]
    expected = []
    for column, start, end in places:
        table = scores[:, :, column].tolist()
        best = max(every(start, end), key=lambda spans: sum(table[i][j - 1] for i, j in spans))  # noqa: B023
        expected += [(i - start, j - start) for i, j in best]
    columns, starts, ends = np.array(places).T
    assert list(zip(*cky.best_trees(chart, columns, starts, ends - starts), strict=True)) == expected


@given(st.lists(st.integers(1, 70) | st.integers(1, 500), min_size=1, max_size=60))
def test_batches_hold_each_sentence_once_with_padding_between(lengths):
    placed = []
    for batch in pack_sentences(lengths):
        taken = np.zeros((batch.shape[0] + 1, batch.shape[1]), int)
        for sentence, column, first in zip(batch.sentences, batch.columns, batch.firsts, strict=True):
            assert first + lengths[sentence] <= batch.shape[0]
            taken[first : first + lengths[sentence] + 1, column] += 1
            placed.append(sentence)
        assert taken.max() == 1
    assert sorted(placed) == list(range(len(lengths)))


def test_the_bundled_parser_gives_the_released_trees_alone_and_packed(parser):
    expected = [Tree.parse(brackets) for brackets in RELEASED]
    assert parser.parse([tree.words for tree in expected] * 3) == expected * 3
    assert parser.parse([expected[0].words]) == expected[:1]


def test_it_gives_the_same_trees_with_64_bit_numbers(parser):
    expected = Tree.parse(RELEASED[0])
    jax.config.update("jax_enable_x64", True)
    try:
        assert parser.parse([expected.words]) == [expected]
    finally:
        jax.config.update("jax_enable_x64", False)


@pytest.mark.parametrize("text", ["😀(," * 170, "good film " * 255], ids=["symbols", "words"])
def test_a_run_too_long_for_a_tree_is_parsed_in_short_pieces(parser, text):
    (document,) = parse_texts(parser, [text])
    assert [len(tree.words) for tree in document.trees] == [64] * 7 + [62]
    assert "".join(word for tree in document.trees for word in tree.words) == text.replace(" ", "")


def test_parsing_lowers_for_accelerators(parser):
    inputs = Sentences.encode([["a", "gem"]], parser.vectors).inputs(next(pack_sentences([2])))
    exported = jax.export.export(chart_step, platforms=["cuda", "tpu"])(parser.params, inputs, np.int32(2))
    assert exported.out_avals[0].shape == (16, 16, 1)
    assert "custom_call" not in exported.mlir_module()
