from libc.stdint cimport int32_t

from .candidates cimport Candidate
from .lane cimport Lane
from .search cimport Search


cdef int search_surrogates(
    Search* search, const Lane* lanes, Py_ssize_t n_lanes, const Candidate* splits, Py_ssize_t n_splits,
    const int32_t* routes, Py_ssize_t n_kept,
) except -1 nogil
