from .frontier cimport Frontier
from .lane cimport Lane
from .partition cimport PartitionScratch
from .search cimport Search


cdef class Shard:
    cdef Lane* lanes
    cdef Py_ssize_t n_lanes
    cdef Frontier frontier  # the one that the lanes are at
    cdef Search work
    cdef PartitionScratch partitioning
    cdef object table, positions, directions

    cdef const Lane* lane_of(self, Py_ssize_t column) noexcept nogil
