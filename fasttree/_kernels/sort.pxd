from libc.stdint cimport uint64_t

from .cells cimport Column


cdef struct Keyed:
    uint64_t key
    Py_ssize_t item


cdef void sort_keyed(Keyed* items, Py_ssize_t n_items) noexcept nogil
cdef void sort_run(const Column* column, uint64_t* words, uint64_t* spare, Py_ssize_t n_words) noexcept nogil
