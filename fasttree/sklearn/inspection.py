"""Partial dependence on an Arrow table, which scikit-learn's own function cannot copy or write to."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch

from fasttree.data.inputs import TableLike
from fasttree.data.memory.columns import find_columns
from fasttree.data.memory.vectors import CODED_KINDS
from fasttree.estimators.fitted import FittedTree

if TYPE_CHECKING:
    import pandas as pd


def partial_dependence(
    estimator: BaseEstimator | FittedTree,
    X: TableLike,
    features: Sequence[int | str] | int | str,
    *,
    percentiles: tuple[float, float] = (0.05, 0.95),
    grid_resolution: int = 100,
    **options: Any,
) -> Bunch:
    """`sklearn.inspection.partial_dependence`, for a table as `read_table` gives it.

    The columns in `features` may hold whole numbers, categories, times and blanks. The grid is made of the
    known values: every category, or at most `grid_resolution` numbers or times between the `percentiles`.
    The other parameters and the result are scikit-learn's. It needs pandas, and scikit-learn 1.7.

    Examples
    --------
    >>> import fasttree.sklearn
    >>> import pyarrow as pa
    >>> X = pa.table({"plan": ["a", "a", "b", None]})
    >>> model = fasttree.CARTRegressor().fit(X, [1, 3, 10, 10])
    >>> fasttree.sklearn.partial_dependence(model, X, ["plan"]).average
    array([[ 2., 10.]])
    """
    import pandas as pd
    import pyarrow as pa
    from sklearn import inspection

    options |= {"percentiles": percentiles, "grid_resolution": grid_resolution}
    if isinstance(X, pd.DataFrame):
        frame = X.copy(deep=False)
    elif hasattr(X, "__arrow_c_stream__"):
        frame = pa.table(X).to_pandas(date_as_object=False)
    else:
        return inspection.partial_dependence(estimator, X, features, **options)
    features = np.atleast_1d(np.array(features, object)).tolist()
    declared = _categorical_columns(estimator, frame, options.pop("categorical_features", None))
    grids, categorical = dict(options.pop("custom_values", None) or {}), []
    for feature in features:
        place = find_columns([feature], frame.columns.tolist())[0] if isinstance(feature, str) else feature
        column = frame.iloc[:, place]
        if column.name in declared or column.dtype.kind not in "iufmM":
            categorical.append(place)
            grids.setdefault(feature, column.dropna().drop_duplicates().sort_values().to_numpy())
        else:
            if column.dtype.kind in "iuf":
                frame[column.name] = column = column.astype(np.float64)
            grids.setdefault(feature, _grid(column.dropna(), percentiles, grid_resolution))
    # As objects, since scikit-learn puts the columns' grids in one array, where each must keep its type.
    options["custom_values"] = {feature: pd.Series(grids[feature], dtype=object) for feature in features}
    found = inspection.partial_dependence(
        estimator, frame, features, categorical_features=categorical or None, **options
    )
    found["grid_values"] = [np.asarray(grids[feature]) for feature in features]
    return found


def _categorical_columns(estimator: object, frame: pd.DataFrame, named: Sequence | None) -> set[object]:
    """The names of those that the caller or the model takes for categories."""
    names = set()
    if named is not None:
        names = set(named if np.asarray(named).dtype.kind in "OU" else frame.columns[named])
    if isinstance(estimator, FittedTree):
        schema = estimator.schema_
        pairs = zip(schema.names or frame.columns, schema.types, strict=False)
        names |= {name for name, column_type in pairs if column_type.kind in CODED_KINDS}
    return names


def _grid(known: pd.Series, percentiles: tuple[float, float], resolution: int) -> np.ndarray:
    from scipy.stats.mstats import mquantiles

    if known.nunique() < resolution:
        return known.drop_duplicates().sort_values().to_numpy()
    if known.dtype.kind in "mM":
        return known.quantile(np.linspace(*percentiles, resolution), "nearest").unique().to_numpy()
    low, high = mquantiles(known[np.isfinite(known)], percentiles)  # the quantiles that scikit-learn uses
    return np.linspace(low, high, resolution)
