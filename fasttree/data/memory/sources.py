"""The tables that users pass, behind one interface."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard, cast

import numpy as np

from fasttree.data.limits import check_shape
from fasttree.data.memory.conversion import convert
from fasttree.data.memory.vectors import (
    CODED_KINDS,
    Vector,
    fits_a_float,
    is_from,
    read_vector,
    stored_numbers,
)
from fasttree.data.schema import NUMBER, Columns, SparseCells

if TYPE_CHECKING:
    import dask.dataframe as dd
    import pandas as pd
    from scipy.sparse import sparray


BROKEN_SPARSE = "The sparse matrix holds an index outside its shape. Build it again."
_SMALL_FRAME_CELLS = 1 << 16
_PLAIN_FLOATS = [{"float32"}, {"float64"}, {"Float32"}, {"Float64"}]
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")  # as Arrow and Dask call it
_NUMERAL = re.compile(r"[+-]?(((0|[1-9]\d*)(\.\d*)?|\.\d+)([eE][+-]?\d+)?|inf)|nan|")


class Source(NamedTuple):
    n_rows: int
    n_columns: int
    names: tuple[str, ...] | None
    column: Callable[[int], object]  # gives what `read_vector` takes
    numbers: np.ndarray | SparseCells | None = None  # all the cells, if they are one block of numbers
    numbering: tuple[int, ...] | None = None  # as in `Schema`


def open_source(X: object) -> Source:
    if isinstance(X, np.ndarray):
        return _from_matrix(X)
    if isinstance(X, Columns):
        return _from_columns(X)
    if is_from(X, "pandas", "DataFrame"):
        return _from_pandas(X)
    if is_from(X, "polars", "DataFrame"):
        return _from_frame(X, X.columns, X.to_series)
    if is_from(X, "pyarrow", "Table", "RecordBatch"):
        return _source(X.num_rows, X.num_columns, X.column_names, X.column)
    if is_from(X, "scipy.sparse", "sparray", "spmatrix"):
        return _from_sparse(X)
    if isinstance(X, Mapping):
        return _from_mapping(X)
    if isinstance(X, list | tuple):
        return _from_rows(X)
    if is_lazy(X):
        raise ValueError(
            "A Dask DataFrame can be the X of fit, predict, predict_proba, apply and score. "
            "Anywhere else, pass its compute()."
        )
    if hasattr(X, "__array__") and not hasattr(X, "columns"):
        return _from_matrix(np.asarray(X))
    if hasattr(X, "__arrow_c_stream__"):
        import pyarrow as pa

        return open_source(pa.table(X))
    advice = "Read the file with fasttree.read_table first." if isinstance(X, str | os.PathLike) else ""
    raise ValueError(
        f"X is a {type(X).__name__}, and must be an array, a list of rows, a sparse matrix, "
        f"or a pandas, Polars or Arrow table. {advice}".strip()
    )


def without_unnamed_index(source: Source) -> Source:
    """The table without the columns in which Arrow and Parquet keep a pandas index that has no name."""
    names = source.names or ()
    kept = [place for place, name in enumerate(names) if not _UNNAMED_INDEX.fullmatch(name)]
    if len(kept) == len(names):
        return source
    return _source(
        source.n_rows, len(kept), [names[place] for place in kept], lambda index: source.column(kept[index])
    )


def is_lazy(X: object) -> TypeGuard[dd.DataFrame]:
    return is_from(X, "dask.dataframe", "DataFrame")


def as_vector(values: object) -> Any:
    """A list as an array that keeps each item's type; anything else as it is."""
    return np.fromiter(values, object, len(values)) if isinstance(values, list | tuple | range) else values


def _source(
    n_rows: int,
    n_columns: int,
    names: Iterable[object] | None,
    column: Callable[[int], object],
    numbers: np.ndarray | SparseCells | None = None,
) -> Source:
    check_shape(n_rows, n_columns)
    return Source(n_rows, n_columns, None if names is None else tuple(map(str, names)), column, numbers)


def _from_pandas(X: pd.DataFrame) -> Source:
    labels = X.columns.tolist()
    named = any(isinstance(label, str | tuple) for label in labels)
    source = _from_frame(X, labels if named else None, lambda index: X.iloc[:, index])
    if not named and all(type(label) is int for label in labels) and len(set(labels)) == len(labels):
        return source._replace(numbering=tuple(labels))
    return source


def _from_frame(X: Any, names: Iterable[object] | None, column: Callable[[int], object]) -> Source:
    """A small frame of floats is copied whole, which is quicker than asking for each column."""
    n_rows, n_columns = X.shape
    if n_rows * n_columns <= _SMALL_FRAME_CELLS and {str(dtype) for dtype in set(X.dtypes)} in _PLAIN_FLOATS:
        cells = X.to_numpy()
        if cells.dtype.kind == "f":  # pandas gives objects for its own Float64
            return _source(n_rows, n_columns, names, lambda index: cells[:, index], stored_numbers(cells))
    return _source(n_rows, n_columns, names, column)


