import tracemalloc

import numpy as np

import jsc_jax
from jsc_jax.beam.classify.network import Windows
from jsc_jax.beam.segment.beam import beam_search


def test_a_batch_does_not_copy_the_corpus():
    pipeline = jsc_jax.load("jsc-english").pipeline
    knowledge = pipeline.knowledge
    candidates = beam_search(knowledge.lattice([f"word{number} was good" for number in range(20_000)]), 1)
    windows = Windows.of(candidates, knowledge, np.zeros(1_000_000, int))
    windows.batch(np.arange(2), 2, 4)  # The first works out where the windows start.
    tracemalloc.start()
    batch = windows.batch(np.arange(2), 2, 4)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert batch.real.any() and peak < windows.words.nbytes / 10
