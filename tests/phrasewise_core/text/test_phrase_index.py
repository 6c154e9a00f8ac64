import numpy as np
import pytest

from phrasewise_core.text import phrase_index


@pytest.mark.parametrize("count", [0, 5, phrase_index._CACHED_KEYS, phrase_index._CACHED_KEYS + 1])
@pytest.mark.parametrize("shape", [(0,), (500,), (50, 7)])
def test_find_sorted_equals_a_dictionary(count, shape):
    keys, wanted = 2 * np.arange(count), np.random.default_rng(0).integers(-3, 2 * count + 3, shape)
    places = {key: place for place, key in enumerate(keys.tolist())}
    found = phrase_index.find_sorted(keys, wanted)
    assert found.shape == shape
    assert found.ravel().tolist() == [places.get(value, -1) for value in wanted.ravel().tolist()]
