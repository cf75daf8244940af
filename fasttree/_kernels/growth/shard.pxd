from .frontier cimport Frontier
from .column_state cimport ColumnState
from .partition cimport PartitionScratch
from ..search.column_search cimport ColumnSearch


cdef class Shard:
    cdef ColumnState* states
    cdef Py_ssize_t n_states
    cdef Frontier frontier  # the one that the columns are at
    cdef ColumnSearch work
    cdef PartitionScratch partitioning
    cdef object table, positions, directions

    cdef const ColumnState* state_of(self, Py_ssize_t column) noexcept nogil
