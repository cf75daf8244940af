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
from fasttree.estimators.descriptions import documented
from fasttree.estimators.fitted import TableOrPrepared
from fasttree.estimators.parameters import OPTIONS, check_option
from fasttree.growth.table import Table
from fasttree.learning.ranking import ColumnRank, impurity_of, rank


@documented
def prepare(
    X: TableOrPrepared, categorical_features: ColumnChoice | None = None, n_jobs: int | None = None
) -> Table:
    """Type and sort a table once, for many fits.

    Parameters
    ----------
    $X
    $categorical_features
    $n_jobs

    Returns
    -------
    prepared table
        An immutable, picklable copy, which every `fit` and `predict` takes in place of `X`.

    Examples
    --------
    $table
    >>> table = fasttree.prepare(X)
    >>> [fasttree.CARTClassifier(max_depth=n).fit(table, y).get_n_leaves() for n in (1, 2)]
    [2, 3]
    """
    check_option("n_jobs", n_jobs, OPTIONS["n_jobs"])
    if isinstance(X, Table) and categorical_features is None:
        return X
    n_threads = count_threads(n_jobs)
    columns = as_columns(X.columns if isinstance(X, Table) else X, categorical_features, n_threads)
    # The cells may be the caller's own, and a later change to them would contradict the sorted order.
    return Table(replace(columns, cells=copy.deepcopy(columns.cells))).frozen().prepared(n_threads)


@documented
def entropy(y: VectorLike, sample_weight: WeightsLike | None = None) -> float:
    """The entropy of the classes in `y`, in bits.

    Parameters
    ----------
    $y
    $sample_weight

    Examples
    --------
    >>> import fasttree
    >>> fasttree.entropy(["no", "no", "yes", "yes"])
    1.0
    """
    return impurity_of(_class_target(y, sample_weight), "entropy")


@documented
def gini(y: VectorLike, sample_weight: WeightsLike | None = None) -> float:
    """The Gini impurity of the classes in `y`.

    Parameters
    ----------
    $y
    $sample_weight

    Examples
    --------
    >>> import fasttree
    >>> fasttree.gini(["no", "no", "yes", "yes"])
    0.5
    """
    return impurity_of(_class_target(y, sample_weight), "gini")


@documented
def rank_columns(
    X: TableOrPrepared,
    y: VectorLike,
    sample_weight: WeightsLike | None = None,
    categorical_features: ColumnChoice | None = None,
) -> list[ColumnRank]:
    """How much each column alone tells about the classes in `y`.

    Parameters
    ----------
    $X
    $y
    $sample_weight
    $categorical_features

    Returns
    -------
    list of ColumnRank
        One for each column, best gain first.

    Examples
    --------
    $table
    >>> [(rank.column, round(rank.gain, 3)) for rank in fasttree.rank_columns(X, y)]
    [('age', 0.459), ('plan', 0.459)]
    """
    columns = as_columns(X.columns if isinstance(X, Table) else X, categorical_features)
    target = _class_target(y, sample_weight, columns.n_rows)
    check_classes(target.n_classes, columns.schema)
    return rank(columns, target)


def _class_target(y: VectorLike, sample_weight: WeightsLike | None, n_rows: int | None = None) -> Target:
    classes, codes = read_classes(one_column(y, n_rows)[0])
    return Target(codes, len(classes), read_weights(sample_weight, len(codes)))
