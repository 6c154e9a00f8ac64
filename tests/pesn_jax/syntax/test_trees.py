import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pesn_jax import Tree, read_trees
from phrasewise_core.errors import UserError

WORD_TAGS = """CC CD DT EX FW IN JJ JJR JJS LS MD NN NNS NNP NNPS PDT POS PRP PRP$ RB RBR RBS RP SYM TO UH VB VBD VBG
VBN VBP VBZ WDT WP WP$ WRB # $ . , : `` '' -LRB- -RRB- HYPH NFP ADD AFX GW XX""".split()  # noqa: SIM905
PHRASE_TAGS = ["", "ROOT", "TOP", "S", "NP-SBJ-1", "PP-LOC=2", "ADVP|PRT", "@VP", "S+VP"]
# Each word as a treebank spells it, and as it reads.
WORDS = {"-LRB-": "(", ":-RRB-": ":)", "1\\/2": "1/2", "\\*": "*"} | {
    word: word for word in ["a", "8\xa01", "é", "😀", "7", ".", "''", "*T*-1"]
}
SPELLED, LABELS = st.sampled_from(list(WORDS)), st.sampled_from("01234X")
# A node is a tag followed by a word or by nodes.
BINARY = st.recursive(st.tuples(LABELS, SPELLED), lambda inner: st.tuples(LABELS, inner, inner), max_leaves=15)
PENN = st.recursive(
    st.tuples(st.sampled_from(WORD_TAGS) | st.just("-NONE-"), SPELLED),
    lambda inner: st.builds(
        lambda tag, nodes: (tag, *nodes), st.sampled_from(PHRASE_TAGS), st.lists(inner, min_size=1, max_size=4)
    ),
    max_leaves=15,
)
GAPS = st.sampled_from([" ", "", "\n", "\r\n  ", "\n\t"])


def written(node, gap=" "):
    tag, *rest = node
    if isinstance(rest[0], str):
        return f"({tag} {rest[0]})"
    return f"({tag}{''.join(gap + written(child, gap) for child in rest)})"


def binarised(node):
    tag, *rest = node
    if isinstance(rest[0], str):
        return None if tag == "-NONE-" else ("X", rest[0])
    children = list(filter(None, map(binarised, rest)))
    while len(children) > 1:
        children[-2:] = [("X", *children[-2:])]
    return children[0] if children else None


@settings(max_examples=80)
@given(BINARY, GAPS)
def test_a_labelled_tree_survives_a_round_trip(node, gap):
    tree = Tree.parse(written(node, gap))
    assert str(tree) == written(node)
    assert tree.words == tuple(WORDS[word] for word in tree.spelled)


@settings(max_examples=80)
@given(PENN.filter(binarised), GAPS)
def test_a_parser_s_tree_is_binarised_without_traces_and_then_survives_a_round_trip(node, gap):
    tree = Tree.parse(written(node, gap))
    assert str(tree) == written(binarised(node))
    assert Tree.parse(str(tree)) == tree


def test_every_penn_tag_is_read():
    tree = Tree.parse(f"(S {' '.join(f'({tag} {tag})' for tag in WORD_TAGS)})")
    assert (list(tree.spelled), set(tree.labels)) == (WORD_TAGS, {-1})


def test_a_file_of_parsers_output_is_read(tmp_path):
    (tmp_path / "trees.mrg").write_text("""
( (S
    (NP-SBJ-1 (PRP It) )
    (VP (VBD failed)
      (S (NP-SBJ (-NONE- *-1) )
        (VP (TO to) (VP (VB charm) ))))
    (. .) ))

(ROOT (NP (-LRB- () (JJ fine) (-RRB- )))) (TOP (NP ($ $) (CD 5)))
(ROOT (1 (3 (UH wow))))
""")
    assert [str(tree) for tree in read_trees(tmp_path / "trees.mrg")] == [
        "(X (X It) (X (X (X failed) (X (X to) (X charm))) (X .)))",
        "(X (X -LRB-) (X (X fine) (X -RRB-)))",
        "(X (X $) (X 5))",
        "(1 wow)",
    ]


@given(
    st.lists(st.sampled_from([*"() \n27.a", "NP", "-NONE-", "(2 a)", "(-NONE- *)", "\\/"]), max_size=20).map("".join)
)
def test_any_string_is_a_binary_tree_or_is_refused(text):
    try:
        tree = Tree.parse(text)
    except UserError:
        return
    assert len(tree.labels) == 2 * len(tree.words) - 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        *((f"({label} (2 a) (4 gem))", "out of range") for label in ("5", "-1", ".5", "2.5", "2,5")),
        ("(3 (2 a) (4 gem)", "never closed"),
        ("(S (NP (-NONE- *)))", "no word"),
        ("(S (-NONE- *) gem)", "no brackets of its own"),
        ("(())", "holds no word"),
        pytest.param("(2 " * 3000, "limit", id="depth"),
        pytest.param(f"(S {'(2 a)' * 501})", "limit", id="words"),
    ],
)
def test_bad_trees_are_refused_with_file_line_and_cause(tmp_path, line, cause):
    (tmp_path / "bad.txt").write_text(f"(2 ok)\n{line}\n(2 ok)\n")
    with pytest.raises(UserError, match=f"bad.txt, line 2.*{cause}"):
        read_trees(tmp_path / "bad.txt")
