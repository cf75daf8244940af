# One column as a shard holds it while a tree grows.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ..core.cells cimport Column
from ..core.memory cimport Buffer


cdef struct Segment:  # a column's part of one open node. A node in which the column is constant has none.
    int32_t node
    int32_t n_known, n_blank  # how many positions it lists
    bint is_constant
    int64_t start             # in `positions`; or in `counts`, where -1 means that it has none


cdef struct ColumnState:
    const Column* column
    int32_t index
    Buffer segments               # ascending by node
    Py_ssize_t n_segments
    # A presorted column:
    int32_t* positions
    Py_ssize_t capacity
    Buffer grown_positions    # what `positions` points to once shared rows have outgrown its first home
    # A column of byte codes:
    const uint8_t* codes      # by row; NULL for a presorted column
    const uint64_t* keys      # by code
    Py_ssize_t n_bins
    Buffer counts             # [bin, label] for each large node, kept for its children to subtract from


cdef inline Segment* segments_of(const ColumnState* state) noexcept nogil:
    return <Segment*>state.segments.data


cdef inline const Segment* find_segment(const ColumnState* state, Py_ssize_t node) noexcept nogil:
    cdef const Segment* first = segments_of(state)
    cdef Py_ssize_t half, count = state.n_segments
    while count > 1:
        half = count >> 1
        first += half * (first[half].node <= node)  # arithmetic, since a jump here could not be predicted
        count -= half
    return first if count and first.node == node else NULL
