cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from ..core.cells cimport CATEGORY, Column, code_at, key_at, number_key
from ..core.routing cimport SplitRule


cdef enum:
    SHARED = -1  # as in model/tree.py


cdef inline uint64_t tested_key(const Column* column, Py_ssize_t row) noexcept nogil:
    """A cell's key. A category that training never saw has one that no split lists."""
    if column.kind == CATEGORY and code_at(column, row) != -1:
        return number_key(code_at(column, row))
    return key_at(column, row)


@cython.final
cdef class SplitTests:
    cdef const int32_t[::1] column, category_code, category_branch, term_column
    cdef const double[::1] threshold, term_coefficient, term_fill
    cdef const int64_t[::1] integer_threshold, category_start, term_start
    cdef const uint8_t[::1] flipped

    cdef SplitRule rule_of(self, Py_ssize_t split, const Column* column) noexcept nogil
    cdef inline uint64_t key_of(self, Py_ssize_t split, const Column* columns, Py_ssize_t row) noexcept nogil
    cdef inline int32_t test(self, Py_ssize_t split, const Column* columns, Py_ssize_t row) noexcept nogil
    cdef double weighted_sum(self, Py_ssize_t split, const Column* columns, Py_ssize_t row) noexcept nogil
