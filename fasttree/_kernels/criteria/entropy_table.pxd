cdef enum:
    TABULATED = 1 << 16


cdef const double* entropy_terms() noexcept nogil
