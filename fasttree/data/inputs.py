"""The types of what users pass. They are told by their methods, so that no library has to be imported."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np


class SupportsArray(Protocol):
    """An array, series or frame of NumPy, pandas, Polars or Dask."""

    def __array__(self) -> object: ...


class ArrowStream(Protocol):
    """A table or a column of Arrow, or a DuckDB relation."""

    def __arrow_c_stream__(self) -> object: ...


class SparseMatrix(Protocol):
    """A sparse matrix or array of SciPy."""

    def tocsc(self) -> object: ...


Label = Hashable
PathLike = str | os.PathLike[str]
VectorLike = SupportsArray | ArrowStream | Sequence[object]
WeightsLike = VectorLike | float
# A mapping's type must match its keys' type exactly, and columns have names of every type.
TableLike = SupportsArray | ArrowStream | SparseMatrix | Sequence[Iterable[object]] | Mapping[Any, VectorLike]
RowLike = TableLike | Sequence[object] | Mapping[str, object]
ColumnChoice = str | Iterable[str | int | np.integer | np.bool_]


class Vectors(NamedTuple):
    """What `fit` is given for each row, beside the table."""

    y: VectorLike
    sample_weight: WeightsLike | None
    groups: VectorLike | None
    times: VectorLike | None
