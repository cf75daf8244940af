"""A Dask cluster on this machine against threads on the same cores, and what follows for a billion rows.

    python benchmarks/cluster.py [--scale 0.01]

It needs Linux, for each worker's peak memory, and about 12 GB of memory.
"""

import argparse
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest import mock

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster, wait
from measuring import MemoryWatch, best_round, time_call
from workloads import dense

from fasttree import CARTClassifier
from fasttree.data.threads import count_threads
from fasttree.distributed.cluster import Cluster
from fasttree.distributed.source import ClusterShards, ClusterSource

DEPTH = 8
TIMED_SHAPE, TIMED_PARTS = (5_000_000, 28), 8
LARGE_SHAPE, LARGE_PARTS, LARGE_WORKERS, LARGE_LIMIT = (2_000_000, 200), 32, 8, 1_400_000_000
# The cluster of the estimate.
HUGE_SHAPE, HUGE_WORKERS, HUGE_THREADS, LINK_BYTES_PER_SECOND = (1_000_000_000, 200), 20, 10, 10e9 / 8


def partition(seed, n_rows, n_columns):
    X, y = dense(n_rows, n_columns, seed)
    return pd.DataFrame(np.asfortranarray(X), copy=False).add_prefix("x").assign(y=y)


def lazy_table(shape, n_parts):
    """Each partition is made on a worker, from its own seed."""
    arguments = [shape[0] // n_parts, shape[1]]
    return dd.from_map(partition, range(n_parts), args=arguments, meta=partition(0, 1, shape[1]).iloc[:0])


def fit(table, **options):
    return CARTClassifier(max_depth=DEPTH, **options).fit(table.drop(columns="y"), table["y"])


@contextmanager
def local_cluster(n_workers, memory_limit):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(
            n_workers=n_workers, threads_per_worker=1, memory_limit=memory_limit, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


class Meter:
    """The seconds of one fit's steps, and the bytes to and from all the workers for each level."""

    def __init__(self):
        self.seconds, self.sent, self.received = Counter(), Counter(), Counter()
        self.level = None  # until the first search

    def fit(self, table):
        call, answers, divide = ClusterSource.call, Cluster.answers, ClusterShards.divide

        def metered_call(source, method, messages):
            if method == "search":
                self.level = 0 if self.level is None else self.level + 1
            self.sent[self.level] += sum(map(len, messages.values()))
            return self._timed(method, call, source, method, messages)

        def metered_answers(*arguments):
            replies = answers(*arguments)
            self.received[self.level] += sum(map(len, replies))
            return replies

        with ExitStack() as stack:
            stack.enter_context(mock.patch.object(ClusterSource, "call", metered_call))
            stack.enter_context(mock.patch.object(Cluster, "answers", metered_answers))
            stack.enter_context(
                mock.patch.object(ClusterShards, "divide", lambda *each: self._timed("divide", divide, *each))
            )
            start = time.perf_counter()
            self.model = fit(table)
            self.total = time.perf_counter() - start
        self.loading = self.total - self.seconds.total()
        return self

    def _timed(self, step, function, *arguments):
        figure = time_call(lambda: function(*arguments))
        self.seconds[step] += figure.seconds
        return figure.result


def start_watch(dask_worker):
    dask_worker.memory_watch = MemoryWatch()
    dask_worker.memory_watch.restart()


def peak_memory(dask_worker):
    return dask_worker.memory_watch.start + dask_worker.memory_watch.added()


def against_threads(shape, n_cores):
    print(f"\n{shape[0]:,} × {shape[1]} at depth {DEPTH}, on {n_cores} cores")
    with local_cluster(n_cores, memory_limit=0):
        table = lazy_table(shape, TIMED_PARTS).persist()
        wait(table)
        meter = best_round(lambda: time_call(lambda: Meter().fit(table)), patience=30).result
    table = lazy_table(shape, TIMED_PARTS).compute(scheduler="synchronous")
    threads = best_round(lambda: time_call(lambda: fit(table, n_jobs=n_cores)), patience=15)
    assert threads.result.to_text() == meter.model.to_text(), "the trees differ"
    growing = meter.total - meter.loading
    print(f"  {n_cores} threads: {threads.seconds:.2f} s")
    print(f"  {n_cores} workers, data loaded: {meter.total:.2f} s, {meter.total / threads.seconds:.2f}×")
    print(f"    typing the partitions, and regrouping them by columns: {meter.loading:.2f} s")
    print(f"    sorting and growing: {growing:.2f} s, {growing / threads.seconds:.2f}×")
    print_traffic(meter)
    return meter


def beyond_one_worker(shape):
    n_bytes = 4 * shape[0] * shape[1]
    print(f"\n{shape[0]:,} × {shape[1]}, or {n_bytes / 1e6:,.0f} MB, at depth {DEPTH}")
    print(f"  on {LARGE_WORKERS} workers, each limited to {LARGE_LIMIT / 1e6:,.0f} MB")
    with local_cluster(LARGE_WORKERS, LARGE_LIMIT) as client:
        watched = client.run(start_watch).keys()
        meter = Meter().fit(lazy_table(shape, LARGE_PARTS))
        assert client.nthreads().keys() == watched, "a worker was restarted"
        peaks = client.run(peak_memory).values()
    print(f"  {meter.total:.1f} s, with making the rows")
    print(f"  each worker's peak memory, in MB: {', '.join(f'{peak / 1e6:,.0f}' for peak in peaks)}")
    print_traffic(meter)


def print_traffic(meter):
    print("  bytes to all the workers, and from them")
    for level, sent in meter.sent.items():
        step = "the target" if level is None else f"level {level}"
        print(f"    {step:<10} {sent:>12,} {meter.received[level]:>12,}")


def estimate(meter, shape, n_workers):
    """Each step of the measured fit, scaled by what its cost follows."""
    more_rows = HUGE_SHAPE[0] / shape[0]
    more_cells_a_core = more_rows * HUGE_SHAPE[1] / shape[1] * n_workers / (HUGE_WORKERS * HUGE_THREADS)
    table_bytes = 4 * HUGE_SHAPE[0] * HUGE_SHAPE[1]
    traffic = more_rows * (meter.sent.total() * HUGE_WORKERS / n_workers + meter.received.total())
    seconds = meter.seconds
    steps = {
        "typing and regrouping": meter.loading * more_cells_a_core
        + table_bytes / HUGE_WORKERS / LINK_BYTES_PER_SECOND,
        "sorting": seconds["start"] * more_cells_a_core * np.log(HUGE_SHAPE[0]) / np.log(shape[0]),
        "searching": seconds["search"] * more_cells_a_core,
        # The client divides the rows, and then each worker does.
        "routing and dividing rows, on one thread": (seconds["route"] + 2 * seconds["divide"]) * more_rows,
        f"{traffic / 1e9:,.0f} GB through the client's link": traffic / LINK_BYTES_PER_SECOND,
    }
    print(f"\nAn estimate for {HUGE_SHAPE[0]:,} × {HUGE_SHAPE[1]} at depth {DEPTH}")
    print(
        f"  on {HUGE_WORKERS} workers of {HUGE_THREADS} threads, at {LINK_BYTES_PER_SECOND * 8e-9:.0f} Gbit/s"
    )
    for step, cost in (*steps.items(), ("in all", sum(steps.values()))):
        print(f"  {cost:>8,.0f} s  {step}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the rows to use")
    scale, n_cores = parser.parse_args().scale, min(count_threads(None), TIMED_SHAPE[1])
    timed, large = ((int(n_rows * scale), n_columns) for n_rows, n_columns in (TIMED_SHAPE, LARGE_SHAPE))
    meter = against_threads(timed, n_cores)
    beyond_one_worker(large)
    estimate(meter, timed, n_cores)


if __name__ == "__main__":
    main()
