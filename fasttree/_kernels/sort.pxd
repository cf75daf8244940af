from libc.stdint cimport uint64_t


cdef struct Keyed:
    uint64_t key
    Py_ssize_t item


cdef void sort_keyed(Keyed* items, Py_ssize_t n_items) noexcept nogil
