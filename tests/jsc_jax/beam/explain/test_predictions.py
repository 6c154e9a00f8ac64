import numpy as np
import pytest

import jsc_jax
from jsc_jax.beam.explain import unit_effects
from jsc_jax.beam.segment.beam import beam_search
from phrasewise_core.data import datasets
from phrasewise_core.data.tables import TableOptions


@pytest.fixture(scope="module")
def model():
    return jsc_jax.load("jsc-english")


def test_the_cut_that_is_shown_voted_for_the_label(model):
    texts = datasets.load_examples("sample", TableOptions()).texts
    outvoted = [each for each in model.predict(texts) if each.candidates and each.candidates[0].vote != each.label]
    assert outvoted
    for found in outvoted:
        agreeing = next(candidate for candidate in found.candidates if candidate.vote == found.label)
        assert [phrase.text for phrase in found.phrases] == agreeing.units


def test_deleting_a_run_of_one_unit_is_deleting_that_unit(model):
    cuts = beam_search(model.pipeline.tables.lattice(["the soup was not bad", "", "what a day"]), 1)
    units = np.arange(cuts.counts.sum())
    alone = unit_effects.unit_effects(model.pipeline, cuts)
    assert unit_effects.run_effects(model.pipeline, cuts, units, units + 1) == pytest.approx(alone, abs=1e-4)


def test_a_text_of_very_many_units_costs_fewer_steps_for_each(model, monkeypatch):
    steps = []

    def count(pipeline, texts, sizes, counts):
        steps.append(len(sizes))
        return np.zeros((len(counts), 3))

    monkeypatch.setattr(unit_effects, "margins_as_cut", count)
    cuts = beam_search(model.pipeline.tables.lattice(["😀(," * 4_100]), 1)
    assert len(unit_effects.unit_effects(model.pipeline, cuts)) == cuts.counts.sum() > 12_000
    assert sum(steps) <= 16 * cuts.counts.sum()
