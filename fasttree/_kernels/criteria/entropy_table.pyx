"""The table of k·log2(k), which makes entropy on whole counts nearly as cheap as Gini."""

from libc.math cimport log2

cdef double[TABULATED] terms
cdef int count
for count in range(1, TABULATED):
    terms[count] = count * log2(count)


cdef const double* entropy_terms() noexcept nogil:
    return terms
