import jax
import numpy as np
import pytest
from scipy.special import expit

from phrasewise_core.nn.recurrent import BiGRU

SIZE, INPUTS = 3, 4
RANDOM = np.random.default_rng(0)
# These names are those under which models are stored.
PARAMS = {way: RANDOM.normal(size=(SIZE, 3 * SIZE)) for way in ("forward", "backward")} | {
    f"{way}_input": {"kernel": RANDOM.normal(size=(INPUTS, 3 * SIZE)), "bias": RANDOM.normal(size=3 * SIZE)}
    for way in ("forward", "backward")
}


def one_way(words, way):
    state, states = np.zeros(SIZE), []
    for word in words:
        new = (word @ PARAMS[f"{way}_input"]["kernel"] + PARAMS[f"{way}_input"]["bias"]).reshape(3, SIZE)
        old = (state @ PARAMS[way]).reshape(3, SIZE)
        reset, update = expit(new[:2] + old[:2])
        state = (1 - update) * state + update * np.tanh(new[2] + reset * old[2])
        states.append(state)
    return np.array(states)


@pytest.mark.parametrize(("restart", "sequences"), [(False, [[1, 2, 4, 5, 6]]), (True, [[1, 2], [4, 5, 6]])])
def test_padding_is_skipped_or_parts_sequences(restart, sequences):
    inputs, real = np.random.default_rng(1).normal(size=(9, 1, INPUTS)), np.isin(np.arange(9), [1, 2, 4, 5, 6])
    with jax.default_matmul_precision("highest"):
        found = np.asarray(jax.jit(BiGRU(SIZE, restart).apply)({"params": PARAMS}, inputs, real[:, None]))
    for places in sequences:
        words = inputs[places, 0]
        expected = np.hstack([one_way(words, "forward"), one_way(words[::-1], "backward")[::-1]])
        np.testing.assert_allclose(found[places, 0], expected, atol=1e-5)
