from libc.stdint cimport int32_t

from .frontier cimport Level
from .lane cimport Lane
from .memory cimport Buffer


cdef struct PartitionScratch:
    Buffer runs, spare, source, tallies


cdef int start_positions(Lane* lane, const int32_t* order, Py_ssize_t n_blank, const Level* root) except -1 nogil
cdef int partition_lane(Lane* lane, const Level* level, PartitionScratch* scratch) except -1 nogil
cdef void release_partition_scratch(PartitionScratch* scratch) noexcept nogil
