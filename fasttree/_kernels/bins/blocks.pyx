"""A binned table's rows as one tree divides them.

The rows are cut into blocks that fit the cache, and each block keeps its own rows sorted by node. So blocks are
divided independently, on any thread or machine. The codes never move, and many trees can share them.
"""

import numpy as np

cimport numpy as cnp
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from libc.math cimport INFINITY, fabs, rint
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from ..core.arrays cimport items_of
from ..core.locks cimport free_locks, make_locks
from ..core.memory cimport release, reserve
from .binning cimport table_of

cnp.import_array()


cdef int reserve_rows(Block* block, Py_ssize_t n_rows) except -1 nogil:
    reserve(&block.rows, n_rows * sizeof(int32_t))
    reserve(&block.targets, n_rows * sizeof(double))
    if block.has_weights:
        reserve(&block.weights, n_rows * sizeof(double))
    return 0


cdef void release_block(Block* block) noexcept nogil:
    release(&block.starts)
    release(&block.rows)
    release(&block.targets)
    release(&block.weights)


cdef class RowBlocks:
    """The rows of a BinnedTable, which may be only the `table_rows` of the whole. `fill` each block first."""

    def __init__(
        self, table, SplitOptions options not None, Py_ssize_t n_classes, table_rows, Py_ssize_t block_rows
    ):
        self.cells, self.options, self.bins = table.cells, options, table_of(table.bins)
        self.owners = table, table_rows
        self.n_classes, self.block_rows = n_classes, block_rows
        if table_rows is not None:
            self.table_rows = <int32_t*>items_of(table_rows, 4, self.cells.n_rows)
        self.codes.n_rows, self.codes.row_size = table.by_row.shape
        self.codes.by_row = <uint8_t*>items_of(table.by_row, 1, self.cells.n_rows * self.cells.n_columns)
        self.codes.by_column = <uint8_t*>items_of(table.by_column, 1, self.cells.n_rows * self.cells.n_columns)
        make_locks(&self.locks)
        cdef Py_ssize_t n_blocks = (self.cells.n_rows + block_rows - 1) // block_rows
        self.blocks = <Block*>PyMem_Calloc(n_blocks + 1, sizeof(Block))
        if self.blocks == NULL:
            raise MemoryError
        self.n_blocks = n_blocks

    def __dealloc__(self):
        cdef Py_ssize_t index
        for index in range(self.n_blocks):
            release_block(&self.blocks[index])
        PyMem_Free(self.blocks)
        free_locks(&self.locks)

    def fill(self, values, weights, bint has_weights, Py_ssize_t first_block, Py_ssize_t last_block):
        """Put the rows of weight above 0 in the root. `has_weights` if any in the whole table is neither 0 nor 1.

        Returns their number, and then the most of: minus the target, the target, the weight, and a fraction.
        """
        cdef Py_ssize_t index, row, first, last, n_kept, n_all = 0, n_rows = self.cells.n_rows
        cdef const int32_t* labels = <int32_t*>items_of(values, 4, n_rows) if self.n_classes else NULL
        cdef const double* targets = NULL if self.n_classes else <double*>items_of(values, 8, n_rows)
        cdef const double* weight = NULL if weights is None else <double*>items_of(weights, 8, n_rows)
        cdef double target, lowest = INFINITY, highest = -INFINITY, heaviest = not has_weights
        cdef bint has_fraction = False
        cdef Block* block
        with nogil:
            for index in range(first_block, last_block):
                block, first, n_kept = &self.blocks[index], index * self.block_rows, 0
                last = min(first + self.block_rows, n_rows)
                block.has_weights = has_weights
                reserve_rows(block, last - first)
                for row in range(first, last):
                    (<int32_t*>block.rows.data)[n_kept] = row
                    (<double*>block.targets.data)[n_kept] = targets[row] if labels == NULL else labels[row]
                    if block.has_weights:
                        (<double*>block.weights.data)[n_kept] = weight[row]
                        heaviest = max(heaviest, weight[row])
                    n_kept += weight == NULL or weight[row] != 0
                reserve(&block.starts, 2 * sizeof(int32_t))
                (<int32_t*>block.starts.data)[0], (<int32_t*>block.starts.data)[1] = 0, n_kept
                n_all += n_kept
                if labels == NULL:
                    for row in range(n_kept):
                        target = (<double*>block.targets.data)[row]
                        lowest, highest = min(lowest, target), max(highest, target)
                        has_fraction = has_fraction or not (rint(target) == target and fabs(target) < 9e15)
        return n_all, np.array([-lowest, highest, heaviest, has_fraction])

    def take(self, const Py_ssize_t[::1] nodes):
        """The rows of some nodes, end to end; their weights, or None if all are 1; and each node's number of them."""
        cdef Py_ssize_t index, block, n_taken = 0
        cdef bint has_weights = self.blocks.has_weights
        cdef NodeRows own
        counts = np.zeros(nodes.shape[0], np.intp)
        cdef Py_ssize_t[::1] count = counts
        for block in range(self.n_blocks):
            for index in range(nodes.shape[0]):
                count[index] += rows_of(&self.blocks[block], nodes[index]).n_rows
        rows, weights = np.empty(counts.sum(), np.int32), np.empty(counts.sum()) if has_weights else None
        cdef int32_t* row = <int32_t*>items_of(rows, 4, 0)
        cdef double* weight = <double*>items_of(weights, 8, 0) if has_weights else NULL
        with nogil:
            for index in range(nodes.shape[0]):
                for block in range(self.n_blocks):
                    own = rows_of(&self.blocks[block], nodes[index])
                    memcpy(row + n_taken, own.rows, own.n_rows * sizeof(int32_t))
                    if own.weights != NULL:
                        memcpy(weight + n_taken, own.weights, own.n_rows * sizeof(double))
                    n_taken += own.n_rows
        return rows, weights, counts
