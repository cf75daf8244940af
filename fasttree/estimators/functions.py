"""The public functions that work on a table without fitting a model."""

from __future__ import annotations

import copy
from dataclasses import replace

from fasttree.data.inputs import ColumnChoice, VectorLike, WeightsLike
from fasttree.data.limits import check_classes
from fasttree.data.memory.columns import as_columns
from fasttree.data.memory.target import one_column, read_classes, read_weights
from fasttree.data.schema import Target
from fasttree.data.threads import count_threads
from fasttree.estimators.fitted import TableOrPrepared
from fasttree.estimators.parameters import OPTIONS, check_option
from fasttree.growth.table import Table, presort
from fasttree.learning.ranking import ColumnRank, impurity_of, rank


def prepare(
    X: TableOrPrepared, categorical_features: ColumnChoice | None = None, n_jobs: int | None = None
) -> Table:
    """Sort a table once, for many fits. Every `fit` and `predict` takes the result in place of `X`."""
    check_option("n_jobs", n_jobs, OPTIONS["n_jobs"])
    if isinstance(X, Table) and categorical_features is None:
        return X
    n_threads = count_threads(n_jobs)
    columns = as_columns(X.columns if isinstance(X, Table) else X, categorical_features, n_threads)
    # The cells may be the caller's own, and a later change to them would contradict the sorted order.
    return presort(replace(columns, cells=copy.deepcopy(columns.cells)), n_threads)


def entropy(y: VectorLike, sample_weight: WeightsLike | None = None) -> float:
    """The entropy of the classes in `y`, in bits."""
    return impurity_of(_class_target(y, sample_weight), "entropy")


def gini(y: VectorLike, sample_weight: WeightsLike | None = None) -> float:
    """The Gini impurity of the classes in `y`."""
    return impurity_of(_class_target(y, sample_weight), "gini")


def rank_columns(
    X: TableOrPrepared,
    y: VectorLike,
    sample_weight: WeightsLike | None = None,
    categorical_features: ColumnChoice | None = None,
) -> list[ColumnRank]:
    """How much each column alone tells about the classes in `y`, best gain first."""
    columns = as_columns(X.columns if isinstance(X, Table) else X, categorical_features)
    target = _class_target(y, sample_weight, columns.n_rows)
    check_classes(target.n_classes, columns.schema)
    return rank(columns, target)


def _class_target(y: VectorLike, sample_weight: WeightsLike | None, n_rows: int | None = None) -> Target:
    classes, codes = read_classes(one_column(y, n_rows)[0])
    return Target(codes, len(classes), read_weights(sample_weight, len(codes)))
