"""The shared thread pool."""

import os
import threading
import time

import numpy as np
import pytest

from simwright.threads import get_thread_count, map_parallel


@pytest.fixture(autouse=True)
def four_cpus(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 4)


@pytest.mark.parametrize(("max_threads", "expected_count"), [(None, 4), (8, 4), (2, 2), (0, 1)])
def test_thread_count_is_capped_by_cpus_and_max_threads(max_threads, expected_count):
    assert get_thread_count(max_threads) == expected_count


@pytest.mark.parametrize("max_threads", [1, 2, None])
@pytest.mark.parametrize("item_count", [0, 1, 20])
def test_results_keep_the_order_of_items(max_threads, item_count):
    delays = np.random.default_rng(item_count).uniform(0, 0.002, item_count).tolist()
    assert map_parallel(lambda delay: time.sleep(delay) or delay, iter(delays), max_threads) == delays


def test_calls_run_concurrently_and_pools_do_not_nest():
    barrier = threading.Barrier(4, timeout=30)
    results = map_parallel(lambda _: (barrier.wait(), get_thread_count()), range(4))
    assert sorted(results) == [(index, 1) for index in range(4)]


def test_exception_cancels_queued_calls():
    started_items, release = [], threading.Event()

    def fail_on_first_item(item):
        started_items.append(item)
        if item == 0:
            raise KeyError(item)
        release.wait(30)

    with pytest.raises(KeyError):
        map_parallel(fail_on_first_item, range(100), max_threads=2)
    release.set()
    assert len(started_items) <= 3
