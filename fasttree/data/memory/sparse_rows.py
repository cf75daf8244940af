"""A sparse matrix read row by row, which prediction prefers to the columns that growth needs."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fasttree.data.memory.sources import BROKEN_SPARSE, checked_sparse_copy
from fasttree.data.memory.vectors import fits_a_float, is_from
from fasttree.data.schema import Schema

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class SparseRows(NamedTuple):
    matrix: csr_array

    @property
    def n_rows(self) -> int:
        return int(self.matrix.shape[0])

    def part(self, first: int, n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each of some rows starts, and the columns and values of their stored cells."""
        # The indices are copied before they are checked, since the caller can still change its own.
        starts = self.matrix.indptr[first : first + n_rows + 1].astype(np.int64)
        columns = self.matrix.indices[starts[0] : starts[-1]].copy()
        values = self.matrix.data[starts[0] : starts[-1]]
        starts -= starts[0]
        is_whole = len(starts) == n_rows + 1 and len(columns) == len(values) == starts[-1]
        if not (is_whole and (starts[1:] >= starts[:-1]).all()) or (
            len(columns) and not 0 <= columns.min() <= columns.max() < self.matrix.shape[1]
        ):
            raise ValueError(BROKEN_SPARSE)
        return starts, np.ascontiguousarray(columns, np.int32), np.ascontiguousarray(values, np.float64)


def as_sparse_rows(X: object, schema: Schema) -> SparseRows | None:
    """`X`, if it is a sparse matrix of plain numbers that conforms to `schema` as it stands."""
    if not is_from(X, "scipy.sparse", "sparray", "spmatrix") or X.shape[1:] != (len(schema.types),):
        return None
    if schema.kinds.count(0) < len(schema.types) or X.dtype.kind not in "biuf":
        return None
    matrix = X if X.format == "csr" else checked_sparse_copy(X).tocsr()
    return SparseRows(matrix) if fits_a_float(matrix.data) else None