def _check_two_dimensions(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X has the shape {shape}, and must be 2D: rows by columns. Reshape your data: "
            "X.reshape(-1, 1) is one column, and X.reshape(1, -1) or [row] is one row."
        )


def _from_matrix(X: np.ndarray) -> Source:
    if X.dtype.names and X.ndim == 1:
        return _from_mapping({name: X[name] for name in X.dtype.names})
    _check_two_dimensions(X.shape)
    n_rows, n_columns = X.shape
    check_shape(n_rows, n_columns)
    if is_from(X, "numpy.ma", "MaskedArray"):
        return Source(n_rows, n_columns, None, lambda index: X[:, index])
    X = np.asarray(X)
    if X.dtype.kind in "US":
        return Source(n_rows, n_columns, None, lambda index: _restore_numbers(X[:, index]))
    numbers = stored_numbers(X) if X.dtype.kind in "biuf" and fits_a_float(X) else None
    cells = X if numbers is None else numbers
    return Source(n_rows, n_columns, None, lambda index: cells[:, index], numbers)


def _restore_numbers(texts: np.ndarray) -> Vector:
    """NumPy turns numbers into text when an array holds both, so a column of numerals was one of numbers."""
    vector = read_vector(texts, "X")
    if vector.type.kind in CODED_KINDS and all(map(_NUMERAL.fullmatch, map(str, vector.type.categories))):
        return Vector(NUMBER, convert(vector, NUMBER, "X"))
    return vector


def _from_rows(rows: Sequence[Any]) -> Source:
    if rows and all(isinstance(row, Mapping) for row in rows):
        names = dict.fromkeys(name for row in rows for name in row)
        return _from_mapping({name: [row.get(name) for row in rows] for name in names})
    if any(row_type.__name__ == "MaskedArray" for row_type in set(map(type, rows))):
        rows = [list(row) if np.ma.isMaskedArray(row) else row for row in rows]  # or NumPy drops the masks
        return _from_matrix(np.array(rows, object))
    try:
        matrix = np.array(rows)
    except ValueError:
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
        for row, length in enumerate(lengths):
            if length != lengths[0]:
                raise ValueError(
                    f"Row {row} of X has {length} cells and row 0 has {lengths[0]}. Use None for a blank."
                ) from None
        return _from_matrix(np.array(rows, object))
    # NumPy would turn numbers beside text into text, and round large integers beside floats.
    is_exact = matrix.dtype.kind in "biu" or (matrix.dtype.kind == "f" and not (abs(matrix) >= 2**53).any())
    return _from_matrix(matrix if is_exact else np.array(rows, object))


def _from_mapping(columns: Mapping[Hashable, object]) -> Source:
    vectors = [as_vector(values) for values in columns.values()]
    for name, vector in zip(columns, vectors, strict=True):
        if isinstance(vector, str) or not hasattr(vector, "__len__") or getattr(vector, "ndim", 1) != 1:
            raise ValueError(f"Column {name!r} of X must be a list of cells. For one row, pass [row].")
        if len(vector) != len(vectors[0]):
            raise ValueError(f"Column {name!r} has {len(vector)} rows, and the first has {len(vectors[0])}.")
    return _source(len(vectors[0]) if vectors else 0, len(vectors), columns, vectors.__getitem__)


def checked_sparse_copy(X: sparray) -> sparray:
    """A copy that the caller cannot change. SciPy's conversions trust the indices, as the kernels do."""
    try:
        matrix = X.copy()  # which checks the indices of the COO format
        if hasattr(matrix, "indptr"):
            matrix.check_format(full_check=True)
            if (matrix.indptr[1:] < matrix.indptr[:-1]).any():  # which SciPy skips if the last is 0
                raise ValueError
    except ValueError as error:
        raise ValueError(BROKEN_SPARSE) from error
    return matrix


def _from_sparse(X: sparray) -> Source:
    _check_two_dimensions(X.shape)
    check_shape(*X.shape)
    if X.dtype.kind == "c":
        read_vector(np.empty(0, X.dtype), "X")
    matrix = checked_sparse_copy(X).tocsc()
    matrix.sum_duplicates()
    if not matrix.data.all():
        matrix.eliminate_zeros()
    if not fits_a_float(matrix.data):
        raise ValueError("The sparse matrix holds whole numbers beyond 2^53. Pass it as a dense array.")
    cells = SparseCells(
        np.ascontiguousarray(matrix.indptr, np.int64),
        np.ascontiguousarray(matrix.indices, np.int32),
        np.ascontiguousarray(matrix.data, np.float64),
    )
    return Source(X.shape[0], X.shape[1], None, lambda index: cells.dense_column(index, X.shape[0]), cells)


def _from_columns(X: Columns) -> Source:
    cells, types = X.cells, X.schema.types

    def column(index: int) -> Vector:
        return Vector(types[index], X.column(index))

    is_block = type(cells) is not tuple and not any(X.schema.kinds)
    return _source(
        X.n_rows,
        len(types),
        X.schema.names,
        column,
        cast("np.ndarray | SparseCells", cells) if is_block else None,
    )
