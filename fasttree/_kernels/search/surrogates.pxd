from libc.stdint cimport int32_t

from .candidates cimport Candidate
from ..growth.column_state cimport ColumnState
from .column_search cimport ColumnSearch


cdef int search_surrogates(
    ColumnSearch* search, const ColumnState* states, Py_ssize_t n_states, const Candidate* splits, Py_ssize_t n_splits,
    const int32_t* routes, Py_ssize_t n_kept,
) except -1 nogil
