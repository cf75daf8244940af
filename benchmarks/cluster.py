"""A Dask cluster on this machine: its time beside threads, its memory and its traffic.

    python benchmarks/cluster.py [--scale 0.01] [speed] [memory] [halving] [beyond]

It needs Linux, for each process's peak memory, and about 8 GB of memory.
"""

import argparse
import time
from contextlib import contextmanager

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
from distributed import Client, LocalCluster, wait
from measuring import MemoryWatch, best_round, time_call
from workloads import dense, regression

from fasttree import CARTClassifier, CARTRegressor
from fasttree.data.threads import count_threads

DEPTH = 8
CELLS_IN_A_PARTITION = 5_000_000


def partition(seed, make, n_rows, n_columns):
    X, y = make(n_rows, max(n_columns, 5), seed)
    return (
        pd.DataFrame(np.asfortranarray(X[:, :n_columns], np.float32), copy=False).add_prefix("x").assign(y=y)
    )


def lazy_table(make, n_rows, n_columns):
    """Each partition is made on a worker, from its own seed."""
    n_parts = 8 * max(1, round(n_rows * n_columns / CELLS_IN_A_PARTITION / 8))
    meta = partition(0, make, 1, n_columns).iloc[:0]
    return dd.from_map(partition, range(n_parts), args=[make, n_rows // n_parts, n_columns], meta=meta)


def fit(table, **options):
    learner = CARTRegressor if table["y"].dtype.kind == "f" else CARTClassifier
    return learner(max_depth=DEPTH, **options).fit(table.drop(columns="y"), table["y"])


@contextmanager
def local_cluster(n_workers, memory_limit=0):
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(
            n_workers=n_workers, threads_per_worker=1, memory_limit=memory_limit, **options
        ) as cluster,
        Client(cluster) as client,
    ):
        fit(lazy_table(dense, 1000, 5))  # so that imports are not counted
        yield client


def bytes_moved():
    """By every process. What passes through the scheduler counts twice."""
    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent


def start_watch(dask_worker):
    dask_worker.memory_watch = MemoryWatch()
    dask_worker.memory_watch.restart()


def memory_of(dask_worker):
    return dask_worker.memory_watch.start, dask_worker.memory_watch.added()


def watched_fit(make, n_rows, n_columns, n_workers, memory_limit=0, **options):
    """The client's figure includes the scheduler, which shares its process."""
    print(f"\n{make.__name__}, {n_rows:,} × {n_columns}, {n_workers} workers", *options.items())
    with local_cluster(n_workers, memory_limit) as client:
        moved = bytes_moved()
        watched, watch, start = client.run(start_watch).keys(), MemoryWatch(), time.perf_counter()
        watch.restart()
        model = fit(lazy_table(make, n_rows, n_columns), **options)
        print(f"  {time.perf_counter() - start:.1f} s, with making the rows; {model.get_n_leaves()} leaves")
        print(f"  the client grew by {watch.added() / 1e6:,.0f} MB")
        assert client.nthreads().keys() == watched, "a worker was restarted"
        memory = np.array(list(client.run(memory_of).values())) / 1e6
    print(f"  a worker grew by at most {memory[:, 1].max():,.0f} MB, to {memory.sum(axis=1).max():,.0f} MB")
    print(f"  {(bytes_moved() - moved) / 1e6:,.0f} MB of traffic")
    return model


def in_one_process(make, n_rows, n_columns):
    return lazy_table(make, n_rows, n_columns).compute(scheduler="synchronous")


def speed(rows):
    n_cores = count_threads(None)
    for shape in (dense, rows(10_000_000), 28), (regression, rows(20_000_000), 4):
        with local_cluster(n_cores):
            wait(table := lazy_table(*shape).persist())
            workers = best_round(lambda: time_call(lambda: fit(table)), patience=30)  # noqa: B023
        table = in_one_process(*shape)
        threads = best_round(lambda: time_call(lambda: fit(table)), patience=30)  # noqa: B023
        assert threads.result.to_text() == workers.result.to_text(), "the trees differ"
        print(f"\n{shape[0].__name__}, {shape[1]:,} × {shape[2]}, loaded, on {n_cores} cores")
        print(f"  threads {threads.seconds:.2f} s, workers {workers.seconds:.2f} s")


def memory(rows):
    shape = regression, rows(20_000_000), 4
    models = watched_fit(*shape, 4), watched_fit(*shape, 4, prune="cv")
    for prune in None, "cv":
        watched_fit(regression, rows(5_000_000), 4, 4, prune=prune)
    table = in_one_process(*shape)
    assert all(each.to_text() == fit(table, prune=each.prune).to_text() for each in models), (
        "the trees differ"
    )


def halving(rows):
    for shape in (regression, rows(20_000_000), 4), (dense, rows(1_200_000), 200):
        for n_workers in 2, 4:
            watched_fit(*shape, n_workers)


def beyond(rows):
    """1,600 MB of cells, on workers of 1,400 MB."""
    watched_fit(dense, rows(2_000_000), 200, 8, memory_limit=1_400_000_000)


def main():
    parts = {part.__name__: part for part in (speed, memory, halving, beyond)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=float, default=1.0, help="the share of the rows to use")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; by default all")
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        parts[name](lambda n_rows: int(n_rows * arguments.scale))


if __name__ == "__main__":
    main()
