from libc.stdint cimport int32_t

from ..core.cells cimport Cells
from ..core.locks cimport Locks
from ..core.memory cimport Buffer
from ..search.options cimport SplitOptions
from .binning cimport BinTable, Codes


cdef struct Block:  # the rows of one stretch of the table, node by node, and ascending within a node
    Buffer starts            # int32 by node, and one more
    Buffer rows              # int32
    Buffer targets, weights  # double; a class is its number. There are no weights if all are 1.
    bint has_weights


cdef struct NodeRows:  # a node's part of a block
    Py_ssize_t n_rows
    const int32_t* rows
    const double* targets
    const double* weights  # NULL if all are 1


cdef class RowBlocks:
    cdef Block* blocks
    cdef readonly Py_ssize_t n_blocks, n_classes
    cdef Py_ssize_t block_rows
    cdef const int32_t* table_rows
    cdef SplitOptions options
    cdef Cells cells
    cdef BinTable bins
    cdef Codes codes
    cdef Locks locks
    cdef object owners


cdef inline NodeRows rows_of(const Block* block, Py_ssize_t node) noexcept nogil:
    cdef const int32_t* starts = <int32_t*>block.starts.data + node
    cdef const double* weights = NULL
    if block.has_weights:
        weights = <double*>block.weights.data + starts[0]
    return NodeRows(
        starts[1] - starts[0], <int32_t*>block.rows.data + starts[0], <double*>block.targets.data + starts[0], weights
    )


cdef int reserve_rows(Block* block, Py_ssize_t n_rows) except -1 nogil
cdef void release_block(Block* block) noexcept nogil
