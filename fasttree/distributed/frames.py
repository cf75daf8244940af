"""Dask's DataFrames and Series, going into a fit and coming out of a prediction."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd

from fasttree.distributed.cluster import Cluster
from fasttree.distributed.source import ClusterTable

_LAZY = dd.Series | dd.DataFrame


@contextmanager
def open_frame(X: Any, categorical_features: Any, *vectors: Any) -> Iterator[tuple[Any, ...]]:
    """`X` on the workers, its `learn`, and then `vectors`, such as the target, in this process."""
    lazy = [vector for vector in vectors if isinstance(vector, _LAZY)]

    def read(workers: list[str]) -> tuple[ClusterTable, list[Any]]:
        cluster.release_all()
        # Computed together, so that they share one reading of a file and one order after a shuffle.
        partitions, *held = cluster.partitions([X, *lazy])
        table = ClusterTable(cluster, partitions, categorical_features)
        joined = [_join(cluster.gather(futures)) for futures in held]
        cluster.check(workers)  # what Dask computed again in the meantime may be in another order
        cluster.release([future for futures in (partitions, *held) for future in futures])
        return table, joined

    with Cluster() as cluster:
        table, joined = cluster.surviving(read)
        gathered = iter(joined)
        yield (
            table,
            table.learn,
            *(next(gathered) if isinstance(each, _LAZY) else each for each in vectors),
        )


def together(*values: Any) -> tuple[Any, ...]:
    """Those of `values` that are lazy, computed in one pass."""
    return dask.compute(*values, traverse=False)


def lazily(answer: Callable[[Any], Any], X: Any, labels: Any = None) -> Any:
    """`answer` for each partition: a Series, or a DataFrame whose columns are `labels`."""
    job = partial(_answer_partition, answer, labels)
    return X.map_partitions(job, meta=job(X._meta), token="fasttree-predict")


def _answer_partition(answer: Callable[[Any], Any], labels: Any, partition: pd.DataFrame) -> Any:
    values = answer(partition)
    if labels is None:
        return pd.Series(values, partition.index, values.dtype)
    return pd.DataFrame(values, partition.index, labels)


def _join(partitions: list[Any]) -> Any:
    return pd.concat([each for each in partitions if len(each)] or partitions, ignore_index=True)
