import numpy as np
import pytest

from phrasewise_core.nn import devices


@pytest.mark.skipif(not devices.on_cpu(), reason="An accelerator has its own memory.")
def test_shareable_zeros_reach_the_device_without_a_copy():
    zeros = devices.shareable_zeros((300, 7, 295), np.float16)
    assert (zeros.shape, zeros.dtype, zeros.any()) == ((300, 7, 295), np.float16, False)
    assert devices.place(zeros, devices.data_mesh(False), 0).unsafe_buffer_pointer() == zeros.ctypes.data
