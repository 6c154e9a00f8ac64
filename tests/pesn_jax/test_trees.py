import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pesn_jax import Tree
from pesn_jax.fast.schedule import Shape, pack
from pesn_jax.priors import sources
from pesn_jax.priors.tree_arrays import Featuriser

LABELS = st.sampled_from("01234X")
BRACKETS = st.recursive(
    st.builds("({} {})".format, LABELS, st.sampled_from(["a", "-LRB-", "1\\/2", "8\xa01", "é"])),
    lambda inner: st.builds("({} {} {})".format, LABELS, inner, inner),
    max_leaves=20,
)


@given(st.lists(BRACKETS, min_size=1, max_size=6), st.integers(1, 5))
def test_packing_places_every_node_once_and_after_its_children(brackets, slots):
    forest, batches = Featuriser(()).encode([Tree.parse(each) for each in brackets]), np.arange(len(brackets)) // 3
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
    forest = Featuriser((), prior_sources=[source]).encode(trees, [source])
    np.testing.assert_array_equal(forest.prior_scores[forest.roots], [-1, 2, np.nan])
