from pathlib import Path

import jax
import numpy as np
import pytest

from phrasewise_core.errors import UserError
from phrasewise_core.nn import devices


@pytest.mark.skipif(not devices.on_cpu(), reason="An accelerator has its own memory.")
def test_shareable_zeros_reach_the_device_without_a_copy():
    zeros = devices.shareable_zeros((300, 7, 295), np.float16)
    assert (zeros.shape, zeros.dtype, zeros.any()) == ((300, 7, 295), np.float16, False)
    assert devices.place(zeros, devices.data_mesh(False), 0).unsafe_buffer_pointer() == zeros.ctypes.data


@pytest.fixture
def joined(monkeypatch):
    """The calls that would have joined other hosts."""
    calls = []
    monkeypatch.setattr("jax.distributed.initialize", lambda *arguments, **options: calls.append((arguments, options)))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return calls


def test_an_explicit_coordinator_is_not_overruled_by_slurm(joined, tmp_path):
    devices.start("auto", tmp_path, "127.0.0.1:1234", 2, 1)
    assert joined == [(("127.0.0.1:1234", 2, 1), {"cluster_detection_method": "deactivate"})]


@pytest.mark.parametrize(
    "hosts", [("127.0.0.1", 2, 0), ("127.0.0.1:1234", 0, 0), ("127.0.0.1:1234", 2, 2), ("auto", 2, 0), ("", 2, 0)]
)
def test_hosts_that_are_half_described_are_refused(joined, tmp_path, hosts):
    with pytest.raises(UserError, match="--process_count"):
        devices.start("auto", tmp_path, *hosts)
    assert not joined


def test_a_cut_off_entry_in_the_compilation_cache_is_replaced():
    @jax.jit
    def cut_off(value):
        return value + 1

    cut_off(1)
    cache = Path(jax.config.jax_compilation_cache_dir)
    entries = list(cache.glob("jit_cut_off-*-cache"))
    newest = max(entries, key=lambda path: path.stat().st_mtime_ns)
    newest.write_bytes(newest.read_bytes()[:100])
    cut_off.clear_cache()
    devices._replace_damaged_entries(cache)  # As `start` did, before pytest took warnings over.
    assert cut_off(1) == 2
    assert newest.stat().st_size > 100
