# A lane is one column as a shard holds it while a tree grows.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from .cells cimport Column
from .memory cimport Buffer


cdef struct Run:  # a lane's part of one open node. A node in which the column is constant has none.
    int32_t node
    int32_t n_known, n_blank  # how many positions it lists
    bint is_constant
    int64_t start             # in `positions`; or in `counts`, where -1 means that it has none


cdef struct Lane:
    const Column* column
    int32_t index
    Buffer runs               # ascending by node
    Py_ssize_t n_runs
    # A presorted column:
    int32_t* positions
    Py_ssize_t capacity
    Buffer grown_positions    # what `positions` points to once shared rows have outgrown its first home
    # A column of byte codes:
    const uint8_t* codes      # by row; NULL for a presorted column
    const uint64_t* keys      # by code
    Py_ssize_t n_bins
    Buffer counts             # [bin, label] for each large node, kept for its children to subtract from


cdef inline Run* runs_of(const Lane* lane) noexcept nogil:
    return <Run*>lane.runs.data


cdef inline const Run* find_run(const Lane* lane, Py_ssize_t node) noexcept nogil:
    cdef Py_ssize_t first = 0, last = lane.n_runs, middle
    while first < last:
        middle = (first + last) >> 1
        if runs_of(lane)[middle].node < node:
            first = middle + 1
        else:
            last = middle
    return runs_of(lane) + first if first < lane.n_runs and runs_of(lane)[first].node == node else NULL


cdef inline void swap_buffers(Buffer* first, Buffer* second) noexcept nogil:
    first[0], second[0] = second[0], first[0]
