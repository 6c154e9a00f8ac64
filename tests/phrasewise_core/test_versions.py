import flax.core.tracers
import jax
import pytest

import jsc_jax
from phrasewise_core import UserError, versions


def test_a_flax_that_calls_what_jax_has_dropped_is_named_with_the_remedy(run, monkeypatch):
    outdated = eval("lambda: jax.dropped", {"__name__": "flax.core.tracers", "jax": jax})
    monkeypatch.setattr(flax.core.tracers, "current_trace", outdated)
    monkeypatch.delitem(vars(jsc_jax), "load", raising=False)  # A name is checked when it is first used.
    versions.check_flax.cache_clear()
    with pytest.raises(UserError, match=f"pip install --upgrade flax jax=={jax.__version__} jaxlib=="):
        jsc_jax.load()
    done = run("pesn", "predict", "fine")
    assert done.returncode == 2 and f"flax {flax.__version__} does not work with jax" in done.stderr


def test_a_mistake_of_our_own_is_not_blamed_on_a_library():
    with pytest.raises(AttributeError), versions.mismatch_explained():
        _ = jax.dropped
