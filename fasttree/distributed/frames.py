"""Dask's DataFrames and Series, going into a fit and coming out of a prediction."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from fasttree.data.inputs import ColumnChoice, TableLike, VectorLike, Vectors, WeightsLike
from fasttree.data.spread import is_long
from fasttree.distributed.cluster import Cluster, Result
from fasttree.distributed.groups import Groups
from fasttree.distributed.parts import survey_of, type_part
from fasttree.distributed.source import ClusterSource

_LAZY = dd.Series | dd.DataFrame
_LOCAL = pd.Series | pd.DataFrame


def fit_frame(
    X: dd.DataFrame,
    categorical_features: ColumnChoice | None,
    vectors: Vectors,
    needs_whole_target: bool,
    job: Callable[[ClusterSource, Vectors], Result],
) -> Result:
    """Run `job` with `X` on the workers. Its `vectors` stay beside it, if they are long and divided alike."""
    lazy = {name: vector for name, vector in vectors._asdict().items() if isinstance(vector, _LAZY)}
    may_stay = not needs_whole_target and all(each is None or isinstance(each, dd.Series) for each in vectors)
    checksums: list[int] = []  # of the first attempt

    def place(cluster: Cluster, workers: list[str]) -> tuple[ClusterSource, Vectors]:
        # Computed together, so that they share one reading of a file and one order after a shuffle.
        partitions, *held = cluster.partitions([X, *lazy.values()])
        parts = cluster.map(type_part, partitions, categorical_features=categorical_features)
        surveys = cluster.ask(survey_of, parts)
        stays = (
            may_stay
            and is_long(sum(survey.n_rows for survey in surveys))
            and all(len(futures) == len(partitions) for futures in held)
            and all(cluster.ask(_have_same_index, partitions, *held))
        )
        given = vectors
        if not stays:
            given = vectors._replace(
                **{name: _join(cluster.gather(each)) for name, each in zip(lazy, held, strict=True)}
            )
            if any(isinstance(vector, _LOCAL) for vector in given):
                _check_order(_join(cluster.ask(_without_columns, partitions)).index, vectors, given)
        cluster.check(workers)  # what Dask computed again in the meantime may be in another order
        cluster.release(partitions)
        checksums[:] = checksums or [survey.checksum for survey in surveys]
        groups = Groups(cluster, workers, parts, surveys, checksums, held if stays else [])
        cluster.check(workers)
        cluster.release([future for futures in (parts, *held) for future in futures])
        if stays:
            kept: dict[str, Any] = dict(zip(lazy, groups.vectors, strict=True))
            for name, series in lazy.items():
                kept[name].name = series.name
            given = vectors._replace(**kept)
        return ClusterSource(groups), given

    def attempt(workers: list[str]) -> Result:
        with Cluster() as cluster:
            return job(*place(cluster, workers))

    return Cluster().surviving(attempt)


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
    for label, vector, values in zip(Vectors._fields, given, local, strict=False):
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


def _without_columns(partition: pd.DataFrame) -> pd.DataFrame:
    return partition.iloc[:, :0]


def _have_same_index(partition: pd.DataFrame, *vectors: pd.Series) -> bool:
    return all(vector.index.equals(partition.index) for vector in vectors)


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
