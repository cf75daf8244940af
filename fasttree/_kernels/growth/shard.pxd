from ..core.memory cimport Buffer
from .frontier cimport Frontier
from .column_state cimport ColumnState
from .draws cimport Draw
from .partition cimport PartitionScratch
from ..search.column_search cimport ColumnSearch
from ..search.options cimport SplitOptions


cdef class Shard:
    cdef ColumnState* states
    cdef Py_ssize_t n_states
    cdef Frontier frontier  # the one that the columns are at
    cdef ColumnSearch work
    cdef PartitionScratch partitioning
    cdef Buffer prospects, trials, queues
    cdef Py_ssize_t n_trials
    cdef object table, positions, directions

    cdef const ColumnState* state_of(self, Py_ssize_t column) noexcept nogil
    cdef int list_trials(self, const ColumnState* state, const Draw* drawn) except -1 nogil
    cdef void bound_trials(self, SplitOptions options, Py_ssize_t first, Py_ssize_t last) noexcept nogil
    cdef int try_favourites(self, SplitOptions options, Py_ssize_t first_node, Py_ssize_t last_node) except -1 nogil
    cdef int run_trials(self, SplitOptions options, Py_ssize_t first, Py_ssize_t last) except -1 nogil
    cdef int run_by_blocks(self, SplitOptions options, bint has_peaks) except -1 nogil
