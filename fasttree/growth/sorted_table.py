"""A table with every column in the form that growth needs. The sorting is paid here, once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fasttree._kernels.core.cells import Cells
from fasttree._kernels.sort.encode import encode_columns
from fasttree._kernels.sort.presort import digest_columns, sort_columns
from fasttree.data.schema import Columns, SparseCells
from fasttree.data.threads import map_on_threads
from fasttree.model.ragged import even_slices

MAX_BINS = 256
_ROWS_PER_BIN = 8  # with fewer, counting is no quicker than scanning the rows
_TRIAL_ROWS = 2048
_CELLS_PER_THREAD = 1 << 16
_CELLS_PER_SORT = 1 << 23  # between such batches, Ctrl-C is noticed


@dataclass(frozen=True, eq=False, repr=False)
class SortedTable:
    """Presorted columns.

    A column of few distinct values has a byte code for each row, for histograms. Any other has its rows in
    sorted order; a sparse one lists only the rows that are not zero.
    """

    columns: Columns
    n_bins: np.ndarray  # int32 by column; 0 for a presorted one
    starts: np.ndarray  # int64 by column: its row in `codes` and `keys`, or where it starts in `order`
    codes: np.ndarray  # uint8 [coded column, row]
    keys: np.ndarray  # uint64 [coded column, code]
    order: np.ndarray  # int32
    n_blank: np.ndarray  # int32 by presorted column

    @property
    def cells(self) -> Cells:
        return self.columns.for_kernels()


def sort_table(columns: Columns, n_threads: int = 1, max_bins: int | None = None) -> SortedTable:
    """`max_bins` overrides which columns are coded."""
    cells = columns.for_kernels()
    n_bins, n_blank = np.zeros((2, cells.n_columns), np.int32)
    if isinstance(columns.cells, SparseCells):
        coded, codes, keys = np.empty(0, np.intp), np.empty((0, 0), np.uint8), np.empty((0, 0), np.uint64)
        lengths = np.diff(columns.cells.starts)
    else:
        max_bins = min(MAX_BINS, cells.n_rows // _ROWS_PER_BIN + 2) if max_bins is None else max_bins
        coded, codes, keys = _encode(cells, max_bins, n_bins, n_threads)
        lengths = (n_bins == 0) * np.int64(cells.n_rows)
    ends = lengths.cumsum()
    starts, order = ends - lengths, np.empty(ends[-1], np.int32)
    starts[coded] = np.where(n_bins[coded], np.arange(len(coded)), starts[coded])

    presorted, rounded = lengths.nonzero()[0], np.zeros(cells.n_columns, np.uint8)
    n_parts = count_parts(len(presorted), len(order), n_threads)
    map_on_threads(
        lambda part: digest_columns(cells, presorted[part], starts, order, rounded),
        even_slices(len(presorted), n_parts),
        n_parts,
    )
    map_on_threads(
        lambda part: sort_columns(cells, presorted[part], starts, order, rounded, n_blank),
        even_slices(len(presorted), n_parts * (1 + len(order) // n_parts // _CELLS_PER_SORT)),
        n_parts,
    )
    return SortedTable(columns, n_bins, starts, codes, keys, order, n_blank)


def count_parts(n_columns: int, n_cells: int, n_threads: int) -> int:
    """How many threads some columns can keep busy."""
    return max(1, min(n_threads, n_columns, n_cells // _CELLS_PER_THREAD))


def _encode(
    cells: Cells, max_bins: int, n_bins: np.ndarray, n_threads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Code the columns of at most `max_bins` values, and fill in `n_bins`."""

    def encode(columns: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        codes, keys = (
            np.empty((len(columns), n_rows), np.uint8),
            np.empty((len(columns), MAX_BINS), np.uint64),
        )
        n_parts = count_parts(len(columns), codes.size, n_threads)
        map_on_threads(
            lambda part: encode_columns(cells, columns[part], max_bins, codes[part], keys[part], n_bins),
            even_slices(len(columns), n_parts),
            n_parts,
        )
        return columns, codes, keys

    if cells.n_rows <= 4 * _TRIAL_ROWS:
        return encode(np.arange(cells.n_columns), cells.n_rows)
    # The first rows rule out most columns of many values, before any memory is set aside for them.
    encode(np.arange(cells.n_columns), _TRIAL_ROWS)
    return encode(n_bins.nonzero()[0], cells.n_rows)
