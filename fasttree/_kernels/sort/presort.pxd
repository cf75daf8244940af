from libc.stdint cimport uint64_t

from ..core.cells cimport Column


cdef struct KeyedItem:
    uint64_t key
    Py_ssize_t item


cdef void sort_keyed(KeyedItem* items, Py_ssize_t n_items) noexcept nogil
cdef void sort_by_value(const Column* column, uint64_t* words, uint64_t* spare, Py_ssize_t n_words) noexcept nogil
