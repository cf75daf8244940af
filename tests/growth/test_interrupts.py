"""Ctrl-C reaches a kernel that would run for long, on whichever thread it is."""

import threading

import numpy as np
import pyarrow as pa
import pytest

import fasttree
from fasttree._kernels.core.interrupts import raise_if_called_off, watch
from fasttree.data.threads import map_on_threads
from fasttree.growth.shards import ThreadShards


@pytest.fixture
def called_off(monkeypatch):
    """The work is called off as its first search begins."""
    event, search = threading.Event(), ThreadShards.search
    monkeypatch.setattr(ThreadShards, "search", lambda *arguments: event.set() or search(*arguments))
    watch((event,))
    yield
    watch(())


@pytest.mark.usefixtures("called_off")
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_joining_many_categories_can_be_stopped(n_jobs):
    rng = np.random.default_rng(0)
    X = pa.table({name: rng.integers(3000, size=100_000).astype(str) for name in "ab"})
    with pytest.raises(InterruptedError) as stop:
        fasttree.C50Classifier(n_jobs=n_jobs).fit(X, rng.integers(10, size=100_000))
    assert any("best_partition" in entry.name for entry in stop.traceback)


def test_an_interrupt_calls_off_the_threads_of_threads():
    has_begun = threading.Event()

    def run_for_ever(_):
        while True:
            has_begun.set()
            raise_if_called_off()

    def job(_):
        if threading.current_thread() is threading.main_thread():
            has_begun.wait()
            raise KeyboardInterrupt
        map_on_threads(run_for_ever, range(2), 2)

    with pytest.raises(KeyboardInterrupt):
        map_on_threads(job, range(2), 2)
