import numpy as np
import pytest

from jsc_jax.beam.features import pooling
from jsc_jax.beam.segment import beam

PLAIN = {
    "sum": lambda rows: rows.sum(axis=0),
    "max": lambda rows: rows.max(axis=0),
    "last": lambda rows: [next((value for value in column[::-1] if value), 0) for column in rows.T],
}


@pytest.mark.parametrize(("how", "dtype"), [("sum", "f4"), ("max", "i1"), ("last", "i1")])
def test_pooling_equals_a_loop_over_candidates(make_tables, monkeypatch, how, dtype):
    monkeypatch.setattr(beam, "_LONG", 9)
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(list("abcdef"), size)) for size in [0, 1, 16, *random.integers(0, 16, 30)]]
    candidates = beam.beam_search(make_tables(["a b", "b c d", "e a"]).lattice(texts), 3)
    values = random.integers(-3, 2, (len(candidates.lattice.sizes), 5)).astype(dtype) * np.array([1, 1, 1, 1, 0], dtype)
    rows = np.split(values[candidates.units], candidates.starts[1:])
    found = pooling.pool(how, values, candidates)
    assert found.dtype == dtype and 0 < candidates.long.sum() < len(candidates)
    np.testing.assert_array_equal(found, [PLAIN[how](each) if len(each) else np.zeros(5) for each in rows])


def test_a_very_long_text_adds_no_steps_to_the_loop(make_tables):
    candidates = beam.beam_search(make_tables(["a b"]).lattice(["😀(," * 1000, "a b c"]), 2)
    assert len(candidates.steps[1]) == 3
    ones = np.ones((len(candidates.lattice.sizes), 1), "f4")
    assert pooling.pool("sum", ones, candidates)[:, 0].tolist() == [3000, 2, 3]
