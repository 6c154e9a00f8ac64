import itertools

import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pesn_jax import Tree, read_trees
from pesn_jax.fast.schedule import Shape, pack
from pesn_jax.priors import sources
from pesn_jax.priors.tree_arrays import Encoder
from pesn_jax.syntax import cky
from phrasewise_core.errors import UserError

LABELS = st.sampled_from("01234X")
BRACKETS = st.recursive(
    st.builds("({} {})".format, LABELS, st.sampled_from(["a", "-LRB-", "1\\/2", "8\xa01", "é"])),
    lambda inner: st.builds("({} {} {})".format, LABELS, inner, inner),
    max_leaves=20,
)


@given(BRACKETS)
def test_trees_round_trip(brackets):
    assert str(Tree.parse(brackets)) == brackets


@given(st.lists(st.sampled_from(["(", ")", " ", "\n", "2", "7", "NP", "a", "(2 a)", "\\/"]), max_size=20).map("".join))
def test_any_string_is_a_binary_tree_or_is_refused(text):
    try:
        tree = Tree.parse(text)
    except UserError:
        return
    assert len(tree.labels) == 2 * len(tree.words) - 1


@pytest.mark.parametrize("gap", [" ", "\n    "])
def test_a_parser_s_tree_is_binarised(gap):
    tree = Tree.parse(gap.join(["(ROOT", "(NP", "(DT a)", "(JJ fine)", "(NN film)))"]))
    assert str(tree) == "(X (X a) (X (X fine) (X film)))"


def test_escapes_are_readable():
    assert Tree.parse("(2 (2 -LRB-) (2 ok))").text == "( ok"


@pytest.mark.parametrize(
    ("line", "cause"),
    [("(5 (2 a) (4 gem))", "out of range"), ("(3 (2 a) (4 gem)", "never closed"), ("(2 " * 3000, "limit")],
    ids=["label", "bracket", "depth"],
)
def test_bad_trees_are_refused_with_file_line_and_cause(tmp_path, line, cause):
    (tmp_path / "bad.txt").write_text(f"(2 ok)\n{line}\n(2 ok)\n")
    with pytest.raises(UserError, match=f"bad.txt, line 2.*{cause}"):
        read_trees(tmp_path / "bad.txt")


@given(st.lists(BRACKETS, min_size=1, max_size=6), st.integers(1, 5))
def test_packing_places_every_node_once_and_after_its_children(brackets, slots):
    forest, batches = Encoder(()).encode([Tree.parse(each) for each in brackets]), np.arange(len(brackets)) // 3
    packed = pack(forest, np.arange(len(brackets)), batches, batches[-1] + 1, Shape(4, 8, slots))
    assert sorted(packed.nodes[packed.nodes >= 0]) == list(range(len(forest.labels)))
    leaves = packed.words.shape[1]
    for batch, row in zip(*np.nonzero(packed.nodes[:, leaves:] >= 0), strict=True):
        node, children = packed.nodes[batch, leaves + row], packed.children[batch, row // slots, row % slots]
        assert packed.nodes[batch, children].tolist() == [node + 1, node + forest.right_offsets[node]]
        assert children.max() < leaves + row // slots * slots
        assert row // slots < packed.step_count[batch]


def test_bin_edges():
    scores = np.array([-2, -1.99, -1, -0.99, 0.99, 1, 1.99, 2, np.nan])
    assert (sources.one_hot_bins(scores) @ np.arange(1, 6)).tolist() == [1, 2, 2, 3, 3, 4, 4, 5, 0]


def test_a_training_tree_never_sees_its_own_labels():
    trees = [Tree.parse(each) for each in ("(4 (2 a) (2 b))", "(1 (2 a) (2 b))", "(0 (2 c) (2 d))")]
    source = sources.Source("binned", sources.treebank_lexicon(trees, range(2, 4)))
    forest = Encoder((), prior_sources=[source]).encode(trees, [source])
    np.testing.assert_array_equal(forest.prior_scores[forest.roots], [-1, 2, np.nan])


def test_cky_finds_the_best_of_all_trees():
    def every(start, end):
        if end - start == 1:
            return [{(start, end)}]
        halves = (itertools.product(every(start, middle), every(middle, end)) for middle in range(start + 1, end))
        return [{(start, end)} | left | right for left, right in itertools.chain(*halves)]

    scores = np.random.default_rng(0).normal(size=(8, 8, 7)).astype("f4")
    splits = np.asarray(cky.best_splits(jnp.asarray(scores)))
    for column, length in enumerate(range(1, 8)):
        best = max(every(0, length), key=lambda spans: sum(scores[i, j - 1, column] for i, j in spans))  # noqa: B023
        assert set(cky.read_spans(splits[:, :, column], length)) == best
