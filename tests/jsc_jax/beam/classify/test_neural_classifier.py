import tracemalloc

import numpy as np

import jsc_jax
from jsc_jax.beam.classify.neural_classifier import UnitWindows
from jsc_jax.beam.segment.beam import beam_search


def test_a_batch_does_not_copy_the_corpus():
    pipeline = jsc_jax.load("jsc-english").pipeline
    tables = pipeline.tables
    candidates = beam_search(tables.lattice([f"word{number} was good" for number in range(20_000)]), 1)
    windows = UnitWindows.of(candidates, tables, np.zeros(1_000_000, int))
    windows.batch(np.arange(2), 2, 4)  # The first works out where the windows start.
    tracemalloc.start()
    batch = windows.batch(np.arange(2), 2, 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert batch.real.any() and peak < windows.words.nbytes / 10
