import numpy as np
import pytest

from jsc_jax.beam.features import builtin
from jsc_jax.beam.features.linear import Features, frequent_keys
from jsc_jax.beam.features.pooling import dense_rows
from jsc_jax.beam.features.tables import usable_phrases
from jsc_jax.beam.segment.beam import beam_search

LEXICON = {"bad": -2.0, "good": 1.0, "fun": 3.0}


def rows(tables, text, name):
    candidates = beam_search(tables.lattice([text]), 8)
    return dense_rows(builtin.compute(candidates.lattice, tables, [name])[0], candidates)[:, :-1]


def test_table_3(make_tables):
    found = rows(make_tables(["is not bad"]), "that is not bad", "SF")
    np.testing.assert_allclose(found, [[0.2, 2, 1, 0.5], [0.4, 0, 0, 1]], rtol=1e-6)


def test_pooled_embeddings(make_tables):
    tables = make_tables(["not bad", "so good"])
    table = tables.vectors[0]
    vectors = table.at(table.index.rows([("so",), ("not", "bad")])) * 0.4 / table.spread
    expected = np.concatenate([0.4 * vectors.max(0), -0.4 * vectors.min(0), 6 * vectors.mean(0)])
    np.testing.assert_allclose(rows(tables, "so not bad", "PF")[0], expected, atol=0.0051)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("capitals", "I am SO VERY Glad", [[2]]),
        ("emoticons", ":( then :) :)", [[3, 3, 3, 0]]),
        ("hashtags", "#a # b #c", [[2]]),
        ("elongated", "sooo good 1000", [[1]]),
        ("negators", "never not bad", [[1], [2]]),
        ("punctuation", "a... b! c!!! d?! e.", [[1, 2, 0, 1]]),
    ],
)
def test_table_4(make_tables, name, text, expected):
    assert rows(make_tables(["not bad"]), text, name).tolist() == expected


@pytest.mark.parametrize(
    ("entries", "literal", "expected"),
    [
        ({}, False, [1, 2, 0.5, 1, 3, 2, -2]),
        ({}, True, [1, 2, 0, 0, 3, 0, 1]),
        ({"not bad": 0.5}, False, [1.5, 2.25, 0, 0, 3, 0, 0.5]),
    ],
)
def test_a_phrase_falls_back_to_its_words_unless_read_literally(make_tables, entries, literal, expected):
    """The columns: half the count and total of each polarity, the two peaks, and the last score."""
    tables = make_tables(["not bad"], LEXICON | entries, literal=literal)
    assert rows(tables, "fun good not bad .", "lexicons")[0].tolist() == expected


def test_negation_runs_to_punctuation_and_never_into_the_next_text(make_tables):
    lattice = make_tables(["a b"], negation=True).lattice(["it isn't a b , c not", "d no e but f"])
    assert np.flatnonzero(lattice.negated).tolist() == [2, 3, 9]


def test_sparse_features_count_units_and_mark_presence(make_tables):
    tables = make_tables(["not bad"], clusters={"bad": 0, "poor": 0, "not": 1})
    candidates = beam_search(tables.lattice(["not bad bad poor"]), 2)
    for name, distinct, totals in [
        ("units", 4, [3, 4]),
        ("clusters", 2, [2, 2]),
        ("ngrams", 6, [6, 6]),
        ("characters", 21, [21, 21]),
    ]:
        (blocks,) = builtin.compute(candidates.lattice, tables, [name])
        keys = frequent_keys([(blocks, candidates)], 1)
        weights = np.append(0, np.ones(len(keys), "f4"))[:, None]
        assert (len(keys), Features.of(blocks, keys, 1).times(weights, candidates)[:, 0].tolist()) == (distinct, totals)


def test_weighting_before_pooling_equals_weighting_after(make_tables):
    tables = make_tables(["not bad", "so good"], LEXICON, negation=True)
    candidates = beam_search(tables.lattice(["so good not bad FUN!", "", "not so good"]), 4)
    (blocks,) = builtin.compute(candidates.lattice, tables, ["PF", "SF", "CF", "lexicon_pairs"])
    found = Features.of(blocks, np.zeros(0, np.uint64), 3)
    weights = np.random.default_rng(0).normal(size=(found.dense_size, 3)).astype("f4")
    np.testing.assert_allclose(found.times(weights, candidates), dense_rows(blocks, candidates) @ weights, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("literal_segmentation", [[3, 1, 0, 0.75], [4, 0, 0, 1]]),
        ("literal_emoticons", [[1, 0, 1, 0]] * 2),
        ("literal_lexicon_scores", [[1, 3, 3, 3], [2, 1, 3, -2]]),
        ("unit_clusters", [[0, 0, 1], [1, 0, 1]]),
    ],
)
def test_read_literally_a_phrase_hides_its_words_and_nothing_is_scaled(make_tables, name, expected):
    tables = make_tables(["not bad"], LEXICON, clusters={"bad": 0, "poor": 1, "fun": 2})
    np.testing.assert_allclose(rows(tables, "fun not bad :)", name), expected, rtol=1e-6)


def test_equation_4_as_printed(make_tables):
    tables = make_tables(["not bad", "so good"])
    table = tables.vectors[0]
    vectors = table.at(table.index.rows([("so",), ("not", "bad")])) * 0.4 / table.spread
    expected = np.concatenate([vectors.max(0), -vectors.min(0), vectors.mean(0)])
    np.testing.assert_allclose(rows(tables, "so not bad", "literal_embedding")[0], expected, atol=1e-6)


def test_connectors_stand_only_inside_a_phrase(make_tables):
    table = make_tables(["at the", "waste of", "waste of time", "not bad", "is not bad"]).vectors[0]
    usable = usable_phrases(table, {"threshold": 5, "connectors": True}, None)
    assert {" ".join(table.index.phrases()[row]) for row in np.flatnonzero(usable)} == {"waste of time", "not bad"}
