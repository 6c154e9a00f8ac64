import threading

import numpy as np

from phrasewise_core.pretrain import cache


def test_a_second_builder_says_that_it_waits_and_gets_the_first_ones_arrays(monkeypatch, tmp_path):
    monkeypatch.setenv("PHRASEWISE_CACHE", str(tmp_path))
    monkeypatch.setattr(cache, "_PATIENCE", 0)
    building, waiting = threading.Event(), threading.Event()
    monkeypatch.setattr(cache.log, "info", lambda message: message.startswith("Waiting") and waiting.set())

    def slow():
        building.set()
        waiting.wait(20)
        return {"values": np.array([1])}

    first = threading.Thread(target=cache.cached, args=("thing", 0, slow))
    first.start()
    building.wait(20)
    arrays, _ = cache.cached("thing", 0, lambda: {"values": np.array([2])})
    first.join()
    assert waiting.is_set()
    assert arrays["values"].tolist() == [1]
