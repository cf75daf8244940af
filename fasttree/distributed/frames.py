"""Dask's DataFrames and Series, going into a fit and coming out of a prediction."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from fasttree.data.inputs import ColumnChoice, TableLike, VectorLike, WeightsLike
from fasttree.distributed.cluster import Cluster
from fasttree.distributed.source import ClusterTable

_LAZY = dd.Series | dd.DataFrame
_LOCAL = pd.Series | pd.DataFrame
_VECTOR_NAMES = ("y", "sample_weight", "groups", "times")


@contextmanager
def open_frame(
    X: dd.DataFrame, categorical_features: ColumnChoice | None, *vectors: object
) -> Iterator[tuple[Any, ...]]:
    """`X` on the workers, its `learn`, and then `vectors`, which `_VECTOR_NAMES` names, in this process."""
    lazy = [vector for vector in vectors if isinstance(vector, _LAZY)]
    has_index = any(isinstance(vector, _LAZY | _LOCAL) for vector in vectors)

    def read(workers: list[str]) -> tuple[ClusterTable, list[pd.Index], list[pd.Series | pd.DataFrame]]:
        cluster.release_all()
        # Computed together, so that they share one reading of a file and one order after a shuffle.
        partitions, *held = cluster.partitions([X, *lazy])
        table = ClusterTable(cluster, partitions, categorical_features)
        indexes = cluster.ask(_index_of, partitions) if has_index else []
        joined = [_join(cluster.gather(futures)) for futures in held]
        cluster.check(workers)  # what Dask computed again in the meantime may be in another order
        cluster.release([future for futures in (partitions, *held) for future in futures])
        return table, indexes, joined

    with Cluster() as cluster:
        table, indexes, joined = cluster.surviving(read)
        gathered = iter(joined)
        local = [next(gathered) if isinstance(each, _LAZY) else each for each in vectors]
        if indexes:
            indexes = [index for index in indexes if len(index)]
            _check_order(indexes[0].append(indexes[1:]), vectors, local)
        del indexes
        yield table, table.learn, *local


def beside(
    predicted: VectorLike, y: VectorLike, weights: WeightsLike | None
) -> tuple[pd.Series, VectorLike, WeightsLike | None]:
    """Lazy predictions with the `y` and `weights` of their rows, computed in one pass."""
    answers, local_y, local_weights = dask.compute(predicted, y, weights, traverse=False)
    _check_order(answers.index, (y, weights), (local_y, local_weights))
    return answers, local_y, local_weights


def _check_order(index: pd.Index, given: Sequence[object], local: Sequence[object]) -> None:
    """Refuse a vector whose index shows that its rows are in another order than those of X.

    It is not put in order, since two indexes that hold the same numbers need not mean the same rows.
    """
    for label, vector, values in zip(_VECTOR_NAMES, given, local, strict=False):
        if not isinstance(values, _LOCAL) or len(values) != len(index) or values.index.equals(index):
            continue
        # A lazy vector's index may start again in each partition, so it need not ascend.
        is_shuffled = isinstance(vector, _LOCAL) and not values.index.is_monotonic_increasing
        if is_shuffled or _have_same_labels(values.index, index):
            raise ValueError(
                f"The index of {label} is in another order than that of X, so their rows may not match: "
                "Dask's from_pandas sorts a frame by its index, unless sort=False. "
                f"Take {label} from the same Dask DataFrame as X, or pass an array in the order of X's rows."
            )


def _have_same_labels(first: pd.Index, second: pd.Index) -> bool:
    codes = first.append(second).factorize(use_na_sentinel=False)[0]
    return np.array_equal(np.bincount(codes[: len(first)]), np.bincount(codes[len(first) :]))


def _index_of(partition: pd.DataFrame) -> pd.Index:
    return partition.index


def lazily(
    answer: Callable[[TableLike], np.ndarray], X: dd.DataFrame, labels: np.ndarray | None = None
) -> dd.Series | dd.DataFrame:
    """`answer` for each partition: a Series, or a DataFrame whose columns are `labels`."""
    job = partial(_answer_partition, answer, labels)
    return X.map_partitions(job, meta=job(X._meta), token="fasttree-predict")


def _answer_partition(
    answer: Callable[[TableLike], np.ndarray], labels: np.ndarray | None, partition: pd.DataFrame
) -> pd.Series | pd.DataFrame:
    values = answer(partition)
    if labels is None:
        return pd.Series(values, partition.index, values.dtype)
    return pd.DataFrame(values, partition.index, labels)


def _join(partitions: list[pd.Series | pd.DataFrame]) -> pd.Series | pd.DataFrame:
    return pd.concat([each for each in partitions if len(each)] or partitions)
